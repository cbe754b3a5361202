import type { RowId } from '../../domain/ids.ts';
import type { MergeDecision, MergeRequest } from '../../domain/requests.ts';
import { isFinal, needsAction } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Authorizer } from '../../ports/engine.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { LandingLock } from '../branch/lock.ts';
import type { Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import type { RowIntake } from '../queue/intake.ts';
import { NOT_AT_FRONT, type Queue } from '../queue/queue.ts';
import type { Authorizations } from './authorize.ts';

export interface MergeRequestDeps {
  readonly config: Pick<LaneConfig, 'strategy'>;
  readonly intake: RowIntake;
  readonly queue: Queue;
  readonly store: Pick<LaneStore, 'eventsOf'>;
  readonly authorizations: Authorizations;
  readonly branch: Pick<BranchTracker, 'landing'>;
  readonly landingLock: LandingLock;
  readonly refresh: Refresh;
  readonly backoff: LaneBackoff;
  readonly clock: Now;
}

/** `lane.request_merge`: queues the PR, and says where it stands. The caller is asked again just before it lands. */
export async function requestMerge(
  deps: MergeRequestDeps,
  request: MergeRequest,
  caller: Authorizer,
): Promise<MergeDecision> {
  const { config, intake, queue, backoff } = deps;
  if (config.strategy !== 'serialized') {
    const reason = `the lane batches (strategy: ${config.strategy}); queue the PR with lane.batch`;
    return { decision: 'refused', reason };
  }
  const pr = intake.prOf(request.pr);
  // The cause of a refusal may be gone, so asking again retries that head. A head that failed its tests stays failed.
  const before = queue.rows.latest(pr);
  const retry =
    before?.state === 'failed' &&
    deps.store.eventsOf(before.id).some((event) => event.type === 'failed' && event.kind === 'refused');
  const origin = { kind: 'merge', path: request.path } as const;
  const { accepted, ignored } = await intake.enqueue([{ pr, head_sha: request.head_sha, retry }], origin);
  const id = accepted[0]?.row_id;
  if (id === undefined) {
    const decision = ignored[0]?.code === 'already_merged' ? 'merged' : 'refused';
    return { decision, reason: ignored[0]?.reason ?? '' };
  }
  deps.authorizations.remember(id, caller);

  // This cannot deadlock: a landing that waits for this caller's answer does not hold the lock.
  if (queue.rows.get(id).target === null && !backoff.isWaiting) {
    await deps.landingLock
      .hold((lock) => deps.refresh(lock, { rows: [id], rules: true }))
      .catch((error: unknown) => backoff.block(error));
  }
  return decisionFor(deps, id);
}

function decisionFor({ queue, branch, clock }: MergeRequestDeps, id: RowId): MergeDecision {
  const row = queue.rows.get(id);
  const { obstacle } = branch.landing;
  if (isFinal(row)) return { decision: row.onBranch ? 'merged' : 'refused', reason: row.reason };
  if (obstacle) {
    // The caller is told no, so the row must not be left to merge later.
    queue.end(id, { type: 'closed', reason: obstacle.reason, on_branch: false });
    return { decision: 'refused', reason: obstacle.reason };
  }
  if (queue.paused) return { decision: 'deferred', reason: `the lane is paused: ${queue.paused.reason}` };
  if (queue.nextTurn(clock.nowMs())?.id === id)
    return { decision: 'front', reason: row.reason || 'it is being validated' };
  return { decision: 'deferred', reason: needsAction(row) ? row.reason : NOT_AT_FRONT };
}
