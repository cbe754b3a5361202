import type { Facts, Probe, Trial } from '../../domain/facts.ts';
import { NEW_TEST } from '../../domain/history.ts';
import type { RowId } from '../../domain/ids.ts';
import { isSafeToProbe } from '../../domain/probes.ts';
import { type FlakeRates, listsEveryFailure } from './rates.ts';

/** A failure whose cause is not known yet: one of these rows is bad, or it was a flake. */
export interface Clue {
  readonly rows: readonly RowId[];
  readonly hinted: readonly RowId[];
  /** Tests that failed in just the same runs. None if the run named none. */
  readonly tests: readonly string[];
  /** How likely a flake is to look like this, compared with a culprit. At 1 or more, it speaks against nobody. */
  readonly flakeChance: number;
  /** How many red runs and probes it stands for. */
  readonly reds: number;
  /** No second culprit is likely to fail these tests, so this one is in every red that names them, and in no other. */
  readonly isSpecific: boolean;
  /** The tests to probe. None once probes have shown that they cannot tell. */
  readonly toProbe: readonly string[];
}

/** A red run or probe, without the rows and tests that have been settled since. */
export type Red = Pick<Trial, 'rows' | 'tests' | 'hinted' | 'namedAll' | 'timedOut' | 'endedSeq'>;

interface Inputs {
  readonly facts: Pick<Facts, 'probes' | 'canProbe' | 'tests' | 'history'>;
  /** The unexplained red runs, oldest first. */
  readonly reds: readonly Red[];
  readonly rates: FlakeRates;
}

/** A PR seldom breaks flaky tests and no others. And a test that flakes at all may do so often. */
const FLAKY_TEST = { first: 2, again: 0.35 };
/** How much likelier a flake is, once probes have failed to reproduce the failure. */
const UNREPRODUCED_FACTOR = 10;
/** After this many probes of one test, whole runs take over. */
const MAX_PROBES = 24;

export function cluesOf(inputs: Inputs): Clue[] {
  const { reds, rates } = inputs;
  const unnamed = reds
    .filter((red) => red.tests.length === 0 || red.timedOut !== null)
    .map((red): Clue => {
      const flakeChance = chanceInContext(red.timedOut === null ? rates.any : rates.new, red, inputs);
      const { rows, hinted } = red;
      return { rows, hinted, tests: [], flakeChance, reds: 1, isSpecific: false, toProbe: [] };
    });
  return [...unnamed, ...testsThatFailTogether(inputs).flatMap((tests) => cluesAbout(tests, inputs))];
}

/** A flake is likelier after another red of the same rows, since both may come from one outage. */
function chanceInContext(chance: number, red: Red, { reds, rates }: Inputs): number {
  const isEarlier = ({ rows, endedSeq }: Red): boolean =>
    endedSeq < red.endedSeq && rows.some((row) => red.rows.includes(row));
  return reds.some(isEarlier) ? Math.max(chance, rates.repeat) : chance;
}

/** Known flaky tests are left out of a group that has others, since they add nothing to it. */
function testsThatFailTogether({ facts, reds }: Inputs): string[][] {
  const runsOf = new Map<string, string>();
  for (const { tests, endedSeq } of [...reds, ...facts.probes])
    for (const test of tests) runsOf.set(test, `${runsOf.get(test) ?? ''} ${endedSeq}`);
  const groups = new Map<string, string[]>();
  for (const [test, runs] of runsOf) if (!groups.get(runs)?.push(test)) groups.set(runs, [test]);
  return [...groups.values()].map((tests) => {
    const steady = tests.filter((test) => !facts.tests.get(test)?.hasFlaked);
    return steady.length > 0 ? steady : tests;
  });
}

