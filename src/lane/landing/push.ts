import { rowsOf } from '../../domain/candidates.ts';
import { commitAdvice } from '../../domain/commit-advice.ts';
import { CandidateFault } from '../../domain/errors.ts';
import type { Now } from '../../ports/clock.ts';
import type { PushOutcome, Remote } from '../../ports/repository.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { during } from '../journal/faults.ts';
import type { Attempt, Stop } from './attempt.ts';
import { mergeRetries } from './merge-calls.ts';
import type { Plans } from './plans.ts';

interface Deps {
  readonly remote: Pick<Remote, 'push'>;
  readonly plans: Plans;
  readonly branch: Pick<BranchTracker, 'current'>;
  readonly clock: Now;
  readonly stopping: AbortSignal;
}

/** `landing: push`. One compare-and-swap fast-forward, so the tip is never a tree that has not passed. */
export async function landByPush(deps: Deps, attempt: Attempt): Promise<Stop> {
  const { name } = deps.branch.current;
  const rows = rowsOf(attempt.plan);
  const mayRetry = mergeRetries(attempt.lock, deps.stopping);
  for (;;) {
    const stop = attempt.objection(rows);
    if (stop !== null) return stop;
    const outcome = await during('land', push(deps, attempt));
    if (outcome.kind === 'unconfirmed') await attempt.unanswered(rows, outcome.reason);
    if (outcome.kind === 'pushed' || outcome.kind === 'unconfirmed') return null;
    if (outcome.kind === 'rejected' && !(await mayRetry({ kind: 'refused', reason: outcome.reason }))) {
      const message = `the push to ${name} was rejected: ${outcome.reason}`;
      return attempt.refused(
        rows,
        new CandidateFault(
          message,
          `Let the lane push to the branch. ${commitAdvice(outcome.reason)}`,
          [],
          'rules',
        ),
      );
    }
    if (deps.stopping.aborted) return 'the lane is stopping';
    await attempt.reread(outcome.kind === 'stale' ? [] : rows);
    if (outcome.kind === 'stale') return `${name} moved`;
  }
}

async function push({ remote, plans, branch, clock }: Deps, { plan, lock }: Attempt): Promise<PushOutcome> {
  const { name, tip } = branch.current;
  plans.intendWrite(plan, rowsOf(plan), tip.commit);
  const outcome = await lock
    .shareWhile(remote.push({ branch: name, from: plan.base, to: plan.commit }))
    .catch((error: unknown) => {
      plans.amendWrite(plan, { doubtUntilMs: clock.nowMs() });
      throw error;
    });
  if (outcome.kind === 'pushed') plans.amendWrite(plan, { confirmed: true });
  if (outcome.kind === 'rejected') plans.amendWrite(plan, null);
  return outcome;
}
