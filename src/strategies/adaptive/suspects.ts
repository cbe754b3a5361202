import { evidenceAgainst } from '../../domain/evidence.ts';
import type { RowId } from '../../domain/ids.ts';
import { runLengthsSinceRed, type Situation } from './situation.ts';

/** This many run lengths after its first red, a suspect no longer waits for a spare slot. */
const URGENT_RUN_LENGTHS = 40;
/** However flaky the gate is, this many reds that no other row explains are enough for blame. */
const MAX_REDS = 8;
/** The share of good rows that may be blamed for a string of flakes. */
const WRONG_BLAME_RATE = 3e-4;
/** Short of `MAX_REDS` reds, a suspect is not blamed while its chance of being good is above this. */
const MAX_CHANCE_GOOD = 0.008;
/** Below this risk, a rerun may well clear a suspect, so it may come before the green run that blame needs. */
const EARLY_RERUN_RISK = 0.98;

/** What must happen next before a suspect can be blamed. */
export interface SuspectStatus {
  readonly row: RowId;
  /** `red`, `green`: a run with that result. `turn`: nothing is missing, but a row ahead must be settled first. */
  readonly needs: 'blame' | 'turn' | 'red' | 'green';
  /** This suspect, or one behind it, has waited too long or has a higher priority than every non-suspect. */
  readonly urgent: boolean;
}

export function reviewSuspects(situation: Situation): SuspectStatus[] {
  const { facts, findings, posterior, suspects, nonSuspects } = situation;
  const { rates } = posterior;
  const allowedChanceGood = Math.min(MAX_CHANCE_GOOD, (WRONG_BLAME_RATE * (1 - rates.bad)) / rates.bad);

  const lastUrgent = suspects.findLastIndex(
    ({ id, priority }) =>
      runLengthsSinceRed(situation, id) >= URGENT_RUN_LENGTHS ||
      priority > (nonSuspects[0]?.priority ?? Infinity),
  );

  function needs(id: RowId, place: number): SuspectStatus['needs'] {
    const { stage } = evidenceAgainst(id, facts.trials);
    const reds = findings.unexplainedReds.filter(({ rows }) => rows.length === 1 && rows[0] === id).length;
    const chanceGood = posterior.chanceGood(id);
    if (stage === 'proved' && (chanceGood <= allowedChanceGood || reds >= MAX_REDS)) {
      // A PR may be built on one ahead of it. If that one is the culprit, this one must be held, not blamed.
      return place > 0 || (place > lastUrgent && sharesRedWithRowAhead(situation, id)) ? 'turn' : 'blame';
    }
    if (stage !== 'needs-green' && facts.basePassed) return 'red';
    // If blame will take two more reds, one is run before the green: should it pass, the row lands sooner.
    const needsTwoReds = chanceGood * rates.flake > allowedChanceGood && reds < MAX_REDS - 1;
    return needsTwoReds && posterior.risk(id) < EARLY_RERUN_RISK ? 'red' : 'green';
  }

  // The suspects that are likeliest to be good come first, since a run may clear them and let them land.
  return suspects
    .map(({ id }, place) => ({ row: id, needs: needs(id, place), urgent: place <= lastUrgent }))
    .sort((a, b) => posterior.risk(a.row) - posterior.risk(b.row));
}

function sharesRedWithRowAhead({ facts, findings }: Situation, row: RowId): boolean {
  const redWith = new Set(findings.unexplainedReds.flatMap(({ rows }) => (rows.includes(row) ? rows : [])));
  return facts.rows.find(({ id }) => redWith.has(id))?.id !== row;
}
