import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { globSync } from 'tinyglobby';
import { parse } from 'yaml';
import * as z from 'zod';
import { messageOf, UsageError } from '../../domain/errors.ts';
import { isTestScript } from './test-command.ts';

const Patterns = z.array(z.string());
const Dependencies = z.record(z.string(), z.string()).default({});
const Manifest = z.object({
  name: z.string().optional(),
  scripts: z.object({ test: z.string().optional() }).optional(),
  workspaces: z
    .union([Patterns, z.object({ packages: Patterns }).transform(({ packages }) => packages)])
    .optional(),
  dependencies: Dependencies,
  devDependencies: Dependencies,
  optionalDependencies: Dependencies,
  peerDependencies: Dependencies,
});
const PnpmWorkspace = z.object({ packages: Patterns.optional() }).nullable();

export interface WorkspacePackage {
  /** From the root, which is `.`. */
  readonly folder: string;
  readonly name: string | undefined;
  readonly hasTests: boolean;
  /** Each dependency's name, and the version or place that is asked for. */
  readonly needs: readonly (readonly [name: string, wanted: string])[];
}

export interface Workspace {
  readonly tool: 'npm' | 'pnpm';
  readonly hasLockFile: boolean;
  readonly root: WorkspacePackage;
  readonly packages: readonly WorkspacePackage[];
  /** The files and folders at the root. */
  readonly entries: readonly string[];
}

/** Null if the folder is no npm or pnpm workspace. Throws a `UsageError` for a file that cannot be read. */
export function readWorkspace(dir: string): Workspace | null {
  const has = (name: string): boolean => existsSync(join(dir, name));
  if (!has('package.json') || ['yarn.lock', 'bun.lock', 'bun.lockb'].some(has)) return null;
  const manifest = read(dir, 'package.json', Manifest);
  const tool = has('pnpm-workspace.yaml') ? 'pnpm' : 'npm';
  const patterns =
    tool === 'pnpm' ? read(dir, 'pnpm-workspace.yaml', PnpmWorkspace)?.packages : manifest.workspaces;
  if (!patterns) return null;
  const files = globSync(
    patterns.map((pattern) => `${pattern.replace(/\/$/, '')}/package.json`),
    { cwd: dir, ignore: ['**/node_modules'] },
  );
  return {
    tool,
    hasLockFile: (tool === 'pnpm' ? ['pnpm-lock.yaml'] : ['package-lock.json', 'npm-shrinkwrap.json']).some(
      has,
    ),
    root: packageOf('.', manifest),
    packages: files
      .filter((file) => file !== 'package.json')
      .sort()
      .map((file) => packageOf(posix.dirname(file), read(dir, file, Manifest))),
    entries: readdirSync(dir),
  };
}

/** JSON is YAML too. */
function read<Shape>(dir: string, file: string, schema: z.ZodType<Shape>): Shape {
  try {
    return schema.parse(parse(readFileSync(join(dir, file), 'utf8'), { uniqueKeys: false }));
  } catch (error) {
    const [cause] = (
      error instanceof z.ZodError ? z.prettifyError(error).replace('\n', '') : messageOf(error)
    ).split('\n');
    throw new UsageError(
      `${file} cannot be read, so the packages' dependencies are not known: ${cause}`,
      'Correct that file.',
    );
  }
}

function packageOf(folder: string, manifest: z.infer<typeof Manifest>): WorkspacePackage {
  const { name, scripts, dependencies, devDependencies, optionalDependencies, peerDependencies } = manifest;
  const needs = [dependencies, devDependencies, optionalDependencies, peerDependencies].flatMap((each) =>
    Object.entries(each),
  );
  return { folder, name, needs, hasTests: isTestScript(scripts?.test) };
}
