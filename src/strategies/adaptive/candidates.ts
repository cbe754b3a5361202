import type { QueuedRow } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { type Evaluation, evaluate } from './evaluation.ts';
import type { Forecast } from './forecast.ts';
import { isSafe } from './ranking.ts';
import type { Samples } from './samples.ts';
import type { Situation } from './situation.ts';
import type { Worth } from './worth.ts';

/** The inputs of the search for the best run. They do not change while one decision fills the slots. */
export interface SearchInputs {
  readonly situation: Situation;
  readonly samples: Samples;
  readonly ranked: readonly QueuedRow[];
  readonly worth: Worth;
}

export interface Choice extends Evaluation {
  /** The rows of the run in flight that this candidate is built on. Empty if it is built on the base. */
  readonly prefix: readonly RowId[];
  readonly added: readonly RowId[];
  /** What the run would land and reveal for each run length that it takes, counted in rows landed. */
  readonly value: number;
}

const MAX_PREFIXES = 3;
/** The most risk that a run takes on from one clue, to halve it. */
const MAX_HALF_RISK = 0.7;

/** The most valuable run to add to those in flight. */
export function bestChoice(search: SearchInputs, forecast: Forecast): Choice | undefined {
  const { situation, samples, ranked, worth } = search;
  const { rowsInFlight } = forecast;
  const mayOverlap = shouldOverlap(situation);
  const valueOf = ({ rowsLanded, bits, green }: Evaluation, ifGreen = 0): number =>
    (rowsLanded + worth.perBit * bits + green * ifGreen) / (green + (1 - green) * worth.redLength);
  let best: Choice | undefined;

  function tryEachLength(prefix: readonly RowId[], additions: readonly RowId[]): void {
    const firstUseful = mayOverlap ? 0 : additions.findIndex((row) => !rowsInFlight.has(row));
    if (firstUseful === -1) return;
    for (const [index, evaluation] of evaluate(prefix, additions, forecast, samples).entries()) {
      const value = valueOf(evaluation);
      if (index < firstUseful || (best && value <= best.value)) continue;
      best = { ...evaluation, prefix, added: additions.slice(0, index + 1), value };
    }
  }

  for (const prefix of likelyPrefixes(search, forecast))
    for (const additions of extensions(search, prefix, rowsInFlight, mayOverlap))
      tryEachLength(prefix, additions);

  // These skip rows, so they keep to the highest priority.
  const free = new Set<RowId>();
  for (const { id, priority } of samples.posterior.diagrams.length + worth.parts.length > 0 ? ranked : [])
    if (priority === ranked[0]?.priority && !rowsInFlight.has(id)) free.add(id);
  if (samples.namesTell && free.size > 0) tryEachLength([], halves(search, [...free]));
  for (const { rows, value: ifGreen } of worth.parts) {
    const mayRun = rows.length <= situation.facts.batchSize && rows.every((row) => free.has(row));
    const evaluation = mayRun ? evaluate([], rows, forecast, samples).at(-1) : undefined;
    const value = evaluation ? valueOf(evaluation, ifGreen) : 0;
    if (evaluation && value > (best?.value ?? 0)) best = { ...evaluation, prefix: [], added: rows, value };
  }
  if (!best) return undefined;
  const chosen = new Set(best.added);
  return { ...best, added: situation.facts.rows.filter((row) => chosen.has(row.id)).map((row) => row.id) };
}

/** Where a red names each failure, one run can halve several clues at once. Untested rows may follow. */
function halves({ situation, samples }: SearchInputs, free: readonly RowId[]): RowId[] {
  const { posterior, facts, findings } = situation;
  const rows = posterior.diagrams
    .toSorted((a, b) => b.rows.length - a.rows.length)
    .flatMap((diagram) => {
      const members = free.filter((row) => samples.diagramOf(row) === diagram);
      const half = Math.min(MAX_HALF_RISK, members.reduce((sum, row) => sum + posterior.risk(row), 0) / 2);
      let taken = 0;
      return members.filter((row) => (taken += posterior.risk(row)) < half + 0.6 * posterior.risk(row));
    });
  return [...rows, ...free.filter((row) => !findings.firstReds.has(row))].slice(0, facts.batchSize);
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
  const searches = findings.clues.filter(({ rows }) => rows.length > 1);
  return !(searches.length === 1 && searches[0]?.hinted.length === 1);
}
