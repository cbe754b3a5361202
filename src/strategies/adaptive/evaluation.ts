import type { RowId } from '../../domain/ids.ts';
import { type Forecast, startsWith } from './forecast.ts';
import { informationOf } from './information.ts';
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
  const information = informationOf([...prefix, ...additions], forecast, samples);
  // For each value of `lastToLand`: how many rows of the new run have landed by then, or -1 if it is stale.
  const landedBefore = [0, ...runs.map(({ rows }) => (startsWith(prefix, rows) ? rows.length : -1))];

  const hasBadRow = new Uint8Array(SAMPLE_COUNT);
  let [clean, canLand, alreadyLanded] = [SAMPLE_COUNT, 0, 0];
  for (const [place, before] of landedBefore.entries()) {
    const count = before < 0 ? 0 : (lastToLandCounts[place] ?? 0);
    canLand += count;
    alreadyLanded += count * before;
  }
  let independentClean = 1;

  function add(row: RowId): void {
    if (!rowsInFlight.has(row) && !samples.diagramOf(row)) {
      information.questionOf(row).addIndependent(risk(row));
      independentClean *= 1 - risk(row);
      return;
    }
    information.questionOf(row).addSampled(samples.badIn(row));
    for (const sample of samples.badIn(row)) {
      if (hasBadRow[sample]) continue;
      hasBadRow[sample] = 1;
      clean -= 1;
      const before = landedBefore[lastToLand[sample] ?? 0] ?? -1;
      if (before >= 0) canLand -= 1;
      if (before >= 0) alreadyLanded -= before;
    }
  }

  prefix.forEach(add);
  return additions.map((row, index) => {
    add(row);
    const passes = independentClean * (1 - rates.flake.any);
    return {
      green: (passes * clean) / SAMPLE_COUNT,
      rowsLanded: (passes * (canLand * (prefix.length + index + 1) - alreadyLanded)) / SAMPLE_COUNT,
      bits: information.bits(),
    };
  });
}
