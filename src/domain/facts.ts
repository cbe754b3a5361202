import type { History, RowCounts, TestRecord } from './history.ts';
import type { BatchId, RowId, TreeHash } from './ids.ts';
import type { TimeLimit } from './time-limits.ts';

export interface QueuedRow {
  readonly id: RowId;
  readonly priority: number;
  readonly alone: boolean;
  readonly queuedAtMs: number;
  /** What became of its author's earlier rows. */
  readonly byAuthor: RowCounts;
}

interface Attempt {
  /** Its rows that have not ended, in merge order. Empty: only landed work was in it. */
  readonly rows: readonly RowId[];
  /** Its tree is exactly the present base plus `rows`, and all of them may land. */
  readonly exact: boolean;
  /** Event numbers order runs where clocks tie: B began after A ended if `B.startedSeq >= A.endedSeq`. */
  readonly startedSeq: number;
  readonly startedAtMs: number;
}

interface Finished extends Attempt {
  readonly result: 'green' | 'red';
  readonly tree: TreeHash;
  readonly endedSeq: number;
  /** Its tree has a certificate, from this run or another. */
  readonly passed: boolean;
  /** It also held a row that has since left without landing, which may explain a red. */
  readonly tainted: boolean;
  /** Its tree is a passed tree plus the last of `rows`. */
  readonly onPassedTree: boolean;
  /** For a red: the other queued rows whose heads its last row contains. */
  readonly builtOn: readonly RowId[];
  /** The tests that are known to have failed. */
  readonly tests: readonly string[];
  /** It named failing tests, and neither the run nor the list was cut short. */
  readonly namedAll: boolean;
  /** Rows that alone touched a file which the failure names. */
  readonly hinted: readonly RowId[];
  /** The limit that it ran out of. */
  readonly timedOut: TimeLimit['kind'] | null;
}

/** A finished run of the whole gate, as it bears on the rows that still wait. */
export interface Trial extends Finished {
  readonly endedAtMs: number;
  /** It is tainted only by rows that were failed. */
  readonly lostOnlyCulprits: boolean;
}

/** A finished run of only some tests. If it is red and has no `tests`, it shows nothing. */
export interface Probe extends Finished {
  readonly asked: readonly string[];
  /** The tree that its last row was merged onto. */
  readonly treeBefore: TreeHash | null;
}

/** A batch that is building or gating a candidate. */
export interface Running extends Attempt {
  readonly batchId: BatchId;
  /** For a probe, its tests. A probe is never `exact`, since it lands nothing. */
  readonly probe?: readonly string[];
}

/** All that a strategy may know. */
export interface Facts {
  readonly nowMs: number;
  /** The rows that may be tested, in queue order. Of a long queue, the front. */
  readonly rows: readonly QueuedRow[];
  /** Oldest first. */
  readonly trials: readonly Trial[];
  /** Oldest first. */
  readonly probes: readonly Probe[];
  readonly canProbe: boolean;
  /** The tests that `trials` name. */
  readonly tests: ReadonlyMap<string, TestRecord>;
  readonly running: readonly Running[];
  /** How many tests could start now. Each cancel frees one more. */
  readonly freeSlots: number;
  readonly batchSize: number;
  /** The present base has a certificate. */
  readonly basePassed: boolean;
  readonly history: History;
}

export type Decision =
  /** Gate the present base plus these rows, in this order. With no rows: check the base. */
  | { readonly kind: 'test'; readonly rows: readonly RowId[]; readonly why: string }
  /** The same, with only these tests. */
  | {
      readonly kind: 'probe';
      readonly rows: readonly RowId[];
      readonly tests: readonly string[];
      readonly why: string;
    }
  | { readonly kind: 'cancel'; readonly batchId: BatchId }
  /** The rows of an exact green trial. */
  | { readonly kind: 'land'; readonly rows: readonly RowId[] }
  | { readonly kind: 'blame'; readonly row: RowId };

/**
 * Asked again whenever a fact changes, so it keeps no state. After a `land` or a `blame` it is asked anew,
 * and tests that came with them are dropped. The coordinator ignores either unless the evidence is there.
 */
export type Strategy = (facts: Facts) => readonly Decision[];
