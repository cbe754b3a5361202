import type { Facts, QueuedRow } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import type { Clue } from './clues.ts';
import { type Findings, readTrials } from './findings.ts';
import { computePosterior, type Posterior } from './posterior.ts';
import { badRate, badRateOfAuthor, flakeRates, smallestDisjoint } from './rates.ts';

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
  /** The clues that probes are to settle, smallest first. Their rows take part in no whole run meanwhile. */
  readonly probed: readonly Clue[];
}

const SUSPECT_RISK = { least: 0.55, most: 0.7 };
/** Below this chance of a culprit, a failure is most likely a flake, and a whole run can land its rows at once. */
const PROBE_RISK = 0.3;
/** With a gate faster than this, the lane's own overhead decides how long a run takes. */
const MIN_RUN_LENGTH_MS = 1000;

export function assess(facts: Facts): Situation {
  const flake = flakeRates(facts.history);
  const findings = readTrials(facts, flake);
  const seenGood = new Set(findings.screened);
  for (const { rows } of findings.clues) for (const row of rows) seenGood.delete(row);
  for (const row of findings.cleared) seenGood.add(row);
  const bad = badRate(facts.history, findings.clues, seenGood.size);
  const priors = new Map(facts.rows.map(({ id, byAuthor }) => [id, badRateOfAuthor(byAuthor, bad)]));
  const posterior = computePosterior(findings, { bad, flake }, (row) => priors.get(row) ?? bad);
  // Where flakes are common, a good row is often red, and is better off in a batch than waiting for a run of its own.
  const suspectRisk = Math.min(SUSPECT_RISK.most, SUSPECT_RISK.least + flake.any);
  const isSuspect = ({ id }: QueuedRow): boolean =>
    findings.firstReds.has(id) && posterior.risk(id) > Math.max(suspectRisk, priors.get(id) ?? bad);
  const probeable = findings.clues.filter(
    ({ toProbe, rows }) =>
      toProbe.length > 0 &&
      rows.every((row) => priors.has(row)) &&
      rows.reduce((sum, row) => sum + posterior.risk(row), 0) >= PROBE_RISK,
  );
  return {
    facts,
    findings,
    posterior,
    suspects: facts.rows.filter(isSuspect),
    nonSuspects: facts.rows.filter((row) => !isSuspect(row)),
    aloneRows: new Set(facts.rows.filter((row) => row.alone).map((row) => row.id)),
    // A clue that shares a row with a smaller one waits for it, since one culprit may explain both.
    probed: smallestDisjoint(probeable.toSorted((a, b) => a.flakeChance - b.flakeChance)),
  };
}

export function isProbed({ probed }: Situation, row: RowId): boolean {
  return probed.some(({ rows }) => rows.includes(row));
}

/** How long ago this row was first in a red run, in usual run lengths. */
export function runLengthsSinceRed({ facts, findings }: Situation, row: RowId): number {
  return runLengthsSince(facts, findings.firstReds.get(row)?.endedAtMs ?? facts.nowMs);
}

export function runLengthsSince({ nowMs, history }: Facts, sinceMs: number): number {
  return (nowMs - sinceMs) / Math.max(MIN_RUN_LENGTH_MS, history.runMs ?? history.redMs ?? 0);
}

/** How long a red run takes, in usual run lengths. Less than one if the gate stops at the first failure. */
export function redLength({ history: { runMs, redMs } }: Facts): number {
  return runMs && redMs ? Math.min(1, Math.max(0.2, redMs / runMs)) : 1;
}
