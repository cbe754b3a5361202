import type { History } from '../../domain/history.ts';
import type { RowId } from '../../domain/ids.ts';
import type { UnexplainedRed, Findings } from './findings.ts';

export interface Rates {
  /** The chance that an untested row is bad. */
  readonly bad: number;
  /** The chance that a run of good rows is red. */
  readonly flake: number;
}

/** The rates that a new lane assumes. `weight` is how many observations the assumption counts as. */
const PRIOR_BAD = { rate: 0.02, weight: 20 };
const PRIOR_FLAKE = { rate: 0.03, weight: 15 };
/** An estimate stays within these bounds, so that no history makes a bad row or a flake impossible or certain. */
const MIN_RATE = 0.004;
const MAX_RATE = 0.6;

export function estimateRates(history: History, { unexplainedReds, cleared }: Findings): Rates {
  const flake = estimate(history.flakyRuns, history.innocentRuns, PRIOR_FLAKE);
  const judged = history.merged + history.blamed + cleared.size;
  // Blame takes several runs, so an unexplained red already counts as a culprit, by its chance of being no flake.
  const known = estimate(history.blamed, judged, PRIOR_BAD);
  let culprits = history.blamed;
  let seen = judged;
  for (const { size, times } of disjointReds(unexplainedReds)) {
    const anyBad = 1 - (1 - known) ** size;
    culprits += anyBad / (anyBad + (1 - anyBad) * flake ** times);
    seen += (size + 1) / 2;
  }
  return { bad: estimate(culprits, seen, PRIOR_BAD), flake };
}

function estimate(hits: number, tries: number, prior: { rate: number; weight: number }): number {
  const rate = (hits + prior.rate * prior.weight) / (tries + prior.weight);
  return Math.min(MAX_RATE, Math.max(MIN_RATE, rate));
}

/** Reds that share no row, and so have separate causes. `times` counts the reds that held all of those rows. */
function disjointReds(unexplainedReds: readonly UnexplainedRed[]): { size: number; times: number }[] {
  const taken = new Set<RowId>();
  const disjoint = [];
  for (const { rows } of unexplainedReds.toSorted((a, b) => a.rows.length - b.rows.length)) {
    if (rows.some((row) => taken.has(row))) continue;
    for (const row of rows) taken.add(row);
    const times = unexplainedReds.filter((other) => rows.every((row) => other.rows.includes(row))).length;
    disjoint.push({ size: rows.length, times });
  }
  return disjoint;
}
