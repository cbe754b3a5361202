import type { RowId } from '../../domain/ids.ts';
import { SAMPLE_COUNT, type Samples } from './samples.ts';

/** A run that has started, or is about to. */
export interface ActiveRun {
  readonly rows: readonly RowId[];
  readonly exact: boolean;
  /** The time it has left, in usual run lengths. */
  readonly remaining: number;
}

export interface SimulatedRun extends ActiveRun {
  /** The samples in which the run ends red, and those in which it ends green. */
  readonly redIn: readonly number[];
  readonly greenIn: readonly number[];
}

/** How the runs in flight would end if none were cancelled. */
export interface Forecast {
  /** In the order in which they are expected to end. */
  readonly runs: readonly SimulatedRun[];
  readonly rowsInFlight: ReadonlySet<RowId>;
  /** For each sample: the position in `runs`, counted from 1, of the last run to land; 0 if none lands. */
  readonly lastToLand: Uint16Array;
  /** For each value of `lastToLand`: how many samples have it. */
  readonly lastToLandCounts: readonly number[];
  /** For each run: how many rows it is expected to add to the branch. */
  readonly rowsLanded: readonly number[];
}

export function simulateRun({ rows, exact, remaining }: ActiveRun, samples: Samples): SimulatedRun {
  const red = new Uint8Array(SAMPLE_COUNT);
  const key = rows.reduce((sum, row) => (sum * 31 + row) % 2 ** 30, Number(exact));
  for (const sample of samples.flakyIn(key)) red[sample] = 1;
  for (const row of rows) for (const sample of samples.badIn(row)) red[sample] = 1;
  const [redIn, greenIn]: [number[], number[]] = [[], []];
  for (let sample = 0; sample < SAMPLE_COUNT; sample++) (red[sample] ? redIn : greenIn).push(sample);
  return { rows, exact, remaining, redIn, greenIn };
}

/** Plays the runs out in every sample. A green run lands only if it was built on whatever landed before it. */
export function forecastRuns(unordered: readonly SimulatedRun[]): Forecast {
  const runs = unordered.toSorted((a, b) => a.remaining - b.remaining);
  const lastToLand = new Uint16Array(SAMPLE_COUNT);
  const lastToLandCounts = [SAMPLE_COUNT];
  const rowsLanded = runs.map(({ rows, exact, greenIn }, index) => {
    const before = [[], ...runs.slice(0, index).map((run) => run.rows)];
    const adds = before.map((landed) => (startsWith(rows, landed) ? rows.length - landed.length : 0));
    let [total, count] = [0, 0];
    for (const sample of exact ? greenIn : []) {
      const last = lastToLand[sample] ?? 0;
      const added = adds[last] ?? 0;
      if (added === 0) continue;
      lastToLand[sample] = index + 1;
      lastToLandCounts[last] = (lastToLandCounts[last] ?? 0) - 1;
      total += added;
      count += 1;
    }
    lastToLandCounts.push(count);
    return total / SAMPLE_COUNT;
  });
  const rowsInFlight = new Set<RowId>();
  for (const { rows } of runs) for (const row of rows) rowsInFlight.add(row);
  return { runs, rowsInFlight, lastToLand, lastToLandCounts, rowsLanded };
}

/** The waiting that these runs save, compared with landing the same rows `horizon` run lengths from now. */
export function waitSaved({ runs, rowsLanded }: Forecast, horizon: number): number {
  return runs.reduce((sum, { remaining }, i) => sum + (rowsLanded[i] ?? 0) * (horizon - remaining), 0);
}

export function startsWith(rows: readonly RowId[], front: readonly RowId[]): boolean {
  return front.every((row, index) => rows[index] === row);
}
