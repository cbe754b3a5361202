import { type Assessment, hasLabel } from '../../domain/assessment.ts';
import type { Unresolved } from '../../domain/candidates.ts';
import { LaneFault } from '../../domain/errors.ts';
import { conflictFailure, refusalFailure } from '../../domain/failure-report.ts';
import { type BatchId, prName, type RowId } from '../../domain/ids.ts';
import type { Pull } from '../../domain/pulls.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { collapsedReasons } from '../../domain/stacks.ts';
import type { Now } from '../../ports/clock.ts';
import type { PullHost } from '../../ports/forge.ts';
import type { Queue } from '../queue/queue.ts';
import type { BranchTracker } from './tracker.ts';

/** A required check that has not appeared after this long is assumed never to start. */
export const CHECKS_START_MS = 30_000;

/** How long a busy forge may take to work out whether a PR can merge. */
export const SLOW_FORGE_MS = 5 * 60_000;

export interface AssessmentDeps {
  readonly queue: Queue;
  readonly branch: BranchTracker;
  readonly host: Pick<PullHost, 'checks'> | null;
  readonly config: Pick<LaneConfig, 'holdLabel' | 'landingTimeoutMs'>;
  readonly clock: Now;
  readonly pollSoon: () => void;
}

export async function applyAssessment(
  deps: AssessmentDeps,
  id: RowId,
  assessment: Assessment,
  pull: Pull | undefined,
  batchId?: BatchId,
): Promise<void> {
  const { queue, branch, clock, pollSoon } = deps;
  if (assessment.kind === 'end') return queue.end(id, assessment.event, batchId);
  if (assessment.kind === 'refuse') return queue.end(id, refusalFailure(assessment.reason), batchId);

  const row = queue.rows.get(id);
  if (row.wait?.kind === 'parked' || row.expects?.child || !pull) return;
  if (pull.behind && pull.target === branch.name) branch.noteRefusedAsBehind();
  const child = queuedChildOf(deps, pull);
  if (assessment.kind === 'stacked' || child) {
    // From here on, `collapseStacks` keeps the reason up to date.
    if (row.wait?.kind === 'stack') return;
    const why = child ? `${prName(child.pr)} is stacked on it` : `it is stacked on the branch ${pull.target}`;
    queue.amend(id, { target: pull.target });
    queue.holdBack(
      id,
      { kind: 'stack', settles: true },
      `${why}, and the stack will be collapsed first`,
      batchId,
    );
    pollSoon();
  } else if (assessment.kind === 'ready') {
    queue.release(id);
  } else {
    // The forge's own time counts from when it began to take it, and not from an earlier wait for checks.
    const isNewWait = assessment.on === 'moment' && row.reason !== assessment.reason;
    const sinceMs = row.wait?.kind === 'forge' && !isNewWait ? row.wait.sinceMs : clock.nowMs();
    const settles = assessment.on !== 'person';
    const patientUntilMs = sinceMs + (await longestWaitMs(deps, row, pull, assessment));
    if (row.state === 'waiting') pollSoon();
    const { reason, showsInList } = assessment;
    const wait = {
      kind: 'forge',
      sinceMs,
      settles,
      patientUntilMs,
      ...(showsInList && { showsInList }),
    } as const;
    queue.holdBack(id, wait, reason, batchId);
    const carried = row.carries.length > 0 ? collapsedReasons(queue.rows.list('not_ready')) : [];
    for (const [child, reason] of carried) queue.holdBack(child, { kind: 'collapsed' }, reason);
  }
}

export function failForConflict(
  { queue, branch }: Pick<AssessmentDeps, 'queue' | 'branch'>,
  row: Row,
  conflict: Unresolved,
  batchId?: BatchId,
): void {
  const { name, tip } = branch.current;
  const landedRivals = row.clashedWith.filter((pr) => queue.rows.latest(pr)?.onBranch);
  queue.end(row.id, conflictFailure(conflict, { base: tip.commit, branch: name, landedRivals }), batchId);
}

export function holdCollapsed(queue: Queue, child: RowId, parent: Row): void {
  // If the parent has ended meanwhile, the child is no longer marked as collapsed.
  if (queue.rows.get(child).wait?.kind !== 'collapsed') return;
  queue.holdBack(child, { kind: 'collapsed' }, `it is merged into ${prName(parent.pr)}, and lands with it`);
}

function queuedChildOf({ queue, branch, host }: AssessmentDeps, pull: Pull): Row | undefined {
  if (!host || pull.branch === null || pull.branch === branch.name) return undefined;
  return queue.rows.list('not_ready').find((row) => row.wait?.kind === 'stack' && row.target === pull.branch);
}

/**
 * How long the row keeps its turn. A head that the lane made gets time for its checks and reviews. Otherwise
 * another row would land first, and this one would need a new head again.
 */
async function longestWaitMs(
  { config, host }: AssessmentDeps,
  row: Row,
  pull: Pull,
  { on }: Extract<Assessment, { kind: 'wait' }>,
): Promise<number> {
  const { landingTimeoutMs, holdLabel } = config;
  if (on === 'checks') return landingTimeoutMs;
  if (on === 'moment') return Math.min(SLOW_FORGE_MS, landingTimeoutMs);
  if (row.head === row.requestedSha) return on === 'start' ? Math.min(CHECKS_START_MS, landingTimeoutMs) : 0;
  if (on === 'start') return landingTimeoutMs;
  if (hasLabel(pull, holdLabel)) return 0;
  const checks = await (host?.checks.read(row.head) ?? Promise.resolve([])).catch((error: unknown) => {
    // Some tokens can read a PR and not its checks. The row then keeps its turn until the time is up.
    if (error instanceof LaneFault && error.kind === 'auth') return [];
    throw error;
  });
  return checks.some((check) => check.state === 'failed') ? 0 : landingTimeoutMs;
}
