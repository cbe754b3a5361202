import { type CandidateStep, rowsOf } from '../../domain/candidates.ts';
import { refusalFailure } from '../../domain/failure-report.ts';
import { prName } from '../../domain/ids.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { PullHost } from '../../ports/forge.ts';
import type { Logger } from '../../ports/logger.ts';
import type { Repository } from '../../ports/repository.ts';
import { changedRows } from '../queue/changed-rows.ts';
import type { Attempt, Stop } from './attempt.ts';
import { awaitWrite, type MergeCallDeps, mergeRetries, reasonOf, sendMerge } from './merge-calls.ts';
import type { LandingRetries } from './retries.ts';
import { postStatus } from './status.ts';

interface Deps extends MergeCallDeps, Pick<PullHost, 'pulls' | 'notices'> {
  readonly config: Pick<LaneConfig, 'postStatus' | 'label' | 'holdLabel'>;
  readonly repository: Pick<Repository, 'containedIn'>;
  readonly retries: LandingRetries;
  readonly logger: Logger;
}

/** `landing: per_pr`. The forge merges each row in turn, and the lane checks just before and just after each. */
export async function landPerPull(deps: Deps, attempt: Attempt): Promise<Stop> {
  const posts = deps.config.postStatus;
  for (const [index, step] of attempt.plan.steps.filter(({ carried }) => !carried).entries()) {
    if (index > 0) await awaitWrite(deps, attempt.lock);
    if (posts) await postStatus(deps, step, 'success');
    if (index > 0 || posts) await recheck(deps, attempt, step);
    const stop = await mergeStep(deps, attempt, step);
    if (stop === null) continue;
    // If the passing status stayed, anyone could merge the PR onto a base that it was never tested with.
    const { state, onBranch } = deps.queue.rows.get(step.row);
    if (posts && !onBranch && state !== 'failed') await postStatus(deps, step, 'pending');
    return stop;
  }
  return null;
}

async function mergeStep(deps: Deps, attempt: Attempt, step: CandidateStep): Promise<Stop> {
  const { queue, branch, stopping } = deps;
  const mayRetry = mergeRetries(attempt.lock, stopping);
  let refusal: string | null = null;
  for (;;) {
    const stop = attempt.objection(unlandedRows(deps, attempt).map((row) => row.id));
    if (stop !== null) return stop;
    if (branch.current.tip.tree !== step.treeBefore) return 'the branch is not where the plan expects it';
    if (refusal !== null) {
      queue.end(step.row, refusalFailure(`the forge refused to merge it: ${refusal}`), attempt.batch.id);
      return `${prName(step.pr)} was refused`;
    }

    const outcome = await sendMerge(deps, attempt, {
      pr: Number(step.pr),
      head: step.head,
      rows: [step.row],
    });
    if (outcome.kind === 'unconfirmed' && deps.retries.unanswered(step.row)) {
      const reason = `its merges get no answer, though others do (${outcome.reason}); send it again with retry`;
      queue.holdBack(step.row, { kind: 'parked' }, reason, attempt.batch.id);
    }
    if (outcome.kind === 'merged' || outcome.kind === 'unconfirmed') return null;
    // A forge may go on calling a PR behind for a moment after it was updated, so git is asked.
    if (outcome.kind === 'behind') {
      const upToDate = (await deps.repository.containedIn(step.head, [branch.current.tip.commit])).size > 0;
      if (!upToDate) {
        branch.noteRefusedAsBehind();
        return branch.landing.notice ?? outcome.reason;
      }
    }
    if (!(await mayRetry(outcome))) refusal = reasonOf(outcome);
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
  // A landing that has begun is finished even when the lane is stopping, so this wait cannot be aborted.
  const batch = { id: attempt.batch.id, signal: new AbortController().signal };
  await deps.refresh(attempt.lock, { rows: [next.row, ...carried, ...changed], batch });
}

function unlandedRows({ queue }: Deps, { plan }: Attempt): Row[] {
  return rowsOf(plan)
    .map((id) => queue.rows.get(id))
    .filter((row) => !row.onBranch);
}
