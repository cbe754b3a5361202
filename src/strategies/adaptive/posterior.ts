import type { RowId } from '../../domain/ids.ts';
import type { Findings } from './findings.ts';
import { type Constraint, type DecisionDiagram, infer } from './inference.ts';
import type { Rates } from './rates.ts';

export interface Posterior {
  readonly rates: Rates;
  /** The chance that this row is bad. */
  readonly risk: (row: RowId) => number;
  /** The chance that this row is good, for deciding blame. File hints and approximate risks never lower it. */
  readonly chanceGood: (row: RowId) => number;
  /** The groups of rows whose risks depend on each other. Every other row is independent. */
  readonly diagrams: readonly DecisionDiagram[];
}

/** A row that passed can still fail together with other rows. Its prior odds are multiplied by this. */
const CLEARED_ODDS_FACTOR = 0.03;
/** How much likelier a failure is to name a file of the culprit than a file of a good row. */
const HINT_ODDS = 80;
/** The least chance of a flake that is assumed for a red run in which only known flaky tests failed. */
const KNOWN_FLAKE_CHANCE = 0.3;
/** Keeps products of odds finite. */
const MAX_ODDS = 1e9;

export function computePosterior({ unexplainedReds, cleared }: Findings, rates: Rates): Posterior {
  const priorOdds = rates.bad / (1 - rates.bad);
  const hintFactors = new Map<RowId, number>();
  const soloRedFactors = new Map<RowId, number>();
  const constraints: Constraint[] = [];
  for (const { rows, hinted, knownFlaky } of unexplainedReds) {
    const flakeChance = knownFlaky ? Math.max(KNOWN_FLAKE_CHANCE, rates.flake) : rates.flake;
    // A repeated failure names the same files again, so a row's hints count only once.
    for (const row of knownFlaky ? [] : hinted) hintFactors.set(row, 1 + HINT_ODDS / hinted.length);
    const [only] = rows;
    if (only !== undefined && rows.length === 1)
      soloRedFactors.set(only, (soloRedFactors.get(only) ?? 1) / flakeChance);
    else constraints.push({ rows, flakeChance });
  }

  function oddsWithoutHints(row: RowId): number {
    const prior = cleared.has(row) ? priorOdds * CLEARED_ODDS_FACTOR : priorOdds;
    return Math.min(MAX_ODDS, prior * (soloRedFactors.get(row) ?? 1));
  }
  const oddsOf = (row: RowId): number => oddsWithoutHints(row) * (hintFactors.get(row) ?? 1);

  const diagrams = infer(constraints, oddsOf);
  const [risks, chancesGood] = [new Map<RowId, number>(), new Map<RowId, number>()];
  for (const diagram of diagrams) {
    const usableForBlame = diagram.exact && !diagram.rows.some((row) => hintFactors.has(row));
    for (const [index, row] of diagram.rows.entries()) {
      const risk = diagram.risks[index] ?? rates.bad;
      risks.set(row, risk);
      if (usableForBlame) chancesGood.set(row, 1 - risk);
    }
  }
  return {
    rates,
    diagrams,
    risk: (row) => risks.get(row) ?? 1 - 1 / (1 + oddsOf(row)),
    chanceGood: (row) => chancesGood.get(row) ?? 1 / (1 + oddsWithoutHints(row)),
  };
}
