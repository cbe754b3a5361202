import type { Commit } from '../../domain/commits.ts';
import type { RowId, TreeHash } from '../../domain/ids.ts';
import { type LandingPlan, type Progress, progressOf, type Write } from '../../domain/plans.ts';
import type { Now } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { FaultSearch } from '../evidence/fault-search.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import type { Journal } from '../journal/journal.ts';
import type { Queue } from '../queue/queue.ts';
import type { MergeMethods } from './methods/method.ts';
import type { Plans } from './plans.ts';
import type { LandingRetries } from './retries.ts';

/** How long the lane still looks for a write that got no answer, once it has stopped waiting for it. */
const WATCH_MS = 7 * 24 * 60 * 60_000;

interface Deps {
  readonly plans: Plans;
  readonly retries: LandingRetries;
  readonly landingFaults: Pick<FaultSearch, 'worked'>;
  readonly methods: MergeMethods;
  readonly repository: Pick<Repository, 'containedIn' | 'describe'>;
  readonly queue: Queue;
  readonly branch: Pick<BranchTracker, 'moveTo'>;
  readonly health: HealthMonitor;
  readonly certificates: Pick<Certificates, 'get'>;
  readonly journal: Journal;
  readonly backoff: LaneBackoff;
  readonly clock: Now;
  readonly onLanded: () => void;
  readonly onPassedTreeLanded: (tree: TreeHash) => void;
}

/**
 * Compares a freshly fetched tip with every open plan. A landing in progress, a late write and a restart all
 * come through here, so each is reported once and checked in the same way.
 */
export async function verifyWrites(
  deps: Deps,
  lock: LockHeld,
  tip: Commit,
  mergedOnForge: readonly RowId[],
): Promise<void> {
  // Newest first, because a write that was sent again belongs to the plan that sent it last.
  for (const plan of deps.plans.open().toReversed()) {
    const { write } = plan;
    if (!write) {
      if (deps.plans.activeId !== plan.id) closeEarly(deps, plan, tip);
      continue;
    }
    // The forge calling the PR merged is as good as the reply that was lost.
    const merged = plan.mode === 'per_pr' && write.rows.some((row) => mergedOnForge.includes(row));
    await verifyWrite(deps, lock, plan, merged ? { ...write, confirmed: true } : write, tip);
  }
}

async function verifyWrite(
  deps: Deps,
  lock: LockHeld,
  plan: LandingPlan,
  write: Write,
  tip: Commit,
): Promise<void> {
  const expired = deps.clock.nowMs() > write.doubtUntilMs + WATCH_MS;
  if (write.rows.every((row) => deps.queue.rows.get(row).state === 'merged'))
    return closeEarly(deps, plan, tip);
  if (tip.commit === write.from) return expired ? closeEarly(deps, plan, tip) : undefined;
  if (plan.mode === 'push' && !write.confirmed) {
    // Once the branch has moved elsewhere, a compare-and-swap can no longer happen. A forge's merge still can.
    const pushed = (await deps.repository.containedIn(tip.commit, [plan.commit])).size > 0;
    if (!pushed) return closeEarly(deps, plan, tip);
  }
  const unlanded = plan.steps.filter((step) => !plan.landed.includes(step.row));
  const progress = progressOf(
    plan,
    await deps.methods[plan.method ?? 'merge'].recognise(unlanded, { ...write, tip: tip.commit }),
  );
  if (progress) recordProgress(deps, lock, plan, progress, await landedCommit(deps, progress, tip));
  else if (write.confirmed) recordOverwritten(deps, plan, write, tip);
  else if (expired) closeEarly(deps, plan, tip);
}

/** The commit to hold against the plan: the tip, or the lane's own commit if someone has already pushed on top of it. */
async function landedCommit(
  { repository }: Deps,
  { arrived, expected }: Progress,
  tip: Commit,
): Promise<Commit> {
  if (tip.tree === expected) return tip;
  for (const commit of new Set([...arrived.values()].reverse())) {
    const landed = await repository.describe(commit);
    if (landed.tree === expected) return landed;
  }
  return tip;
}

function recordProgress(
  deps: Deps,
  lock: LockHeld,
  plan: LandingPlan,
  progress: Progress,
  tip: Commit,
): void {
  const { plans, queue, health, backoff } = deps;
  const planned = tip.tree === progress.expected;
  const passed = planned && progress.complete && deps.certificates.get(tip.tree) !== null;
  deps.journal.atomically(() => {
    backoff.unblock('land');
    deps.onLanded();
    const seq = deps.journal.lastSeq;
    deps.landingFaults.worked({ rows: [...progress.arrived.keys()], startedSeq: seq, endedSeq: seq });
    for (const [row, commit] of progress.arrived) {
      queue.reportResolved(row, plan.steps.find((step) => step.row === row)?.resolved, plan.batchId);
      queue.end(row, { type: 'merged', commit, run_id: plan.runId }, plan.batchId);
    }
    plans.noteLanded(plan, progress.arrived, { goesOn: planned && !progress.complete });
    if (passed) health.certified(tip, plan.batchId);
    else health.landed(progress.expected, tip.tree, plan.batchId);
  });
  deps.retries.clear();
  backoff.reset();
  // Moved at once, so that no decision sees the rows as landed while the base is still the old one.
  deps.branch.moveTo(lock, tip, { planned });
  if (passed) deps.onPassedTreeLanded(tip.tree);
}

/** The write was confirmed and the branch has moved, but the rows are not on it. */
function recordOverwritten(deps: Deps, plan: LandingPlan, write: Write, tip: Commit): void {
  const sent = plan.steps.filter((step) => write.rows.includes(step.row));
  const reason = 'twice it was written, and something replaced it on the branch; send it again with retry';
  deps.journal.atomically(() => {
    deps.plans.close({ ...plan, write: null });
    deps.health.landed(sent.at(-1)?.treeAfter ?? plan.tree, tip.tree, plan.batchId);
    for (const { row } of sent) {
      if (deps.retries.overwritten(row)) deps.queue.holdBack(row, { kind: 'parked' }, reason, plan.batchId);
    }
  });
}

/** Closes a plan that will go no further. The part that it did land needs no run if that tree has passed. */
function closeEarly({ plans, health, certificates, journal }: Deps, plan: LandingPlan, tip: Commit): void {
  journal.atomically(() => {
    plans.close(plan);
    if (health.state.kind === 'unproven' && certificates.get(tip.tree)) health.certified(tip, plan.batchId);
  });
  journal.changed();
}
