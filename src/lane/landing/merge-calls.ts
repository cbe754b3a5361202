import { backoffMs } from '../../domain/backoff.ts';
import { commitAdvice } from '../../domain/commit-advice.ts';
import { CandidateFault, ChangesRefused, LaneFault } from '../../domain/errors.ts';
import type { CommitSha, RowId } from '../../domain/ids.ts';
import type { MergeOptions, MergeOutcome } from '../../domain/pulls.ts';
import type { Now } from '../../ports/clock.ts';
import type { Forge, PullHost } from '../../ports/forge.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { FaultInStep } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import type { Queue } from '../queue/queue.ts';
import type { Attempt } from './attempt.ts';
import type { Plans } from './plans.ts';

// `head-moved` gets the most, because the forge's API can take a minute to show the new head that ends the row.
const TRIES = { busy: 10, 'head-moved': 14, other: 3 };
/** After this a batch gives up its slot, and the poller goes on watching for the write. */
const SHOW_MS = 30_000;

export interface MergeCallDeps {
  readonly plans: Plans;
  readonly branch: BranchTracker;
  readonly refresh: Refresh;
  readonly queue: Queue;
  readonly journal: Journal;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly clock: Now;
  readonly stopping: AbortSignal;
}

/** A 403 may be about the token or about one PR, such as a PR that changes a workflow, so it counts as a refusal. */
export type Sent =
  MergeOutcome | { readonly kind: 'refused'; readonly reason: string; readonly fault: LaneFault };

/** Records a write, and then sends its merge. The record is dropped only if the merge certainly did not happen. */
export async function sendMerge(
  { plans, merges, branch }: Pick<MergeCallDeps, 'plans' | 'branch'> & Pick<PullHost, 'merges'>,
  { plan, lock, unanswered }: Attempt,
  pin: { pr: number; head: CommitSha; rows: readonly RowId[] },
  options: MergeOptions,
): Promise<Sent> {
  plans.intendWrite(plan, pin.rows, branch.current.tip.commit);
  const outcome = await lock
    .shareWhile(merges.merge(pin.pr, pin.head, options))
    .catch((error: unknown): Sent => {
      if (error instanceof LaneFault && error.kind === 'auth')
        return { kind: 'refused', reason: error.message, fault: error };
      plans.amendWrite(plan, null);
      throw new FaultInStep('land', error);
    });
  if (outcome.kind === 'merged') plans.amendWrite(plan, { confirmed: true });
  else if (outcome.kind === 'unconfirmed') await unanswered(pin.rows, outcome.reason);
  else plans.amendWrite(plan, null);
  return outcome;
}

/** `what` names the PR that the forge was asked to merge. */
export function refusalOf(what: string, outcome: Sent): CandidateFault {
  if ('fault' in outcome && outcome.fault) {
    return new CandidateFault(outcome.fault.message, outcome.fault.remedy, [], outcome.fault.kind);
  }
  const remedy = `Remove what the forge objects to: see the branch's rules and the server's hooks. ${commitAdvice(reasonOf(outcome))}`;
  const Fault = 'forItsChanges' in outcome ? ChangesRefused : CandidateFault;
  return new Fault(`the forge refused to merge ${what}: ${reasonOf(outcome)}`, remedy, [], 'rules');
}

/**
 * Gives a function that waits between the tries of one merge, and returns false when they are used up. It throws
 * instead if the last try met a fault of the whole lane, such as a rate limit.
 */
export function mergeRetries(
  lock: LockHeld,
  stopping: AbortSignal,
): (outcome: MergeOutcome) => Promise<boolean> {
  const left = { ...TRIES };
  let tries = 0;
  return async (outcome) => {
    const temporary = outcome.kind === 'busy' || outcome.kind === 'behind';
    const kind = outcome.kind === 'head-moved' ? outcome.kind : temporary ? 'busy' : 'other';
    if (--left[kind] > 0) await lock.releaseFor(backoffMs(tries++, 150, 8000), stopping);
    else if (outcome.kind === 'busy' && outcome.fault) throw new FaultInStep('land', outcome.fault);
    return left[kind] > 0;
  };
}

export function reasonOf(outcome: MergeOutcome): string {
  return 'reason' in outcome ? outcome.reason : 'it says that the head has moved';
}

/** Fetches until git shows the write that was sent, or until `SHOW_MS` has passed. */
export async function awaitWrite(deps: MergeCallDeps, lock: LockHeld): Promise<void> {
  const { plans, refresh, clock, stopping } = deps;
  const giveUpAtMs = clock.nowMs() + SHOW_MS;
  for (let attempt = 0; ; attempt++) {
    await refresh(lock);
    if (attempt > 0) await closeRetargeted(deps, lock);
    if (!plans.doubtfulMerge() || stopping.aborted || clock.nowMs() >= giveUpAtMs) return;
    await lock.releaseFor(backoffMs(attempt, 100, 3000), stopping);
  }
}

/** No forge lets a merge call name its target, so a merge that never shows may have gone to another branch. */
async function closeRetargeted(deps: MergeCallDeps, lock: LockHeld): Promise<void> {
  const plan = deps.plans.doubtfulMerge();
  const step = plan?.mode === 'per_pr' && plan.steps.find(({ row }) => plan.write?.rows.includes(row));
  if (!step) return;
  const { name } = deps.branch.current;
  const pull = (await deps.forge.readPulls([step.pr], name)).get(step.pr);
  if (pull?.state !== 'merged' || pull.target === name) return;
  const reason = `it was retargeted just before its merge, and so was merged into ${pull.target}`;
  deps.journal.atomically(() => {
    deps.plans.amendWrite(plan, null);
    deps.queue.end(step.row, { type: 'closed', reason, on_branch: false });
  });
  await deps.refresh(lock);
}
