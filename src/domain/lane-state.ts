import type { FaultCause } from './errors.ts';
import type { CommitSha, RowId, TreeHash } from './ids.ts';
import type { Stall } from './stalls.ts';

/** The step that failed. A block clears when that step next succeeds. */
export type FaultStep = 'fetch' | 'preflight' | 'gate' | 'land';

/** The PR that carries a whole batch under `landing: batch_pr`. */
export interface BatchPull {
  readonly pr: number;
  readonly branch: string;
  readonly commit: CommitSha;
  readonly base: CommitSha;
  readonly rows: readonly RowId[];
  readonly openedAtMs: number;
  /** What it waits for; null once it may merge. */
  readonly awaits: { readonly reason: string; readonly person: boolean } | null;
}

export interface RedBase {
  /** As the gate sees it. */
  readonly tree: TreeHash;
  readonly digest: string;
  readonly tests: readonly string[];
  readonly missingInputs?: readonly string[] | undefined;
  readonly sinceMs: number;
}

export interface Mismatch {
  readonly expected: TreeHash;
  readonly actual: TreeHash;
  readonly sinceMs: number;
}

/** How the branch stands with one gate. */
export interface StoredHealth {
  /** The base was red once, and is due its rerun. */
  readonly baseSuspect: TreeHash | null;
  readonly baseRed: RedBase | null;
  /** Reds begun before this event were gathered on a red base, and prove nothing. */
  readonly voidBeforeSeq: number;
  /** A landing left the branch on a tree that has not passed. */
  readonly unproven: boolean;
  readonly mismatch: Mismatch | null;
}

export const FRESH_HEALTH: StoredHealth = {
  baseSuspect: null,
  baseRed: null,
  voidBeforeSeq: 0,
  unproven: false,
  mismatch: null,
};

/**
 * What a lane stores besides its rows, runs and plans, with the health of an unnamed gate. The names are part of the
 * database's format.
 */
export interface LaneState extends StoredHealth {
  readonly namedGates: readonly (StoredHealth & { readonly gate: string })[];
  readonly paused: { readonly reason: string } | null;
  readonly blocked: {
    readonly cause: FaultCause;
    readonly reason: string;
    readonly remedy: string;
    readonly step: FaultStep;
    readonly sinceMs: number;
  } | null;
  readonly stalled: (Stall & { readonly sinceMs: number }) | null;
  /** Where rows land one at a time, the row whose turn it is. */
  readonly front: RowId | null;
  readonly batchPull: BatchPull | null;
}

export const FRESH_STATE: LaneState = {
  paused: null,
  blocked: null,
  stalled: null,
  ...FRESH_HEALTH,
  namedGates: [],
  front: null,
  batchPull: null,
};
