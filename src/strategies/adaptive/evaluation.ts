import type { RowId } from '../../domain/ids.ts';
import { type Forecast, type SimulatedRun, startsWith } from './forecast.ts';
import { SAMPLE_COUNT, type Samples } from './samples.ts';

/** What one more run is expected to add to the runs in flight. */
export interface Evaluation {
  /** The chance that the run is green. */
  readonly green: number;
  /** How many rows the run is expected to land. */
  readonly rowsLanded: number;
  /** The expected information gain of its result, in bits. */
  readonly bits: number;
}

/** Each run in flight doubles the combinations of results, and every combination needs enough samples. */
const MAX_RELATED_RUNS = 4;

/** Evaluates a run of `prefix` plus the first row of `additions`, then plus the first two, and so on. */
export function evaluate(
  prefix: readonly RowId[],
  additions: readonly RowId[],
  forecast: Forecast,
  samples: Samples,
): Evaluation[] {
  if (additions.length === 0) return [];
  const { runs, lastToLand, lastToLandCounts, rowsInFlight } = forecast;
  const { risk, rates } = samples.posterior;
  const { outcomeOf, sizes } = groupByOutcome(mostRelatedRuns([...prefix, ...additions], runs, risk));
  // For each value of `lastToLand`: how many rows of the new run have landed by then, or -1 if it is stale.
  const landedBefore = [0, ...runs.map(({ rows }) => (startsWith(prefix, rows) ? rows.length : -1))];

  const hasBadRow = new Uint8Array(SAMPLE_COUNT);
  // A sample is clean while none of the rows added so far is bad in it.
  const cleanByOutcome = [...sizes];
  let [clean, canLand, alreadyLanded] = [SAMPLE_COUNT, 0, 0];
  for (const [place, before] of landedBefore.entries()) {
    const count = before < 0 ? 0 : (lastToLandCounts[place] ?? 0);
    canLand += count;
    alreadyLanded += count * before;
  }
  // The chance that all the independent rows are good. They share no red and no run in flight, so need no samples.
  let independentClean = 1;

  function add(row: RowId): void {
    if (!rowsInFlight.has(row) && !samples.isCorrelated(row)) {
      independentClean *= 1 - risk(row);
      return;
    }
    for (const sample of samples.badIn(row)) {
      if (hasBadRow[sample]) continue;
      hasBadRow[sample] = 1;
      clean -= 1;
      const index = outcomeOf[sample] ?? 0;
      cleanByOutcome[index] = (cleanByOutcome[index] ?? 0) - 1;
      const before = landedBefore[lastToLand[sample] ?? 0] ?? -1;
      if (before >= 0) canLand -= 1;
      if (before >= 0) alreadyLanded -= before;
    }
  }

  prefix.forEach(add);
  const flakeEntropy = entropy(rates.flake);
  return additions.map((row, index) => {
    add(row);
    const passes = independentClean * (1 - rates.flake);
    let bits = -flakeEntropy * clean * independentClean;
    sizes.forEach((size, i) => {
      if (size > 0) bits += size * entropy((passes * (cleanByOutcome[i] ?? 0)) / size);
    });
    return {
      green: (passes * clean) / SAMPLE_COUNT,
      rowsLanded: (passes * (canLand * (prefix.length + index + 1) - alreadyLanded)) / SAMPLE_COUNT,
      bits: Math.max(0, bits / SAMPLE_COUNT),
    };
  });
}

/** The runs in flight that share the most risk with these rows, and so say the most about them. */
function mostRelatedRuns(
  rows: readonly RowId[],
  runs: readonly SimulatedRun[],
  risk: (row: RowId) => number,
): readonly SimulatedRun[] {
  if (runs.length <= MAX_RELATED_RUNS) return runs;
  const own = new Set(rows);
  return runs
    .map((run) => ({
      run,
      shared: run.rows.reduce((sum, row) => sum + (own.has(row) ? risk(row) : 0), 0),
    }))
    .sort((a, b) => b.shared - a.shared)
    .slice(0, MAX_RELATED_RUNS)
    .map(({ run }) => run);
}

/** Groups the samples by outcome: a bit mask of which of these runs are red in the sample. */
function groupByOutcome(runs: readonly SimulatedRun[]): { outcomeOf: Uint8Array; sizes: number[] } {
  const outcomeOf = new Uint8Array(SAMPLE_COUNT);
  const sizes = Array<number>(2 ** runs.length).fill(0);
  sizes[0] = SAMPLE_COUNT;
  for (const [bit, { redIn }] of runs.entries()) {
    for (const sample of redIn) {
      const from = outcomeOf[sample] ?? 0;
      const to = from | (1 << bit);
      outcomeOf[sample] = to;
      sizes[from] = (sizes[from] ?? 0) - 1;
      sizes[to] = (sizes[to] ?? 0) + 1;
    }
  }
  return { outcomeOf, sizes };
}

function entropy(chance: number): number {
  if (chance <= 0 || chance >= 1) return 0;
  return -chance * Math.log2(chance) - (1 - chance) * Math.log2(1 - chance);
}
