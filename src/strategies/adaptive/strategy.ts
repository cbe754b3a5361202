import type { Decision, Facts, Running, Strategy } from '../../domain/facts.ts';
import { BASE_BEFORE_BLAME, landable } from '../queue.ts';
import { nextProbes } from './probing.ts';
import { isOverdue } from './ranking.ts';
import { assess, type Situation } from './situation.ts';
import { Slots } from './slots.ts';
import { hangs, reviewSuspects, type SuspectStatus } from './suspects.ts';

/** The base is checked after this many reds in a row: fewer if it has never passed, more if the gate is flaky. */
const RED_STREAK_LIMIT = { passedBase: 6, uncertifiedBase: 4, perFlakeRate: 12 };
const TIMEOUTS_IN_A_ROW = 6;
/** A run is restarted to take in a new row only once this many runs have shown how long a run takes. */
const RUNS_BEFORE_RESTARTS = 10;

/**
 * Lands a passed candidate, or blames a proved culprit. Otherwise it gives the slots, in this order, to: a check of
 * the base after many reds; probes; urgent suspects; the runs of highest value; the other suspects.
 */
export const adaptive: Strategy = (facts: Facts): readonly Decision[] => {
  const green = landable(facts);
  if (green) return [{ kind: 'land', rows: green.rows }];
  if (facts.rows.length === 0) return [];

  const situation = assess(facts);
  const statuses = reviewSuspects(situation);
  const proved = statuses.find(({ needs }) => needs === 'blame');
  if (proved) return [{ kind: 'blame', row: proved.row }];

  const slots = new Slots(
    situation,
    statuses,
    (run) => hasNewFactsSince(run, situation) && !isProtected(run, situation, statuses),
  );
  slots.dropUseless();
  if (shouldCheckBase(situation)) {
    slots.checkBase('the base by itself, after several reds in a row');
    // The suite may have grown slower, and then every other run would time out too until the base has shown it.
    if (facts.trials.slice(-TIMEOUTS_IN_A_ROW).every(({ timedOut }) => timedOut)) return slots.decisions;
  }
  for (const probe of nextProbes(situation, statuses)) slots.probe(probe);
  slots.confirm(({ urgent }) => urgent);
  slots.fill();
  slots.preempt();
  slots.confirm(() => true);
  if (slots.idle) slots.checkBase(BASE_BEFORE_BLAME);
  return slots.decisions;
};

function shouldCheckBase({ facts, findings, posterior }: Situation): boolean {
  const allowed = facts.basePassed ? RED_STREAK_LIMIT.passedBase : RED_STREAK_LIMIT.uncertifiedBase;
  return (
    findings.redStreak >= allowed + Math.floor(posterior.rates.flake.any * RED_STREAK_LIMIT.perFlakeRate)
  );
}

/** A run may be cancelled only after a new result or a new row. Otherwise starts and cancels could loop. */
function hasNewFactsSince(run: Running, situation: Situation): boolean {
  const { trials, probes, rows, history } = situation.facts;
  if ([trials, probes].some((ended) => (ended.at(-1)?.endedSeq ?? -1) > run.startedSeq)) return true;
  if (run.rows.length === 0) return rows.some((row) => !trials.some((trial) => trial.rows.includes(row.id)));
  // A new lane gives a hang hours, and must not wait for that either.
  const isHanging = run.rows.length === 1 && run.rows.every((row) => hangs(situation, row));
  return (
    (isHanging || history.innocentRuns >= RUNS_BEFORE_RESTARTS) &&
    rows.some((row) => row.queuedAtMs > run.startedAtMs)
  );
}

/** These runs are never cancelled, because the bounds on waiting in docs/scheduling.md depend on them. */
function isProtected({ rows }: Running, situation: Situation, statuses: readonly SuspectStatus[]): boolean {
  if (rows.length === 0) return shouldCheckBase(situation);
  const suspect = statuses.find(({ row }) => rows.includes(row));
  if (suspect) return rows.length === 1 && suspect.urgent;
  return rows.some((row) => isOverdue(situation, row));
}
