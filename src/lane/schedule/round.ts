import type { Assignment } from '../../domain/assignments.ts';
import type { Facts } from '../../domain/facts.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import type { GateName } from '../../domain/inputs.ts';
import type { GatedRow } from '../../strategies/groups.ts';
import type { Situation } from './decide.ts';
import type { Ahead } from './during-landing.ts';

export interface GateRound {
  readonly name: GateName;
  readonly situation: Situation;
  /** What was decided for a gate that shares no row. Null for the others. */
  readonly own: Ahead | null;
}

export interface Round {
  /** In queue order. */
  readonly rows: readonly GatedRow[];
  /** Those that have rows, runs or doubts. */
  readonly gates: readonly GateRound[];
  /** The gates that must run on the base before rows that do not touch them can land. */
  readonly unsettled: ReadonlySet<GateName>;
  /** The rows that a batch is landing. Null if none is. */
  readonly landing: readonly RowId[] | null;
  /** The rows of an open batch PR. Another row among them would cost it its approvals. */
  readonly batchPull: readonly RowId[];
  readonly mayLand: boolean;
  readonly testsAhead: boolean;
  readonly freeSlots: number;
  readonly batchSize: number;
}

export interface Orders {
  readonly land: readonly RowId[] | null;
  readonly blame: { readonly gate: GateName; readonly row: RowId; readonly facts: Facts } | null;
  readonly cancels: readonly BatchId[];
  /** The most pressing first. There may be more than slots. */
  readonly tests: readonly Assignment[];
}

/** Rows whose gates have all passed. */
export interface Passed {
  readonly rows: readonly RowId[];
  /** They were tested on top of these, which must land with them or before. */
  readonly after: readonly RowId[];
}

/** `place` is that of the row which has waited longest for it. */
export interface Wish {
  readonly test: Assignment;
  readonly place: number;
}

/** The place in the queue of the first of these rows. */
export type PlaceOf = (rows: readonly RowId[]) => number;
