import type { QueuedRow } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { runLengthsSinceRed, type Situation } from './situation.ts';

/** This many run lengths after its first red, a row goes before rows with a lower risk. */
const OVERDUE_RUN_LENGTHS = 20;
/** A suspect with at least this risk is only ever tested by itself. */
const TEST_ALONE_RISK = 0.9;
/** Risks within this ratio count as equal, which leaves those rows in queue order. */
const RISK_STEP = 1.2;

/** The rows that may join a candidate, best first: by priority, then safe rows, overdue rows, and the lowest risk. */
export function rank(situation: Situation): QueuedRow[] {
  const { nonSuspects, suspects, posterior } = situation;
  const firstAlone = nonSuspects.findIndex((row) => row.alone);
  if (firstAlone === 0) return nonSuspects.slice(0, 1);

  const ranked = (firstAlone === -1 ? nonSuspects : nonSuspects.slice(0, firstAlone))
    .map((row) => {
      const step = Math.round(Math.log(posterior.risk(row.id) / posterior.rates.bad) / Math.log(RISK_STEP));
      const tier = isSafe(situation, row) ? 0 : isOverdue(situation, row.id) ? 1 : 2;
      return { row, tier, step: Math.max(0, step) };
    })
    .sort((a, b) => b.row.priority - a.row.priority || a.tier - b.tier || a.step - b.step)
    .map(({ row }) => row);
  if (firstAlone !== -1) return ranked;
  return [...ranked, ...suspects.filter((row) => !row.alone && posterior.risk(row.id) < TEST_ALONE_RISK)];
}

/** The row was in a passed tree, and its risk is still well below that of an untested row. */
export function isSafe({ findings, posterior }: Situation, { id }: QueuedRow): boolean {
  return findings.cleared.has(id) && posterior.risk(id) < posterior.rates.bad / 2;
}

export function isOverdue(situation: Situation, row: RowId): boolean {
  return runLengthsSinceRed(situation, row) >= OVERDUE_RUN_LENGTHS;
}
