import type { LaneEvent } from '../../../src/domain/events.ts';
import type { CommitSha, PrId, TreeHash } from '../../../src/domain/ids.ts';
import type { ForgeMethod, MergeOutcome } from '../../../src/domain/pulls.ts';
import type { RowRequest } from '../../../src/domain/requests.ts';
import type { Verdict } from '../../../src/domain/verdicts.ts';
import type { LaneStatus } from '../../../src/domain/views.ts';
import type { PushOutcome } from '../../../src/ports/repository.ts';

// The world's own record of a history, in the order in which things happened.

/** A PR as one reading showed it. */
export interface Shown {
  pr: PrId;
  head: CommitSha;
  target: string;
  open: boolean;
  /** All that stands in the way of its merge. */
  unmet: ('draft' | 'review' | 'checks' | 'hold' | 'unknown')[];
}

export type Write =
  | { call: 'push'; branch: string; from: CommitSha | null; to: CommitSha | null }
  | { call: 'merge'; pr: number; pin: CommitSha | null; method: ForgeMethod };

export type Fact =
  | { kind: 'event'; event: LaneEvent }
  /** A reload starts each lane again, in the same process. */
  | { kind: 'boot'; isReload?: true }
  | { kind: 'crash' | 'stopped' | 'draining' | 'calm' }
  | { kind: 'act' | 'fault' | 'problem'; what: string }
  | { kind: 'outage over'; what: string }
  | { kind: 'stepped'; byMs: number }
  /** What `run` would have reported as it exited. */
  | { kind: 'settled'; status: LaneStatus }
  | { kind: 'asked'; request: RowRequest; path: string | null }
  | { kind: 'labelled'; pr: PrId; mayMerge: boolean; byComment?: true }
  | { kind: 'withdrew'; pr: PrId }
  | { kind: 'acknowledged'; pr: PrId; row: number; retry: boolean }
  | { kind: 'authorization'; pr: PrId; head: CommitSha; authorized: boolean }
  // `idleMs` is how long the lane has had no call under way, so two equal values mean that it did not wait.
  | { kind: 'read tip'; tip: CommitSha; idleMs: number }
  | { kind: 'read pull'; shown: Shown; idleMs: number }
  | { kind: 'sent'; write: Write; idleMs: number }
  | { kind: 'answered'; write: Write; outcome: (MergeOutcome | PushOutcome)['kind'] | 'error' }
  /** `write` is null where someone else moved it. */
  | { kind: 'moved'; branch: string; to: CommitSha | null; write: Write | null }
  | { kind: 'built'; head: CommitSha; before: TreeHash; after: TreeHash }
  | {
      kind: 'run began';
      isResumed: boolean;
      run: string;
      gate: string | undefined;
      slot: number;
      base: CommitSha;
      commit: CommitSha;
      tree: TreeHash;
      probe: readonly string[] | null;
      timeoutMs: number;
    }
  | { kind: 'run called off'; run: string }
  | { kind: 'run ended'; run: string; result: Verdict['result'] }
  | { kind: 'suite passed'; gate: string | undefined; inputs: TreeHash };

export type Entry = Fact & { index: number; atMs: number; lane: string | null };
export type EntryOf<Kind extends Fact['kind']> = Entry & { kind: Kind };
