import * as z from 'zod';
import { matcherOf } from './inputs.ts';
import type { ResolveRule } from './settings.ts';

export interface ConflictingPath {
  readonly path: string;
  /** `edits`: both sides have a file there. `removal`: only one has. `other`: a link, a submodule or a folder. */
  readonly kind: 'edits' | 'removal' | 'other';
}

/** The paths that one rule resolves, and how, in the words of the configuration. */
export const Resolution = z.union([
  z.object({
    paths: z.array(z.string()),
    with: z.literal('union').describe('`union`. Given if `run` is not.'),
  }),
  z.object({ paths: z.array(z.string()), run: z.string().describe('The command.') }),
]);
export type Resolution = z.infer<typeof Resolution>;

/** Gives each path to the first rule that matches it. The rules apply only if no path is left `forPerson`. */
export function assignRules(
  rules: readonly ResolveRule[],
  conflicts: readonly ConflictingPath[],
): { resolutions: Resolution[]; forPerson: string[] } {
  const resolutions: Resolution[] = [];
  const assigned = new Set<string>();
  let rest = conflicts;
  for (const rule of rules) {
    const patterns = matcherOf(rule.paths);
    const matched = new Set(rest.filter(({ path }) => patterns.ignores(path)));
    rest = rest.filter((conflict) => !matched.has(conflict));
    const paths = [...matched].filter((conflict) => canResolve(rule, conflict)).map(({ path }) => path);
    for (const path of paths) assigned.add(path);
    if (paths.length > 0)
      resolutions.push(rule.kind === 'union' ? { paths, with: 'union' } : { paths, run: rule.command });
  }
  return { resolutions, forPerson: conflicts.map(({ path }) => path).filter((path) => !assigned.has(path)) };
}

function canResolve(rule: ResolveRule, { kind }: ConflictingPath): boolean {
  return kind === 'edits' || (kind === 'removal' && rule.kind === 'run');
}

/** Completes "resolved …". */
export function howResolved(resolution: Resolution, quote = (text: string): string => text): string {
  return 'run' in resolution ? `by running ${quote(resolution.run)}` : 'by keeping the lines of both sides';
}
