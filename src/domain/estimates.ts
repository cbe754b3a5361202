import type { History } from './history.ts';

/** What stands between a row and its landing. */
export interface Outlook {
  readonly nowMs: number;
  readonly history: History;
  /** When the earliest run that holds the row began. Null if none does. */
  readonly testedSinceMs: number | null;
  /** Its place among the waiting rows, from 1. */
  readonly position: number;
  /** How many of the rows ahead of it are in no run. */
  readonly untestedAhead: number;
  /** It was in a red run whose culprit is not known yet. */
  readonly isSuspect: boolean;
  /** When each run in flight began. */
  readonly runsSinceMs: readonly number[];
  readonly slots: number;
  readonly batchSize: number;
}

/** A run that is overdue is taken to need this share of the usual time yet. */
const OVERDUE_SHARE = 0.05;
/** What a search costs the sound rows. More slots shorten it, though less than in proportion. */
const RUNS_PER_CULPRIT = 2;

/** When the row is as likely as not to have landed, if it is sound. Null until the lane has timed a run. */
export function estimateMs(outlook: Outlook): number | null {
  const { nowMs, history, testedSinceMs, runsSinceMs, slots, batchSize } = outlook;
  const { runMs } = history;
  if (runMs === null) return null;
  const endOf = (sinceMs: number): number => Math.max(sinceMs + runMs, nowMs + OVERDUE_SHARE * runMs);
  const extraMs = runsLostToCulprits(outlook) * runMs;
  if (testedSinceMs !== null) return endOf(testedSinceMs) + extraMs;
  const startMs = runsSinceMs.length < slots ? nowMs : Math.min(...runsSinceMs.map(endOf));
  const runs = Math.ceil((outlook.untestedAhead + 1) / (batchSize * slots));
  return startMs + runs * runMs + extraMs;
}

/** A few rows ahead most likely hold no culprit, so the count is rounded down. */
function runsLostToCulprits({ history, position, isSuspect, slots }: Outlook): number {
  const badShare = history.blamed / Math.max(1, history.merged + history.blamed);
  const culprits = Math.floor(position * badShare) + Number(isSuspect);
  return (culprits * RUNS_PER_CULPRIT) / Math.sqrt(slots);
}
