import { type Unmerged, unmergedUnder } from './commits.ts';
import type { CommitSha, PrId } from './ids.ts';

/** A commit that was on the branch until someone rewrote it. The names are part of the database's format. */
export interface PurgedCommit {
  readonly commit: CommitSha;
  /** Which rewrite removed it, counted from 1. */
  readonly rewrite: number;
  /** The PR that the lane had landed it with, and which may bring it again. */
  readonly pr: PrId | null;
}

/** The commits that the branch lost when it left `oldTip`, oldest first, each with the PR that had brought it. */
export function lostCommits(
  oldTip: CommitSha,
  unmerged: Unmerged,
  prMergedBy: (merge: CommitSha, head: CommitSha) => PrId | null,
): Omit<PurgedCommit, 'rewrite'>[] {
  const line: CommitSha[] = [];
  for (let at: CommitSha | undefined = oldTip; at && unmerged.has(at); at = unmerged.get(at)?.parents[0]) {
    line.push(at);
  }
  const rest = new Map(unmerged);
  return line.reverse().flatMap((merge) => {
    const [, head] = rest.get(merge)?.parents ?? [];
    const pr = head ? prMergedBy(merge, head) : null;
    const brought = [...unmergedUnder(merge, rest)].reverse();
    for (const commit of brought) rest.delete(commit);
    return brought.map((commit) => ({ commit, pr: commit === merge ? null : pr }));
  });
}
