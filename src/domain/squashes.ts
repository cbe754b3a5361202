import { type Commit, unmergedUnder } from './commits.ts';
import type { CommitSha } from './ids.ts';

/** A commit that holds a head's changes, though the head is not its ancestor. */
export interface Squash {
  readonly commit: CommitSha;
  readonly head: CommitSha;
}

/** What some heads would bring to the branch. */
export interface Unlanded {
  /** The commits of those heads, and of the squashed ones, that are not ancestors of the branch. */
  readonly commits: ReadonlyMap<CommitSha, Commit>;
  /** The branch's squashes that share a commit with one of the heads. */
  readonly squashes: readonly Squash[];
}

/** Whether two heads have a commit in common that is not on the branch. */
export function sharesCommits(
  head: CommitSha,
  others: ReadonlySet<CommitSha>,
  commits: Unlanded['commits'],
): boolean {
  return [...unmergedUnder(head, commits)].some((commit) => others.has(commit));
}

/** The commits whose changes the branch has through its squashes. */
export function squashedCommits({ commits, squashes }: Unlanded): Set<CommitSha> {
  return new Set(squashes.flatMap(({ head }) => [...unmergedUnder(head, commits)]));
}
