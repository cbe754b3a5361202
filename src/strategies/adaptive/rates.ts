import type { History, RowCounts } from '../../domain/history.ts';
import type { RowId } from '../../domain/ids.ts';

/** The chances that a run misleads. */
export interface FlakeRates {
  /** A run of good rows is red. */
  readonly any: number;
  /** It is red by a timeout, or by a test that is not known to flake. */
  readonly new: number;
  /** It is red again after a flake, as in an outage. */
  readonly repeat: number;
  /** The same, by the very same test. */
  readonly sameTest: number;
  /** A red that names its failures leaves out those of a culprit, as after a compile error. */
  readonly hidden: number;
}

export interface Rates {
  /** The chance that an untested row is bad, whoever wrote it. */
  readonly bad: number;
  readonly flake: FlakeRates;
}

/** One of these rows is bad, or else it was a flake. */
interface Red {
  readonly rows: readonly RowId[];
  readonly flakeChance: number;
}

/** The rates that a new lane assumes. `weight` is how many observations the assumption counts as. */
const PRIOR_BAD = { rate: 0.02, weight: 20 };
const PRIOR_FLAKE = { rate: 0.03, weight: 15 };
const PRIOR_SAME_TEST = { rate: 0.06, weight: 4 };
const PRIOR_REPEAT_WEIGHT = 6;
const PRIOR_AUTHOR_WEIGHT = 2;
/** An estimate stays within these bounds, so that no history makes a bad row or a flake impossible or certain. */
const MIN_RATE = 0.004;
const MAX_RATE = 0.6;
const HIDDEN_CHANCE = { listsEveryFailure: 0.05, mayStopAtFirst: 0.3 };
/** An author's record counts once it is this many standard deviations from the lane's. */
const UNUSUAL_DEVIATION = 2;

export function flakeRates(history: History): FlakeRates {
  const { flakyRuns, innocentRuns, newFlakes, repeatedFlakes } = history;
  const any = estimate(flakyRuns, innocentRuns, PRIOR_FLAKE);
  return {
    any,
    new: estimate(newFlakes, innocentRuns, PRIOR_FLAKE),
    repeat: Math.max(any, estimate(repeatedFlakes, flakyRuns, { rate: any, weight: PRIOR_REPEAT_WEIGHT })),
    sameTest: estimate(repeatedFlakes, flakyRuns, PRIOR_SAME_TEST),
    hidden: HIDDEN_CHANCE[listsEveryFailure(history) ? 'listsEveryFailure' : 'mayStopAtFirst'],
  };
}

export function listsEveryFailure({ redsWithSeveralTests }: History): boolean {
  return redsWithSeveralTests > 0.5;
}

/** `seenGood`: how many waiting rows have been through a run with no failure of their own. */
export function badRate(history: History, unexplained: readonly Red[], seenGood: number): number {
  const judged = history.merged + history.blamed + seenGood;
  // Blame takes several runs, so an unexplained red already counts as a culprit, by its chance of being no flake.
  const known = estimate(history.blamed, judged, PRIOR_BAD);
  let culprits = history.blamed;
  let seen = judged;
  for (const { rows } of smallestDisjoint(unexplained)) {
    const flakeChance = unexplained
      .filter((other) => rows.every((row) => other.rows.includes(row)))
      .reduce((all, red) => all * red.flakeChance, 1);
    const anyBad = 1 - (1 - known) ** rows.length;
    culprits += anyBad / (anyBad + (1 - anyBad) * flakeChance);
    seen += (rows.length + 1) / 2;
  }
  return estimate(culprits, seen, PRIOR_BAD);
}

/** Most differences between authors are chance, so a record counts only as far as it is unlikely at the lane's rate. */
export function badRateOfAuthor({ merged, blamed }: RowCounts, laneRate: number): number {
  const rows = merged + blamed;
  // The half keeps one failure among an author's first few PRs from counting.
  const deviation = (blamed - rows * laneRate) / Math.sqrt(rows * laneRate * (1 - laneRate) + 0.5);
  if (Math.abs(deviation) <= UNUSUAL_DEVIATION) return laneRate;
  const own = estimate(blamed, rows, { rate: laneRate, weight: PRIOR_AUTHOR_WEIGHT });
  return own + (laneRate - own) * (UNUSUAL_DEVIATION / deviation) ** 2;
}

function estimate(hits: number, tries: number, prior: { rate: number; weight: number }): number {
  const rate = (hits + prior.rate * prior.weight) / (tries + prior.weight);
  return Math.min(MAX_RATE, Math.max(MIN_RATE, rate));
}

/** The smallest of the reds that share no row, and so have separate causes. */
export function smallestDisjoint<Each extends Red>(reds: readonly Each[]): Each[] {
  const taken = new Set<RowId>();
  const disjoint = [];
  for (const red of reds.toSorted((a, b) => a.rows.length - b.rows.length)) {
    if (red.rows.some((row) => taken.has(row))) continue;
    for (const row of red.rows) taken.add(row);
    disjoint.push(red);
  }
  return disjoint;
}
