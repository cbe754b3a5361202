import type { RowId } from '../../domain/ids.ts';
import { listsEveryFailure } from './rates.ts';
import { redLength, type Situation } from './situation.ts';

// What a run is worth besides the rows that it lands. The unit is one row landing one run length sooner.

/**
 * A bit of information is worth `perRow` for each row that waits, and that levels off at about `rows` of them. Bits are
 * cheaper where one run gives several.
 */
const BIT_VALUE = { greenOrRed: { perRow: 1.6, rows: 8 }, named: { perRow: 0.6, rows: 7 } };
/** Sparing a suspect one run by itself, which lands nothing. */
const SPARED_RUN_VALUE = { red: 3.8, hang: 13 };
/** About how many run lengths a red costs while a hang is searched for. */
const HANG_LENGTH = 2;

/** A part of a red batch, to be run with nothing added. */
export interface Part {
  readonly rows: readonly RowId[];
  /** Its extra worth, if it passes. */
  readonly value: number;
}

export interface Worth {
  readonly perBit: number;
  /** How long a run takes if it is red, in run lengths. */
  readonly redLength: number;
  readonly parts: readonly Part[];
}

export function worthOf(situation: Situation): Worth {
  const { facts, findings, suspects, nonSuspects } = situation;
  const { perRow, rows: limit } = BIT_VALUE[listsEveryFailure(facts.history) ? 'named' : 'greenOrRed'];
  const waiting = Math.max(1, nonSuspects.length);
  const searchesForHang = findings.reds.some(
    ({ timedOut, rows }) => timedOut && !suspects.some(({ id }) => rows.includes(id)),
  );
  return {
    perBit: (perRow * waiting) / (1 + waiting / limit),
    redLength: searchesForHang ? HANG_LENGTH : redLength(facts),
    parts: partsOfReds(situation),
  };
}

/**
 * A red counts towards blame once all the rest of its tree has passed. Each red is therefore offered without its
 * likeliest culprit, and its first half at half the worth. Any newcomer in those runs would spoil that.
 */
function partsOfReds({ facts, findings, posterior }: Situation): Part[] {
  return facts.trials.flatMap(({ result, exact, passed, rows, timedOut }) => {
    if (result !== 'red' || timedOut === 'shortened' || !exact || passed || rows.length < 2) return [];
    // Of rows with about the same risk the last is left out, so that the others land in order.
    const likeliest = rows.reduce((most, row) =>
      posterior.risk(row) >= 0.9 * posterior.risk(most) ? row : most,
    );
    const needsWholeRuns = findings.clues.some(
      (clue) => clue.flakeChance < 1 && clue.toProbe.length === 0 && clue.rows.includes(likeliest),
    );
    if (!needsWholeRuns) return [];
    const value = SPARED_RUN_VALUE[timedOut ? 'hang' : 'red'];
    const half = { rows: rows.slice(0, Math.ceil(rows.length / 2)), value: value / 2 };
    return [{ rows: rows.filter((row) => row !== likeliest), value }, ...(rows.length > 3 ? [half] : [])];
  });
}
