import { estimateMs } from '../../domain/estimates.ts';
import type { RowId } from '../../domain/ids.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Batches } from '../batch/batches.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Learning } from '../evidence/learning.ts';
import type { EvidenceStore } from '../evidence/store.ts';
import type { Queue } from '../queue/queue.ts';

export interface OutlookDeps {
  readonly config: Pick<LaneConfig, 'batchSize' | 'strategy'>;
  readonly queue: Queue;
  readonly batches: Batches;
  readonly branch: Pick<BranchTracker, 'landing'>;
  readonly evidence: Pick<EvidenceStore, 'ended'>;
  readonly learning: Pick<Learning, 'history'>;
  readonly slots: { readonly k: number };
  readonly clock: Now;
}

export interface Place {
  readonly position: number;
  /** It was in a red run whose culprit is not known yet. */
  readonly isSuspect: boolean;
  readonly etaMs: number | null;
}

/** Where each waiting row stands. Only the front of a long queue is gone through, unless a row behind it is asked for. */
export function placeFinder(deps: OutlookDeps): (row: Row) => Place | undefined {
  let front: Map<RowId, Place> | undefined;
  let all: Map<RowId, Place> | undefined;
  return ({ id, state }) => {
    if (state !== 'waiting') return undefined;
    front ??= placesOf(deps, deps.queue.front());
    return front.get(id) ?? (all ??= placesOf(deps, deps.queue.rows.list('waiting'))).get(id);
  };
}

function placesOf(deps: OutlookDeps, rows: readonly Row[]): Map<RowId, Place> {
  const { config, queue, evidence } = deps;
  const nowMs = deps.clock.nowMs();
  const running = deps.batches.all.filter((batch) => batch.isTesting);
  const runsSinceMs = running.map(({ context }) => context.run?.startedAtMs ?? nowMs);
  const testedSinceMs = new Map<RowId, number>();
  for (const [at, batch] of running.entries())
    for (const row of batch.rows)
      testedSinceMs.set(row, Math.min(testedSinceMs.get(row) ?? nowMs, runsSinceMs[at] ?? nowMs));
  const reds = evidence.ended
    .filter((run) => run.end.verdict.result === 'red')
    .map((run) => run.candidate.steps.map((step) => step.row))
    .filter((ids) => !ids.some((id) => queue.rows.get(id).state === 'failed'));
  const suspected = new Set(reds.flat());

  const { oneAtATime } = deps.branch.landing;
  const lane = {
    nowMs,
    runsSinceMs,
    history: deps.learning.history,
    slots: oneAtATime || config.strategy !== 'adaptive' ? 1 : deps.slots.k,
    batchSize: oneAtATime ? 1 : config.batchSize,
  };
  const places = new Map<RowId, Place>();
  let untestedAhead = 0;
  for (const [at, { id }] of rows.entries()) {
    const [position, isSuspect] = [at + 1, suspected.has(id)];
    const outlook = {
      ...lane,
      position,
      untestedAhead,
      isSuspect,
      testedSinceMs: testedSinceMs.get(id) ?? null,
    };
    places.set(id, { position, isSuspect, etaMs: estimateMs(outlook) });
    untestedAhead += Number(!testedSinceMs.has(id));
  }
  return places;
}
