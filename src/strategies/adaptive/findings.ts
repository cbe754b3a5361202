import type { Facts, Trial } from '../../domain/facts.ts';
import { NEW_TEST } from '../../domain/history.ts';
import type { RowId } from '../../domain/ids.ts';
import { type Clue, cluesOf, type Red } from './clues.ts';
import type { FlakeRates } from './rates.ts';

/** What the finished runs say about the queued rows. */
export interface Findings {
  /** The red runs whose cause is not known yet. */
  readonly reds: readonly Red[];
  readonly clues: readonly Clue[];
  /** Rows that were part of a passed tree. */
  readonly cleared: ReadonlySet<RowId>;
  /** Rows of a red run that named every failure, so that they are good unless one of those is theirs. */
  readonly screened: ReadonlySet<RowId>;
  /** The first red run of each row that was ever in one. */
  readonly firstReds: ReadonlyMap<RowId, Trial>;
  /** How many runs were red since the last green one. Some count as less than one: see `RED_WEIGHT`. */
  readonly redStreak: number;
}

/**
 * A red counts less against the base if only known flaky tests failed, or if one of its rows was already in a red run
 * before the last green. That one counts in full all the same once no one row is in every red of the streak.
 */
const RED_WEIGHT = { flakyTests: 0.25, oneRow: 0.25, several: 0.7 };

export function readTrials(facts: Facts, rates: FlakeRates): Findings {
  const { trials } = facts;
  const clearedAt = new Map<RowId, number>();
  const firstReds = new Map<RowId, Trial>();
  for (const trial of trials) {
    for (const row of trial.rows) {
      if (trial.passed) clearedAt.set(row, Math.max(trial.endedSeq, clearedAt.get(row) ?? 0));
      else if (trial.result === 'red' && !firstReds.has(row)) firstReds.set(row, trial);
    }
  }
  const reds: Red[] = [];
  const screened = new Set<RowId>();
  for (const trial of trials) {
    const red = trial.result === 'red' && !trial.passed ? leftToExplain(trial, clearedAt, facts) : null;
    if (!red) continue;
    if (red.rows.length > 0 && (red.tests.length > 0 || !trial.tainted)) reds.push(red);
    if (namesEachCulprit(trial, facts)) for (const row of red.rows) screened.add(row);
  }
  const clues = cluesOf({ facts, reds, rates });
  // One culprit may fail many tests, but so may several.
  for (const { rows, tests, flakeChance } of clues)
    if (tests.length > 1 && flakeChance < 1) for (const row of rows) screened.delete(row);
  const cleared = new Set(clearedAt.keys());
  return { reds, clues, cleared, screened, firstReds, redStreak: redStreak(facts, firstReds) };
}

/**
 * A pass clears a row only of earlier reds, since a row that passed can break on what lands afterwards. Null if a row
 * that has left may explain the whole run.
 */
function leftToExplain(red: Trial, clearedAt: ReadonlyMap<RowId, number>, facts: Facts): Red | null {
  const tests = red.tainted ? red.tests.filter((test) => !isExplained(test, red, facts)) : red.tests;
  if (red.tainted && tests.length === red.tests.length) return null;
  const rows = red.rows.filter((row) => (clearedAt.get(row) ?? -1) < red.endedSeq);
  return { ...red, rows, tests, hinted: red.hinted.filter((row) => rows.includes(row)) };
}

function isExplained(test: string, red: Trial, { tests }: Facts): boolean {
  return red.lostOnlyCulprits && (tests.get(test) ?? NEW_TEST).blamedAtSeq >= red.endedSeq;
}

/** A name that has had another culprit before, such as that of a whole check, may stand for any number of them. */
function namesEachCulprit(red: Trial, facts: Facts): boolean {
  const isSpecific = (test: string): boolean =>
    (facts.tests.get(test) ?? NEW_TEST).culprits <= Number(isExplained(test, red, facts));
  return red.namedAll && red.tests.every(isSpecific);
}

function redStreak({ trials, tests }: Facts, firstReds: ReadonlyMap<RowId, Trial>): number {
  const lastGreen = trials.findLast((trial) => trial.result === 'green')?.endedSeq ?? -1;
  const reds = trials.filter((trial) => trial.endedSeq > lastGreen);
  const wasRedBefore = (row: RowId): boolean => (firstReds.get(row)?.endedSeq ?? Infinity) < lastGreen;
  const isFlaky = (test: string): boolean =>
    tests.get(test)?.hasFlaked === true && !tests.get(test)?.culprits;
  let inEvery = reds[0]?.rows ?? [];
  return reds.reduce((streak, { rows, tests: failed, namedAll }) => {
    inEvery = inEvery.filter((row) => rows.includes(row));
    if (namedAll && failed.every(isFlaky)) return streak + RED_WEIGHT.flakyTests;
    if (inEvery.length === 0 || !rows.some(wasRedBefore)) return streak + 1;
    return streak + (rows.length === 1 ? RED_WEIGHT.oneRow : RED_WEIGHT.several);
  }, 0);
}
