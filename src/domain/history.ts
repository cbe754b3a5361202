import { withLength } from './time-limits.ts';

/** Rows that landed, and rows that failed for their tests. */
export interface RowCounts {
  readonly merged: number;
  readonly blamed: number;
}

/** What a lane has seen lately. The counts fade, so they follow a project that changes. */
export interface History extends RowCounts {
  /** Runs whose rows all landed in the end, and how many of those were red all the same. */
  readonly innocentRuns: number;
  readonly flakyRuns: number;
  /** Of the flaky runs: those that timed out or failed a test not known to flake, and those that followed another. */
  readonly newFlakes: number;
  readonly repeatedFlakes: number;
  /** Red runs that named several tests. With none, the runner may stop at the first failure. */
  readonly redsWithSeveralTests: number;
  /** The usual length of a green run, and of a red one that did not time out. Null before the first. */
  readonly runMs: number | null;
  readonly redMs: number | null;
  /** The lengths of the latest green runs, oldest first. */
  readonly greensMs: readonly number[];
}

/** What the lane knows of a test that has failed. */
export interface TestRecord {
  readonly hasFlaked: boolean;
  /** How many rows were blamed for it, and the number of the event before the last of those. */
  readonly culprits: number;
  readonly blamedAtSeq: number;
}

export const NO_ROWS: RowCounts = { merged: 0, blamed: 0 };
export const NEW_TEST: TestRecord = { hasFlaked: false, culprits: 0, blamedAtSeq: -1 };
export const NO_HISTORY: History = {
  ...NO_ROWS,
  innocentRuns: 0,
  flakyRuns: 0,
  newFlakes: 0,
  repeatedFlakes: 0,
  redsWithSeveralTests: 0,
  runMs: null,
  redMs: null,
  greensMs: [],
};

const FADE = 1 - 1 / 300;
const RUN_WEIGHT = 0.1;

export function withRow<Counts extends RowCounts>(counts: Counts, outcome: keyof RowCounts): Counts {
  return {
    ...counts,
    merged: counts.merged * FADE + Number(outcome === 'merged'),
    blamed: counts.blamed * FADE + Number(outcome === 'blamed'),
  };
}

/** `flake` is null for a green run. */
export function withInnocentRun(
  history: History,
  flake: { readonly isNew: boolean; readonly isRepeat: boolean } | null,
): History {
  return {
    ...history,
    innocentRuns: history.innocentRuns * FADE + 1,
    flakyRuns: history.flakyRuns * FADE + Number(flake !== null),
    newFlakes: history.newFlakes * FADE + Number(flake?.isNew ?? false),
    repeatedFlakes: history.repeatedFlakes * FADE + Number(flake?.isRepeat ?? false),
  };
}

export function withGreen(history: History, durationMs: number): History {
  return {
    ...history,
    runMs: averaged(history.runMs, durationMs),
    greensMs: withLength(history.greensMs, Math.round(durationMs)),
  };
}

export function withRed(history: History, durationMs: number, failedTests: number): History {
  return {
    ...history,
    redMs: averaged(history.redMs, durationMs),
    redsWithSeveralTests: history.redsWithSeveralTests * FADE + Number(failedTests > 1),
  };
}

function averaged(usualMs: number | null, durationMs: number): number {
  return usualMs === null ? durationMs : usualMs + (durationMs - usualMs) * RUN_WEIGHT;
}
