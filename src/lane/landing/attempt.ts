import type { CandidateFault } from '../../domain/errors.ts';
import { prName, type RowId } from '../../domain/ids.ts';
import type { LandingPlan } from '../../domain/plans.ts';
import { describeRow } from '../../domain/rows.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { BatchRef } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Withdrawals } from '../queue/built-on.ts';
import type { Dependencies } from '../queue/dependencies.ts';
import type { Queue } from '../queue/queue.ts';
import type { Plans } from './plans.ts';

/** Why a landing stopped, for the `requeue` of the rows that are left. Null if there is nothing to report. */
export type Stop = string | null;

/** One try at landing a passed candidate. */
export interface Attempt {
  readonly lock: LockHeld;
  readonly batch: BatchRef;
  readonly plan: LandingPlan;
  /** What forbids writing these rows. It never waits, so its answer still holds when the write is recorded. */
  readonly objection: (rows: readonly RowId[]) => Stop;
  /** Reads the branch and these rows again. If it `waited` for the forge, the lock was let go meanwhile. */
  readonly reread: (rows: readonly RowId[]) => Promise<{ waited: boolean }>;
  /** Nothing but this row, if one is named, stands in the way, and nothing more pressing has come. */
  readonly isWorthWaiting: (forRow?: RowId) => boolean;
  /** The write of these rows was refused, and no try is left. */
  readonly refused: (rows: readonly RowId[], fault: CandidateFault) => Promise<Stop>;
  /** The write of these rows got no answer. */
  readonly unanswered: (rows: readonly RowId[], reason: string) => Promise<void>;
}

export interface ObjectionDeps {
  readonly queue: Queue;
  readonly withdrawals: Pick<Withdrawals, 'sinceRefresh'>;
  readonly dependencies: Pick<Dependencies, 'objectionTo'>;
  readonly branch: BranchTracker;
  readonly health: Pick<HealthMonitor, 'mismatch'>;
  readonly plans: Plans;
}

/** What forbids the next write, as of the last refresh. */
export function objection(
  { queue, withdrawals, dependencies, branch, health, plans }: ObjectionDeps,
  landing: { batch: BatchRef; epoch: number; digest: string; plan?: LandingPlan },
  ids: readonly RowId[],
): Stop {
  const rows = ids.map((id) => queue.rows.get(id));
  if (health.mismatch) return 'the branch does not hold the expected tree';
  const outdated = branch.whyOutdated(landing);
  if (outdated !== null) return outdated;
  const unfit = rows.find((row) => row.state !== 'waiting');
  if (unfit) return describeRow(unfit);
  const early = dependencies.objectionTo(ids);
  if (early) return `${prName(early.row.pr)} cannot land yet: ${early.reason}`;
  const [withdrawn] = withdrawals.sinceRefresh;
  if (withdrawn) return `${prName(withdrawn.pr)} has just left the lane, and a row may be built on it`;
  if (landing.batch.signal.reason === 'cancelled') return 'the batch was cancelled';
  if (queue.paused && !rows.every((row) => row.urgent)) return `the lane is paused: ${queue.paused.reason}`;
  if (plans.doubtfulMerge()) return 'the reply to a merge was lost, and git does not show it yet';
  if (rows.length > 1 && branch.landing.oneAtATime) return branch.landing.notice ?? 'rows land one at a time';
  const { plan } = landing;
  // An earlier write of the lane's own may arrive late, and that starts no new epoch.
  if (plan && plan.mode !== 'per_pr' && plan.base !== branch.tip?.commit) return `${branch.name} moved`;
  const repinned = plan?.steps.find((step) => queue.rows.get(step.row).head !== step.head);
  return repinned ? `the lane's own update of ${prName(repinned.pr)} has arrived` : null;
}