function cluesAbout(tests: readonly string[], inputs: Inputs): Clue[] {
  const { facts, reds, rates } = inputs;
  const safe = facts.canProbe ? tests.filter(isSafeToProbe) : [];
  const test = safe[0] ?? tests[0] ?? '';
  const { naming, notNaming, probes } = sightingsOf(test, reds, facts.probes);

  const records = tests.map((each) => facts.tests.get(each) ?? NEW_TEST);
  const comesAndGoes =
    listsEveryFailure(facts.history) &&
    naming.some(({ rows }) => rows.every((row) => countReds(row, notNaming) > 0));
  const isFlaky = comesAndGoes || records.every(({ hasFlaked }) => hasFlaked);
  const isSpecific = comesAndGoes || records.some(({ culprits }) => culprits === 0);
  const { first, again } = flakeChances({ isFlaky, isSpecific }, rates);
  const firstChance = first * (probes === 'unreproduced' ? UNREPRODUCED_FACTOR : 1);

  const clues = naming.map(
    (red, index): Clue => ({
      rows: red.rows,
      hinted: isFlaky || (probes === 'unreproduced' && naming.length === 1) ? [] : red.hinted,
      tests,
      flakeChance: index === 0 ? chanceInContext(firstChance, red, inputs) : again,
      reds: 1,
      isSpecific,
      toProbe: probes === 'useful' ? safe : [],
    }),
  );
  if (!isSpecific) return clues;
  return intersect(clues).map((clue) => {
    const { rows, misses } = leastMissed(clue.rows, notNaming);
    // Only one miss counts against a steady test, or a culprit whose failures get new names each time would go free.
    const missed = rates.hidden ** (isFlaky ? misses : Math.min(1, misses));
    // A second culprit for a flaky test is as unlikely as the first.
    const isSecond = isFlaky && !rows.every((row) => naming[0]?.rows.includes(row));
    const flakeChance = (clue.flakeChance * (isSecond ? first / again : 1)) / missed;
    return { ...clue, rows, flakeChance, hinted: clue.hinted.filter((row) => rows.includes(row)) };
  });
}

/** For a test's first failure, and for each after it. */
function flakeChances(
  { isFlaky, isSpecific }: { isFlaky: boolean; isSpecific: boolean },
  rates: FlakeRates,
): { first: number; again: number } {
  if (!isSpecific) return { first: isFlaky ? rates.any : rates.new, again: rates.repeat };
  if (!isFlaky) return { first: rates.new, again: rates.sameTest };
  return { first: FLAKY_TEST.first, again: Math.max(rates.sameTest, FLAKY_TEST.again) };
}

interface Sightings {
  /** The reds in which a test failed, oldest first, and those in which it would have been named and was not. */
  readonly naming: readonly Red[];
  readonly notNaming: readonly Pick<Red, 'rows'>[];
  readonly probes: 'useful' | 'unreproduced' | 'useless';
}

/**
 * A red probe counts as a red, and a green one clears its rows of the test. None counts if one showed nothing or failed
 * on a passed tree, or if they leave no row to explain a red.
 */
function sightingsOf(test: string, reds: readonly Red[], allProbes: readonly Probe[]): Sightings {
  const naming = reds.filter((red) => red.tests.includes(test));
  const notNaming = reds.filter((red) => red.namedAll && !red.tests.includes(test));
  const probes = allProbes.filter(
    (probe) => probe.asked.includes(test) && naming.some((red) => red.endedSeq <= probe.startedSeq),
  );
  const failed = probes.filter((probe) => probe.result === 'red' && !probe.tainted);
  const cleared = new Set(probes.flatMap((probe) => (probe.result === 'green' ? probe.rows : [])));
  const narrowed = [...naming, ...failed.filter((probe) => probe.tests.includes(test))].map((red) => ({
    ...red,
    rows: red.rows.filter((row) => !cleared.has(row)),
  }));
  const isMisleading = failed.some((probe) => probe.passed || probe.tests.length === 0);
  if (isMisleading || narrowed.some(({ rows }) => rows.length === 0))
    return { naming, notNaming, probes: failed.length === 0 ? 'unreproduced' : 'useless' };
  return {
    naming: narrowed,
    notNaming: [...notNaming, ...failed.filter((probe) => !probe.tests.includes(test))],
    probes: probes.length < MAX_PROBES ? 'useful' : 'useless',
  };
}

/** Reds that share rows are put down to one culprit. Reds that share none must have several, or be flakes. */
function intersect(clues: readonly Clue[]): Clue[] {
  const joined: Clue[] = [];
  for (const clue of clues.toSorted((a, b) => a.rows.length - b.rows.length)) {
    const at = joined.findIndex(({ rows }) => rows.some((row) => clue.rows.includes(row)));
    const other = joined[at];
    if (!other) joined.push(clue);
    else
      joined[at] = {
        ...other,
        rows: other.rows.filter((row) => clue.rows.includes(row)),
        hinted: [...new Set([...other.hinted, ...clue.hinted])],
        flakeChance: other.flakeChance * clue.flakeChance,
        reds: other.reds + 1,
      };
  }
  return joined;
}

/** The rows that were in the fewest of the reds which did not name the test, and in how many. */
function leastMissed(
  rows: readonly RowId[],
  notNaming: Sightings['notNaming'],
): { rows: RowId[]; misses: number } {
  const counts = rows.map((row) => countReds(row, notNaming));
  const misses = Math.min(...counts);
  return { rows: rows.filter((_, index) => counts[index] === misses), misses };
}

export function countReds(row: RowId, reds: readonly Pick<Red, 'rows'>[]): number {
  return reds.reduce((count, { rows }) => count + Number(rows.includes(row)), 0);
}
