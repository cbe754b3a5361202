import type { Facts, QueuedRow } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { type Findings, readTrials } from './findings.ts';
import { computePosterior, type Posterior } from './posterior.ts';
import { estimateRates } from './rates.ts';

/** The facts, and the estimates that are derived from them once for each decision. */
export interface Situation {
  readonly facts: Facts;
  readonly findings: Findings;
  readonly posterior: Posterior;
  /** Rows that were in a red run and are probably bad, in queue order. Other rows may overtake them. */
  readonly suspects: readonly QueuedRow[];
  /** The other rows, in queue order. */
  readonly nonSuspects: readonly QueuedRow[];
  readonly aloneRows: ReadonlySet<RowId>;
}

const SUSPECT_RISK = 0.75;
/** With a gate faster than this, the lane's own overhead decides how long a run takes. */
const MIN_RUN_LENGTH_MS = 1000;

export function assess(facts: Facts): Situation {
  const findings = readTrials(facts);
  const posterior = computePosterior(findings, estimateRates(facts.history, findings));
  const isSuspect = ({ id }: QueuedRow): boolean =>
    findings.firstReds.has(id) && posterior.risk(id) > Math.max(SUSPECT_RISK, posterior.rates.bad);
  return {
    facts,
    findings,
    posterior,
    suspects: facts.rows.filter(isSuspect),
    nonSuspects: facts.rows.filter((row) => !isSuspect(row)),
    aloneRows: new Set(facts.rows.filter((row) => row.alone).map((row) => row.id)),
  };
}

/** How long ago this row was first in a red run, in usual run lengths. */
export function runLengthsSinceRed({ facts, findings }: Situation, row: RowId): number {
  const since = findings.firstReds.get(row)?.endedAtMs ?? facts.nowMs;
  return (facts.nowMs - since) / Math.max(MIN_RUN_LENGTH_MS, facts.history.runMs ?? 0);
}
