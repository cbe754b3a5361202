import type { CandidateStep } from '../../../domain/candidates.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import type { MergeOutcome } from '../../../domain/pulls.ts';
import type { MergeStep, Pin } from '../../../ports/repository.ts';

/** How a row becomes a commit on the branch. A candidate is built by the same method that will land it. */
export interface MergeMethod {
  /** One step for each pin, each on top of the one before. A pin that conflicts is left out. */
  build(base: CommitSha, pins: readonly Pin[]): Promise<MergeStep[]>;
  /** Has the forge make the commit for one PR, if its head is still this one. */
  send(pr: number, head: CommitSha): Promise<MergeOutcome>;
  /** For the head of each step that is on the branch at `tip`, the commit after `from` that brought it. */
  recognise(
    steps: readonly CandidateStep[],
    range: { from: CommitSha; tip: CommitSha },
  ): Promise<Map<CommitSha, CommitSha>>;
}
