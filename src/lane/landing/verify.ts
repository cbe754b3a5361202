import { prsOf } from '../../domain/candidates.ts';
import type { RowId, TreeHash } from '../../domain/ids.ts';
import { type LandingPlan, type Progress, progressOf, type Write } from '../../domain/plans.ts';
import type { Now } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import { isUnproven } from '../branch/health.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { BranchTracker, Tip } from '../branch/tracker.ts';
import type { FaultSearch } from '../evidence/fault-search.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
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
  readonly gates: Gates;
  readonly journal: Journal;
  readonly backoff: LaneBackoff;
  readonly clock: Now;
  readonly onLanded: () => void;
  readonly onPassedInputsLanded: (gate: LaneGate, inputs: TreeHash) => void;
}

/**
 * Compares a freshly fetched tip with every open plan. A landing in progress, a late write and a restart all
 * come through here, so each is reported once and checked in the same way.
 */
export async function verifyWrites(
  deps: Deps,
  lock: LockHeld,
  tip: Tip,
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
  tip: Tip,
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
  { repository, gates }: Deps,
  { arrived, expected }: Progress,
  tip: Tip,
): Promise<Tip> {
  if (tip.tree === expected) return tip;
  for (const commit of new Set([...arrived.values()].reverse())) {
    const landed = await repository.describe(commit);
    if (landed.tree === expected) return gates.hash(landed);
  }
  return tip;
}

function recordProgress(deps: Deps, lock: LockHeld, plan: LandingPlan, progress: Progress, tip: Tip): void {
  const { plans, queue, gates, health, backoff } = deps;
  const planned = tip.tree === progress.expected;
  const certificates = gates.certificatesOf(tip);
  const wasRed = ({ name }: LaneGate): boolean =>
    plan.gates?.some(({ gate, state }) => gate === (name ?? null) && state === 'red') === true;
  const passed =
    planned && progress.complete && gates.all.every((gate, at) => certificates[at] || wasRed(gate));
  deps.journal.atomically(() => {
    backoff.unblock('land');
    deps.onLanded();
    const seq = deps.journal.lastSeq;
    deps.landingFaults.worked({ rows: [...progress.arrived.keys()], startedSeq: seq, endedSeq: seq });
    for (const [row, commit] of progress.arrived) {
      queue.reportResolved(row, plan.steps.find((step) => step.row === row)?.resolved, plan.batchId);
      queue.end(row, { type: 'merged', commit, ...(plan.runId && { run_id: plan.runId }) }, plan.batchId);
    }
    plans.noteLanded(plan, progress.arrived, { goesOn: planned && !progress.complete });
    if (passed) health.reached(tip, prsOf(plan), plan.batchId);
    else health.landed(progress.expected, tip, plan.batchId);
  });
  deps.retries.clear();
  backoff.reset();
  // Moved at once, so that no decision sees the rows as landed while the base is still the old one.
  deps.branch.moveTo(lock, tip, { planned });
  for (const gate of passed ? gates.all : []) deps.onPassedInputsLanded(gate, tip.inputs(gate.name));
}

/** The write was confirmed and the branch has moved, but the rows are not on it. */
function recordOverwritten(deps: Deps, plan: LandingPlan, write: Write, tip: Tip): void {
  const sent = plan.steps.filter((step) => write.rows.includes(step.row));
  const reason = 'twice it was written, and something replaced it on the branch; send it again with retry';
  deps.journal.atomically(() => {
    deps.plans.close({ ...plan, write: null });
    deps.health.landed(sent.at(-1)?.treeAfter ?? plan.tree, tip, plan.batchId);
    for (const { row } of sent) {
      if (deps.retries.overwritten(row)) deps.queue.holdBack(row, { kind: 'parked' }, reason, plan.batchId);
    }
  });
}

/** Closes a plan that will go no further. The part that it did land needs no run if that tree has passed. */
function closeEarly({ plans, health, journal }: Deps, plan: LandingPlan, tip: Tip): void {
  journal.atomically(() => {
    plans.close(plan);
    if (!health.mismatch && health.unsound.some(isUnproven)) health.reached(tip, prsOf(plan), plan.batchId);
  });
  journal.changed();
}
