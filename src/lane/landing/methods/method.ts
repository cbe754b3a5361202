import type { CandidateStep } from '../../../domain/candidates.ts';
import type { Subject } from '../../../domain/changes.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import type { Row } from '../../../domain/rows.ts';
import type { MergeMethodName } from '../../../domain/settings.ts';
import type { Change } from '../../../ports/repository.ts';

/** How a row becomes a commit on the branch. A candidate is built by the same method that will land it. */
export interface MergeMethod {
  /** The commit for one row. If a forge is to make it, the forge is given its message. */
  changeFor(row: Row & Subject): Change;
  /** For the head of each step that is on the branch at `tip`, the commit after `from` that brought it. */
  recognise(
    steps: readonly CandidateStep[],
    write: { from: CommitSha; tip: CommitSha; confirmed: boolean },
  ): Promise<Map<CommitSha, CommitSha>>;
}

/** All of them, since a plan may have been made before `merge_method` was changed. */
export type MergeMethods = Readonly<Record<MergeMethodName, MergeMethod>>;

export const LONGEST_WALK = 10_000;
