import type { RowId } from '../../domain/ids.ts';
import { countReds } from './clues.ts';
import type { Findings } from './findings.ts';
import { type Constraint, type DecisionDiagram, infer } from './inference.ts';
import type { Rates } from './rates.ts';

export interface Posterior {
  readonly rates: Rates;
  /** The chance that this row is bad. */
  readonly risk: (row: RowId) => number;
  /** The chance that this row is good, for deciding blame. Its author, file hints and shared reds never lower it. */
  readonly chanceGood: (row: RowId) => number;
  /** The groups of rows whose risks depend on each other. Every other row is independent. */
  readonly diagrams: readonly DecisionDiagram[];
}

/** A row that passed can still fail together with other rows. Its prior odds are multiplied by this. */
const CLEARED_ODDS_FACTOR = 0.03;
/** How much likelier a failure is to name a file of the culprit than a file of a good row. */
const HINT_ODDS = 80;
/** Beyond this many reds, each counts against a row whatever it names, so that no names keep a culprit waiting for ever. */
const EXCUSED_REDS = 8;
/** Keeps products of odds finite. */
const MAX_ODDS = 1e9;

/** `priorOf`: the chance that a row of its author's is bad. */
export function computePosterior(
  { reds, clues, cleared, screened }: Pick<Findings, 'reds' | 'clues' | 'cleared' | 'screened'>,
  rates: Rates,
  priorOf: (row: RowId) => number,
): Posterior {
  const { hidden, any } = rates.flake;
  const hintFactors = new Map<RowId, number>();
  const soloRedFactors = new Map<RowId, number>();
  const constraints: Constraint[] = [];
  for (const { rows, hinted, isSpecific, flakeChance: chance } of clues) {
    // A screened row's odds are those of a failure that nobody has seen. This one was seen, so a flake is scaled to match.
    const flakeChance = isSpecific && rows.every((row) => screened.has(row)) ? chance * hidden : chance;
    if (flakeChance >= 1) continue;
    // A repeated failure names the same files again, so a row's hints count only once.
    for (const row of hinted) hintFactors.set(row, 1 + HINT_ODDS / hinted.length);
    const [only] = rows;
    if (only !== undefined && rows.length === 1)
      soloRedFactors.set(only, (soloRedFactors.get(only) ?? 1) / flakeChance);
    else constraints.push({ rows, flakeChance });
  }

  const unexcusedRedFactor = Math.min(2, 1 / Math.sqrt(any));
  function oddsFrom(prior: number, row: RowId): number {
    let odds = (prior / (1 - prior)) * (soloRedFactors.get(row) ?? 1);
    if (cleared.has(row)) odds *= CLEARED_ODDS_FACTOR;
    if (screened.has(row)) odds *= hidden;
    if (screened.has(row) && reds.length > EXCUSED_REDS)
      odds *= unexcusedRedFactor ** Math.max(0, countReds(row, reds) - EXCUSED_REDS);
    return Math.min(MAX_ODDS, odds);
  }
  const oddsOf = (row: RowId): number => oddsFrom(priorOf(row), row) * (hintFactors.get(row) ?? 1);

  const diagrams = infer(constraints, oddsOf);
  const risks = new Map<RowId, number>();
  for (const diagram of diagrams)
    for (const [index, row] of diagram.rows.entries()) risks.set(row, diagram.risks[index] ?? rates.bad);
  function risk(row: RowId): number {
    const known = risks.get(row);
    if (known !== undefined) return known;
    const found = 1 - 1 / (1 + oddsOf(row));
    risks.set(row, found);
    return found;
  }
  return { rates, diagrams, risk, chanceGood: (row) => 1 / (1 + oddsFrom(rates.bad, row)) };
}
