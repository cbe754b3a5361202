import type { CommitSha, TreeHash } from './ids.ts';
import type { Person } from './people.ts';

export interface Commit {
  readonly commit: CommitSha;
  readonly tree: TreeHash;
  readonly parents: readonly CommitSha[];
  readonly author: Person;
  readonly subject: string;
  readonly message: string;
}

/** The parents of each commit that is not on the branch. */
export type Unmerged = ReadonlyMap<CommitSha, Pick<Commit, 'parents'>>;

/** `head` and its ancestors, as far as they are not on the branch and not `known`. */
export function unmergedUnder(
  head: CommitSha,
  unmerged: Unmerged,
  known: Pick<ReadonlySet<CommitSha>, 'has'> = new Set(),
): Set<CommitSha> {
  const isNew = (commit: CommitSha): boolean => unmerged.has(commit) && !known.has(commit);
  const found = new Set(isNew(head) ? [head] : []);
  for (const commit of found) {
    for (const parent of unmerged.get(commit)?.parents ?? []) if (isNew(parent)) found.add(parent);
  }
  return found;
}

/** The commits of the branch at which the unmerged ones fork from it. */
export function forkPoints(unmerged: Unmerged): CommitSha[] {
  const parents = new Set([...unmerged.values()].flatMap((commit) => commit.parents));
  return [...parents].filter((parent) => !unmerged.has(parent));
}

/**
 * The commits that carry a PR's work, beginning with its first. Merges are left out, since whoever brought the PR up to
 * date did not write it.
 */
export function workIn(head: CommitSha, own: ReadonlyMap<CommitSha, Commit>): Commit[] {
  const line: Commit[] = [];
  for (let at = own.get(head); at; at = at.parents[0] && own.get(at.parents[0])) line.push(at);
  const all = [...new Set([...line.reverse(), ...own.values()])];
  const work = all.filter(({ parents }) => parents.length < 2);
  return work.length > 0 ? work : all;
}
