import type { BatchPull } from '../../domain/lane-state.ts';
import { type Row, settlesByItself } from '../../domain/rows.ts';
import type { Recovery } from '../batch/recovery.ts';
import { isUnproven } from '../branch/health.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import type { Plans } from '../landing/plans.ts';
import type { LandingRetries } from '../landing/retries.ts';
import type { EligibilityDeps } from './eligibility.ts';

/** A bot may approve a batch PR, so the PR counts as waiting for a person only after this long. */
const APPROVAL_GRACE_MS = 30_000;

export interface HoldsDeps extends Omit<EligibilityDeps, 'config'> {
  readonly backoff: LaneBackoff;
  readonly plans: Plans;
  readonly retries: LandingRetries;
  readonly recovery: Pick<Recovery, 'isDone'>;
  readonly batchPull: () => BatchPull | null;
}

export const DRAINING = 'the daemon is draining, and starts no run until it has been started again';

/** Before its first decision, a lane reads the branch's rules, and checks what the last process left against git. */
export function needsFirstRefresh({ branch, gates, health, plans, recovery }: HoldsDeps): boolean {
  if (branch.awaitsRules || !recovery.isDone) return true;
  if (branch.tip) return false;
  const leftRuns = gates.all.some(({ evidence }) => evidence.ended.length + evidence.interrupted.length > 0);
  return leftRuns || health.unsound.length > 0 || plans.open().length > 0;
}

/** Why the lane starts no work just now, except for tests on top of a landing. Null if it does. */
export function whyHeld(deps: HoldsDeps, eligible: readonly Row[]): string | null {
  const { backoff, branch, batches, plans, retries, health, clock } = deps;
  if (backoff.blocked && (backoff.awaitsPoll || backoff.isWaiting))
    return `the lane is blocked (${backoff.blocked.reason}), and goes on by itself once that clears`;
  if (needsFirstRefresh(deps)) return 'the lane is reading the repository';
  if (branch.landing.obstacle) return branch.landing.obstacle.reason;
  if (batches.all.some((batch) => batch.isLanding)) return 'it waits for a landing to finish';
  if (plans.doubtfulMerge())
    return 'the reply to a merge was lost; the lane waits up to ten minutes for git to show it';
  if (clock.nowMs() < retries.retryAtMs)
    return 'the last landings came to nothing, and the lane tries again shortly';
  const batchPull = deps.batchPull();
  if (batchPull?.awaits && !health.unsound.some(isUnproven) && !eligible[0]?.urgent)
    return `the batch PR #${batchPull.pr} is not ready: ${batchPull.awaits.reason}`;
  return null;
}

/** For a lane with no batch in flight and none wanted: whether nothing more will happen until a person acts. */
export function isAtRest(deps: HoldsDeps, nowMs: number): boolean {
  const { queue, plans, retries } = deps;
  if (needsFirstRefresh(deps) || plans.doubtfulMerge(nowMs)) return false;
  if (queue.paused) return true;
  if (queue.waitingAmong([...plans.rowsInDoubt()]).some((row) => queue.rows.owns(row.id))) return false;
  if (nowMs < retries.retryAtMs && queue.rows.list('waiting', 1).length > 0) return false;
  const batchPull = deps.batchPull();
  // Of all that is left, only a batch PR can land with no further run.
  if (deps.isDraining()) return !batchPull?.awaits || awaitsPerson(batchPull, queue, nowMs);
  if (batchPull && !awaitsPerson(batchPull, queue, nowMs)) return false;
  return !queue.rows.list('not_ready').some((row) => settlesByItself(row, nowMs) || row.expects?.child);
}

/** A batch PR that has lost a row waits for nobody: the next poll closes it. */
function awaitsPerson(
  { awaits, openedAtMs, rows }: BatchPull,
  queue: HoldsDeps['queue'],
  nowMs: number,
): boolean {
  const isCurrent = queue.waitingAmong(rows).length === rows.length;
  return isCurrent && awaits?.person === true && nowMs >= openedAtMs + APPROVAL_GRACE_MS;
}
