import type { QueuedRow } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { type Evaluation, evaluate } from './evaluation.ts';
import type { Forecast } from './forecast.ts';
import { isSafe } from './ranking.ts';
import type { Samples } from './samples.ts';
import type { Situation } from './situation.ts';

/** The inputs of the search for the best run. They do not change while one decision fills the slots. */
export interface SearchInputs {
  readonly situation: Situation;
  readonly samples: Samples;
  readonly ranked: readonly QueuedRow[];
  /** How many landed rows one bit of information is worth. */
  readonly valuePerBit: number;
}

export interface Choice extends Evaluation {
  /** The rows of the run in flight that this candidate is built on. Empty if it is built on the base. */
  readonly prefix: readonly RowId[];
  readonly added: readonly RowId[];
  /** What the run would land and reveal, counted in rows landed. */
  readonly value: number;
}

const MAX_PREFIXES = 3;

/** The most valuable run to add to those in flight. */
export function bestChoice(search: SearchInputs, forecast: Forecast): Choice | undefined {
  const { situation, samples, valuePerBit } = search;
  const { rowsInFlight } = forecast;
  const mayOverlap = shouldOverlap(situation);
  let best: Choice | undefined;
  for (const prefix of likelyPrefixes(search, forecast)) {
    for (const additions of extensions(search, prefix, rowsInFlight, mayOverlap)) {
      const firstUseful = mayOverlap ? 0 : additions.findIndex((row) => !rowsInFlight.has(row));
      if (firstUseful === -1) continue;
      for (const [index, evaluation] of evaluate(prefix, additions, forecast, samples).entries()) {
        const value = evaluation.rowsLanded + valuePerBit * evaluation.bits;
        if (index < firstUseful || (best && value <= best.value)) continue;
        best = { ...evaluation, prefix, added: additions.slice(0, index + 1), value };
      }
    }
  }
  if (!best) return undefined;
  const chosen = new Set(best.added);
  return { ...best, added: situation.facts.rows.filter((row) => chosen.has(row.id)).map((row) => row.id) };
}

/** The rows to build on: those of the runs in flight that are likeliest to be the last to land, or none. */
function likelyPrefixes(
  { situation, ranked }: SearchInputs,
  { runs, lastToLandCounts }: Forecast,
): (readonly RowId[])[] {
  if (ranked[0]?.alone) return [[]];
  const likeliest = runs
    .map(({ rows }, index) => ({ rows, count: lastToLandCounts[index + 1] ?? 0 }))
    .filter(({ rows, count }) => count > 0 && !rows.some((row) => situation.aloneRows.has(row)))
    .sort((a, b) => b.count - a.count)
    .slice(0, MAX_PREFIXES);
  return [...likeliest.map(({ rows }) => rows), []];
}

/** Lists of rows to add to `prefix`: the best ranked, and the best ranked that no run in flight is testing. */
function extensions(
  search: SearchInputs,
  prefix: readonly RowId[],
  rowsInFlight: ReadonlySet<RowId>,
  mayOverlap: boolean,
): RowId[][] {
  const { situation, ranked } = search;
  const inPrefix = new Set(prefix);
  const [best, untried]: [RowId[], RowId[]] = [[], []];
  const { batchSize } = situation.facts;
  let skippedPriority = -Infinity;
  for (const row of ranked) {
    if (inPrefix.has(row.id)) continue;
    if (best.length < batchSize) best.push(row.id);
    if (rowsInFlight.has(row.id) && !isSafe(situation, row))
      skippedPriority = Math.max(skippedPriority, row.priority);
    else if (row.priority >= skippedPriority && untried.push(row.id) === batchSize) break;
  }
  const same = best.length === untried.length && best.every((row, index) => row === untried[index]);
  return same || !mayOverlap ? [best] : [best, untried];
}

/**
 * Whether to test rows that another run is testing too, in case that run is red. This wastes runs in a lane that has
 * seen no failure lately, and while the only red batch has a file hint that points at one row.
 */
function shouldOverlap({ facts, findings }: Situation): boolean {
  if (findings.firstReds.size === 0) return facts.history.blamed + facts.history.flakyRuns >= 0.1;
  const searches = findings.unexplainedReds.filter(({ rows }) => rows.length > 1);
  return !(searches.length === 1 && searches[0]?.hinted.length === 1);
}
