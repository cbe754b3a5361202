import { backoffMs } from '../../domain/backoff.ts';
import { type CandidateStep, rowsOf } from '../../domain/candidates.ts';
import type { CandidateFault } from '../../domain/errors.ts';
import { prName } from '../../domain/ids.ts';
import { describeRow, type Row, settlesByItself } from '../../domain/rows.ts';
import { type LaneConfig, longestRetryMs } from '../../domain/settings.ts';
import type { PullHost } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import { changedRows } from '../queue/changed-rows.ts';
import type { Attempt, Stop } from './attempt.ts';
import { awaitWrite, type MergeCallDeps, mergeRetries, refusalOf, sendMerge } from './merge-calls.ts';
import type { Statuses } from './status.ts';
import { prepareUpdate, pushUpdate, type UpdateDeps } from './update-branch.ts';

interface OwnDeps extends Pick<PullHost, 'pulls' | 'merges'> {
  readonly config: Pick<LaneConfig, 'postStatus' | 'label' | 'holdLabel' | 'mergeMethod' | 'pollIntervalMs'>;
  readonly repository: Pick<Repository, 'containedIn' | 'firstParents'>;
  readonly statuses: Pick<Statuses, 'postForLanding'>;
}

type Deps = OwnDeps & MergeCallDeps & UpdateDeps;

/** `landing: per_pr`. The forge merges each row in turn, and the lane checks just before and just after each. */
export async function landPerPull(deps: Deps, attempt: Attempt): Promise<Stop> {
  const posts = deps.config.postStatus;
  const steps = attempt.plan.steps.filter(({ carried }) => !carried);
  const commits = (
    await deps.repository.firstParents(attempt.plan.commit, { limit: steps.length })
  ).toReversed();
  for (const [index, step] of steps.entries()) {
    if (index > 0) await awaitWrite(deps, attempt.lock);
    if (step.needsUpdate) {
      if (index > 0) await recheck(deps, attempt, step);
      return updateStep(deps, attempt, step);
    }
    if (posts) await deps.statuses.postForLanding(step, 'success');
    if (index > 0 || posts) await recheck(deps, attempt, step);
    const stop = await mergeStep(deps, attempt, step, commits[index]?.message ?? null).catch(
      async (error: unknown) => {
        await withdrawStatus(deps, step);
        throw error;
      },
    );
    if (stop === null) continue;
    await withdrawStatus(deps, step);
    return stop;
  }
  return null;
}

/** If the passing status stayed, anyone could merge the PR onto a base that it was never tested with. */
async function withdrawStatus(deps: Deps, step: CandidateStep): Promise<void> {
  const { state, onBranch } = deps.queue.rows.get(step.row);
  if (deps.config.postStatus && !onBranch && state !== 'failed')
    await deps.statuses.postForLanding(step, 'pending');
}

function objectionTo(deps: Deps, attempt: Attempt, step: CandidateStep): Stop {
  const stop = attempt.objection(unlandedRows(deps, attempt).map((row) => row.id));
  return (
    stop ??
    (deps.branch.current.tip.tree === step.treeBefore ? null : 'the branch is not where the plan expects it')
  );
}

/**
 * Pushes the step's merge to the PR's branch, and waits until the forge is ready for the new head. That ends this plan.
 * The rest gives the same tree as before, so it lands under a new plan with no further run.
 */
async function updateStep(deps: Deps, attempt: Attempt, step: CandidateStep): Promise<Stop> {
  const { lock, batch } = attempt;
  const { queue, clock, config } = deps;
  const update =
    objectionTo(deps, attempt, step) === null ? await prepareUpdate(deps, step.row, batch.signal) : null;
  const stop = objectionTo(deps, attempt, step);
  if (stop !== null) return stop;
  if (!update || !(await pushUpdate(deps, lock, batch, update)))
    return `${prName(step.pr)} could not be brought up to date`;
  deps.retries.clear();
  for (let tries = 0; ; tries++) {
    await attempt.reread([step.row]);
    const row = queue.rows.get(step.row);
    if (row.state === 'waiting') return null;
    if (!settlesByItself(row, clock.nowMs()) || !attempt.isWorthWaiting(row.id)) return describeRow(row);
    await lock.releaseFor(backoffMs(tries, 500, longestRetryMs(config)), batch.signal);
  }
}

async function mergeStep(
  deps: Deps,
  attempt: Attempt,
  step: CandidateStep,
  message: string | null,
): Promise<Stop> {
  const { branch, stopping } = deps;
  const mayRetry = mergeRetries(attempt.lock, stopping);
  let refusal: CandidateFault | null = null;
  for (;;) {
    const stop = objectionTo(deps, attempt, step);
    if (stop !== null) return stop;
    if (refusal !== null) return attempt.refused([step.row], refusal);

    const pin = { pr: Number(step.pr), head: step.head, rows: [step.row] };
    const outcome = await sendMerge(deps, attempt, pin, { method: deps.config.mergeMethod, message });
    if (outcome.kind === 'merged' || outcome.kind === 'unconfirmed') return null;
    // A forge may go on calling a PR behind for a moment after it was updated, so git is asked.
    if (outcome.kind === 'behind') {
      const upToDate = (await deps.repository.containedIn(step.head, [branch.current.tip.commit])).size > 0;
      if (!upToDate) {
        branch.noteRefusedAsBehind();
        return branch.landing.notice ?? outcome.reason;
      }
    }
    if (!(await mayRetry(outcome))) refusal = refusalOf(prName(step.pr), outcome);
    if (stopping.aborted) return 'the lane is stopping';
    await recheck(deps, attempt, step);
  }
}

/**
 * Every row was read in full before the first write. After that, only the next row is, and one list of the open
 * PRs covers the rest. This keeps the number of forge calls linear in the size of the batch.
 */
async function recheck(deps: Deps, attempt: Attempt, next: CandidateStep): Promise<void> {
  const later = unlandedRows(deps, attempt).filter((row) => row.id !== next.row);
  const changed = later.length > 0 ? changedRows(later, await deps.pulls.listOpen(), deps.config) : [];
  const carried = attempt.plan.steps.filter((step) => step.carried).map((step) => step.row);
  await attempt.reread([next.row, ...carried, ...changed]);
}

function unlandedRows({ queue }: Deps, { plan }: Attempt): Row[] {
  return rowsOf(plan)
    .map((id) => queue.rows.get(id))
    .filter((row) => !row.onBranch);
}
