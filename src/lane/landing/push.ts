import { rowsOf } from '../../domain/candidates.ts';
import { LaneFault } from '../../domain/errors.ts';
import { refusalFailure } from '../../domain/failure-report.ts';
import type { Now } from '../../ports/clock.ts';
import type { Remote } from '../../ports/repository.ts';
import type { Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { during } from '../journal/faults.ts';
import type { Queue } from '../queue/queue.ts';
import type { Attempt, Stop } from './attempt.ts';
import type { Plans } from './plans.ts';
import type { LandingRetries } from './retries.ts';

interface Deps {
  readonly remote: Pick<Remote, 'push'>;
  readonly plans: Plans;
  readonly retries: LandingRetries;
  readonly branch: Pick<BranchTracker, 'current'>;
  readonly refresh: Refresh;
  readonly queue: Queue;
  readonly clock: Now;
}

/** `landing: push`. One compare-and-swap fast-forward, so the tip is never a tree that has not passed. */
export async function landByPush(deps: Deps, attempt: Attempt): Promise<Stop> {
  const stop = attempt.objection(rowsOf(attempt.plan));
  if (stop !== null) return stop;
  if (await during('land', push(deps, attempt))) return null;
  await deps.refresh(attempt.lock);
  return `${deps.branch.current.name} moved`;
}

/** False if the branch was no longer at the plan's base. */
async function push(
  { remote, plans, retries, branch, queue, clock }: Deps,
  attempt: Attempt,
): Promise<boolean> {
  const { plan } = attempt;
  const { name, tip } = branch.current;
  const rows = rowsOf(plan);
  plans.intendWrite(plan, rows, tip.commit);
  const outcome = await remote
    .push({ branch: name, from: plan.base, to: plan.commit })
    .catch((error: unknown) => {
      plans.amendWrite(plan, { doubtUntilMs: clock.nowMs() });
      throw error;
    });

  if (outcome.kind === 'pushed') plans.amendWrite(plan, { confirmed: true });
  if (outcome.kind === 'unconfirmed' && retries.keepsFailing) {
    const message = `pushes to ${name} get no answer: ${outcome.reason}`;
    throw new LaneFault('remote', message, 'Check the remote and the network.');
  }
  if (outcome.kind === 'rejected') {
    plans.amendWrite(plan, null);
    const [row] = rows;
    const reason = `the push to ${name} was rejected: ${outcome.reason}`;
    if (!retries.rejected(rows, (id) => queue.rows.get(id).onBranch) || row === undefined) {
      const remedy = 'Let the lane push to the branch, or dequeue the PR that the remote objects to.';
      throw new LaneFault('rules', reason, remedy);
    }
    queue.end(row, refusalFailure(reason), attempt.batch.id);
  }
  return outcome.kind !== 'stale';
}
