import type { QueuedRow } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { isProbed, runLengthsSince, runLengthsSinceRed, type Situation } from './situation.ts';

/** This many run lengths after its first red, a row goes before rows with a lower risk. */
const OVERDUE_RUN_LENGTHS = 20;
/** An untested row is overtaken only if its author's rate is this many times the lane's, and only for this long. */
const RISKY_AUTHOR = { ratio: 2, runLengths: 3 };
/** Risks within this ratio count as equal, which leaves those rows in queue order. */
const RISK_STEP = 1.2;

/** The rows that may join a candidate, best first: by priority, then safe rows, overdue rows, and the lowest risk. */
export function rank(situation: Situation): QueuedRow[] {
  const { nonSuspects } = situation;
  const firstAlone = nonSuspects.findIndex((row) => row.alone);
  const front = firstAlone === -1 ? nonSuspects : nonSuspects.slice(0, Math.max(1, firstAlone));
  const probedPriority = front.find(({ id }) => isProbed(situation, id))?.priority ?? -Infinity;
  return front
    .filter(({ id, priority }) => priority >= probedPriority && !isProbed(situation, id))
    .map((row) => {
      const tier = isSafe(situation, row) ? 0 : isOverdue(situation, row.id) ? 1 : 2;
      return { row, tier, step: stepsAboveUsualRisk(situation, row) };
    })
    .sort((a, b) => b.row.priority - a.row.priority || a.tier - b.tier || a.step - b.step)
    .map(({ row }) => row);
}

function stepsAboveUsualRisk(
  { facts, findings, posterior }: Situation,
  { id, queuedAtMs }: QueuedRow,
): number {
  const ratio = posterior.risk(id) / posterior.rates.bad;
  const mayBeOvertaken =
    findings.firstReds.has(id) ||
    (ratio >= RISKY_AUTHOR.ratio && runLengthsSince(facts, queuedAtMs) < RISKY_AUTHOR.runLengths);
  return mayBeOvertaken ? Math.max(0, Math.round(Math.log(ratio) / Math.log(RISK_STEP))) : 0;
}

/** A run has spoken for the row, and its risk is well below that of an untested row. */
export function isSafe({ findings, posterior }: Situation, { id }: QueuedRow): boolean {
  return (
    (findings.cleared.has(id) || findings.screened.has(id)) && posterior.risk(id) < posterior.rates.bad / 2
  );
}

export function isOverdue(situation: Situation, row: RowId): boolean {
  return runLengthsSinceRed(situation, row) >= OVERDUE_RUN_LENGTHS;
}
