import { sameRows } from '../../domain/candidates.ts';
import { evidenceAgainst, proofAgainst } from '../../domain/evidence.ts';
import type { Facts } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import type { Clue } from './clues.ts';
import { isProbed, redLength, runLengthsSinceRed, type Situation } from './situation.ts';

/** This many run lengths after its first red, a suspect takes the next slot, however many rows wait. */
const URGENT_RUN_LENGTHS = { fails: 40, hangs: 120 };
/** However flaky the gate is, this many reds of one kind that no other row explains are enough for blame. */
const MAX_REDS = 8;
/** The share of good rows that may be blamed for a string of flakes, if each were tested alone. */
const WRONG_BLAME_RATE = 1e-3;
/** Short of `MAX_REDS` reds, a suspect is not blamed while its chance of being good is above this. */
const MAX_CHANCE_GOOD = 0.02;
/** What a run of a suspect is worth, in rows landed: at first, and more for each run length that its author has waited. */
const CONFIRMATION_VALUE = { first: 1.6, perRunLength: 2 };
/** Confirming a hang holds a slot so long that it is best left for a lull. */
const HANG_VALUE_FACTOR = 0.035;

/** What must happen next before a suspect can be blamed. */
export interface SuspectStatus {
  readonly row: RowId;
  /** `red`, `green`: a whole run with that result. `turn`: nothing is missing, but a row ahead must be settled first. */
  readonly needs: 'blame' | 'turn' | 'red' | 'green' | 'probe';
  /** This suspect, or one behind it, has waited too long or has a higher priority than every non-suspect. */
  readonly urgent: boolean;
  /** What a run of it by itself is worth, in rows landed. */
  readonly value: number;
}

export function reviewSuspects(situation: Situation): SuspectStatus[] {
  const { posterior, suspects, nonSuspects } = situation;
  const lastUrgent = suspects.findLastIndex(
    ({ id, priority }) =>
      runLengthsSinceRed(situation, id) >= URGENT_RUN_LENGTHS[hangs(situation, id) ? 'hangs' : 'fails'] ||
      priority > (nonSuspects[0]?.priority ?? Infinity),
  );
  // The suspects that are likeliest to be good come first, since a run may clear them and let them land.
  return suspects
    .map(({ id }, place) => ({
      row: id,
      needs: needsOf(situation, id),
      urgent: place <= lastUrgent,
      value: confirmationValue(situation, id),
    }))
    .sort((a, b) => posterior.risk(a.row) - posterior.risk(b.row));
}

function needsOf(situation: Situation, row: RowId): SuspectStatus['needs'] {
  const { facts, findings, posterior } = situation;
  const isSure =
    posterior.chanceGood(row) <= allowedChanceGood(posterior.rates.bad) ||
    ownReds(findings.clues, row) >= MAX_REDS;
  const proof = isSure ? proofAgainst(row, facts) : null;
  // If a row that it is built on is the culprit, this one must be held, not blamed.
  if (proof) return isAnyAhead(facts, proof.builtOn, row) ? 'turn' : 'blame';
  if (!facts.basePassed) return 'green';
  if (isProbed(situation, row)) return 'probe';
  return evidenceAgainst(row, facts.trials).stage === 'needs-green' ? 'green' : 'red';
}

function ownReds(clues: readonly Clue[], row: RowId): number {
  const own = clues.filter(({ rows, flakeChance }) => sameRows(rows, [row]) && flakeChance < 1);
  return Math.max(own.filter(({ isSpecific }) => !isSpecific).length, ...own.map(({ reds }) => reds));
}

function isAnyAhead({ rows }: Facts, others: readonly RowId[], row: RowId): boolean {
  return rows.find(({ id }) => id === row || others.includes(id))?.id !== row;
}

function confirmationValue(situation: Situation, row: RowId): number {
  const { first, perRunLength } = CONFIRMATION_VALUE;
  const value = first + perRunLength * runLengthsSinceRed(situation, row);
  if (hangs(situation, row)) return value * HANG_VALUE_FACTOR;
  return value / redLength(situation.facts) / redsLeft(situation, row) ** 2;
}

/** About how many more reds it takes to be sure. */
function redsLeft({ posterior }: Situation, row: RowId): number {
  const { bad, flake } = posterior.rates;
  return Math.max(1, Math.log(allowedChanceGood(bad) / posterior.chanceGood(row)) / Math.log(flake.repeat));
}

function allowedChanceGood(badRate: number): number {
  return Math.min(MAX_CHANCE_GOOD, (WRONG_BLAME_RATE * (1 - badRate)) / badRate);
}

/** It was in a run that timed out, and has not been cleared of that. */
export function hangs({ findings }: Situation, row: RowId): boolean {
  return findings.reds.some(({ rows, timedOut }) => timedOut && rows.includes(row));
}
