import { evidenceAgainst } from './evidence.ts';
import type { Trial } from './facts.ts';
import type { RowId } from './ids.ts';
import type { TimeLimit, TimeLimits } from './time-limits.ts';

/**
 * The time that a run gets. In the search for a hang, only the runs that blame rests on get all of it. `ifRed` is the
 * trial that the run would be, should it end red.
 */
export function limitFor(ifRed: Trial, trials: readonly Trial[], limits: TimeLimits): TimeLimit {
  const { rows } = ifRed;
  const [first, second] = rows;
  if (first === undefined) return limits.base;
  const stage = second === undefined ? evidenceAgainst(first, trials).stage : null;
  if (stage && stage !== 'proved' && evidenceAgainst(first, [...trials, ifRed]).stage === 'proved')
    return limits.confirmation;
  const hangs = unexplainedHangs(trials).filter((suspects) => suspects.some((row) => rows.includes(row)));
  const isFirstRed = stage === 'none' && hangs.some((suspects) => suspects.length === 1);
  return hangs.length === 0 || isFirstRed ? limits.usual : limits.search;
}

/** For each run that timed out, the rows that may be why. */
export function unexplainedHangs(trials: readonly Trial[]): RowId[][] {
  return trials
    .filter((trial) => trial.timedOut !== null && !trial.passed && !trial.tainted)
    .map(({ rows, endedSeq }) => {
      const later = trials.filter((trial) => trial.passed && trial.endedSeq > endedSeq);
      return rows.filter((row) => !later.some((trial) => trial.rows.includes(row)));
    });
}
