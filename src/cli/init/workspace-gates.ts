import { posix } from 'node:path';
import { LIMITS } from '../../domain/limits.ts';
import { slug } from '../run/options.ts';
import { shellWord } from './next-steps.ts';
import type { Workspace, WorkspacePackage } from './workspace.ts';

export interface OfferedGates {
  readonly gates: Readonly<Record<string, { readonly command: string; readonly inputs: readonly string[] }>>;
  readonly ungated: readonly string[] | undefined;
}

/** One gate for each package that has tests, on that package and all that it needs. Null if that gives fewer than two, or too many. */
export function gatesFor(workspace: Workspace): OfferedGates | null {
  const tested = workspace.packages.filter(({ hasTests }) => hasTests);
  if (tested.length < 2 || tested.length > LIMITS.gates) return null;
  const gates = new Map<string, OfferedGates['gates'][string]>();
  for (const each of tested) {
    const word = slug(posix.basename(each.name ?? each.folder), 'package').toLowerCase();
    let name = word;
    for (let nth = 2; gates.has(name); nth++) name = `${word}-${nth}`;
    const inputs = neededBy(each, workspace).map(({ folder }) => `/${folder.replace(/[\\*?[]/g, '\\$&')}/`);
    gates.set(name, { command: commandFor(each, workspace), inputs });
  }
  const { entries } = workspace;
  const ungated = [
    ...(entries.includes('docs') ? ['/docs/'] : []),
    ...(entries.some((name) => name.endsWith('.md')) ? ['/*.md'] : []),
  ];
  return { gates: Object.fromEntries(gates), ungated: ungated.length > 0 ? ungated : undefined };
}

/** The package itself comes first. What the root depends on is there for every package. */
function neededBy(start: WorkspacePackage, { root, packages }: Workspace): WorkspacePackage[] {
  const found = new Set([start, root]);
  for (const { folder, needs } of found) {
    for (const [name, wanted] of needs) {
      const path = /^(?:file:|link:|workspace:(?=\.))(.+)/.exec(wanted)?.[1];
      const alias = /^(?:workspace|npm):(@?[^@]+)@/.exec(wanted)?.[1];
      const needed = packages.find((other) =>
        path ? other.folder === posix.join(folder, path).replace(/\/$/, '') : other.name === (alias ?? name),
      );
      if (needed) found.add(needed);
    }
  }
  return [...found].filter((each) => each !== root);
}

function commandFor({ folder }: WorkspacePackage, { tool, hasLockFile }: Workspace): string {
  const where = shellWord(`./${folder}`);
  if (tool === 'npm') return `npm ${hasLockFile ? 'ci' : 'install'} && npm test --workspace ${where}`;
  return `pnpm install${hasLockFile ? ' --frozen-lockfile' : ''} && pnpm --dir ${where} test`;
}
