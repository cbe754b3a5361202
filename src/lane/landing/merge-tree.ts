import type { Unresolved } from '../../domain/candidates.ts';
import type { CommitSha, TreeHash } from '../../domain/ids.ts';
import { assignRules, type Resolution } from '../../domain/resolution.ts';
import type { ResolveRule } from '../../domain/settings.ts';
import type { Incoming, Repository, TreeMerge } from '../../ports/repository.ts';
import type { Resolver } from '../../ports/resolver.ts';

export interface MergeDeps {
  readonly repository: Pick<Repository, 'merge'>;
  readonly resolver: Resolver;
}

export interface MergeTask {
  readonly into: CommitSha;
  readonly incoming: Incoming;
  readonly rules: readonly ResolveRule[];
  /** A forge will make this merge. `fixed` says why the lane cannot push to the PR's branch, if it cannot. */
  readonly byForge: { readonly fixed: string | null } | null;
}

type Stuck = { readonly kind: 'conflict' } & Unresolved;

export type Merged =
  | {
      readonly kind: 'merged';
      readonly tree: TreeHash;
      readonly resolved: readonly Resolution[];
      readonly needsUpdate: boolean;
    }
  | Stuck;

/** The same before any rule has been applied. `tree` is null while there is something to resolve. */
export type Examined = (Omit<Exclude<Merged, Stuck>, 'tree'> & { readonly tree: TreeHash | null }) | Stuck;

/** Finds out whether a merge needs a person. It runs no resolver, so it is quick. */
export async function examineMerge(
  { repository }: Pick<MergeDeps, 'repository'>,
  task: MergeTask,
): Promise<Examined> {
  const { into, incoming, byForge } = task;
  const own = await repository.merge(into, incoming);
  const conflicts = own.kind === 'conflict' ? own.conflicts : [];
  const stuck = (paths: readonly string[], why: string | null = null): Stuck => {
    return { kind: 'conflict', paths, why, output: '', squashed: incoming.squashed[0] ?? null };
  };
  const { resolutions, forPerson } = assignRules(task.rules, conflicts);
  if (own.kind === 'conflict' && (forPerson.length > 0 || conflicts.length === 0)) return stuck(forPerson);

  // A forge knows neither the rules nor which heads were squashed.
  const differs = byForge !== null && incoming.squashed.length > 0;
  const plain = differs ? await repository.merge(into, { ...incoming, squashed: [] }) : own;
  const needsUpdate = byForge !== null && !isSameTree(own, plain);
  if (needsUpdate && byForge.fixed !== null) {
    const paths = plain.kind === 'conflict' ? plain.conflicts.map(({ path }) => path) : [];
    return stuck(paths, `the lane cannot update its branch, because ${byForge.fixed}`);
  }
  return { kind: 'merged', tree: own.kind === 'clean' ? own.tree : null, resolved: resolutions, needsUpdate };
}

/** `base` is the branch's tip. */
export async function mergeTree(
  deps: MergeDeps,
  task: MergeTask & { base: CommitSha },
  signal: AbortSignal,
): Promise<Merged> {
  const examined = await examineMerge(deps, task);
  if (examined.kind === 'conflict') return examined;
  if (examined.tree !== null) return { ...examined, tree: examined.tree };
  const { into, incoming, base } = task;
  const result = await deps.resolver.resolve(
    { into, incoming, base, resolutions: examined.resolved },
    signal,
  );
  if (result.kind === 'resolved') return { ...examined, tree: result.tree };
  const { paths, reason: why, output } = result;
  return { kind: 'conflict', paths, why, output, squashed: incoming.squashed[0] ?? null };
}

function isSameTree(one: TreeMerge, other: TreeMerge): boolean {
  return one.kind === 'clean' && other.kind === 'clean' && one.tree === other.tree;
}
