import { estimateMs } from '../../domain/estimates.ts';
import { type History, NO_HISTORY } from '../../domain/history.ts';
import type { RowId } from '../../domain/ids.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Batches } from '../batch/batches.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Gates } from '../evidence/gates.ts';
import type { RowGates } from '../evidence/row-gates.ts';
import type { Queue } from '../queue/queue.ts';

export interface OutlookDeps {
  readonly config: Pick<LaneConfig, 'batchSize' | 'strategy'>;
  readonly queue: Queue;
  readonly batches: Batches;
  readonly branch: Pick<BranchTracker, 'landing'>;
  readonly gates: Gates;
  readonly rowGates: Pick<RowGates, 'of'>;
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

/** That of the row's slowest gate, with the time that all of its gates take side by side. */
function historyFor({ gates, rowGates }: OutlookDeps, row: RowId, slots: number): History {
  const touched = rowGates.of(row);
  const histories = [...(touched ?? [])].map((gate) => gates.named(gate).learning.history);
  const [first, second] = histories;
  if (!first) return touched ? { ...NO_HISTORY, runMs: 0 } : NO_HISTORY;
  if (!second) return first;
  const lengths = histories.map(({ runMs }) => runMs ?? 0);
  const longest = Math.max(...lengths);
  const runMs = Math.max(longest, lengths.reduce((sum, ms) => sum + ms) / slots);
  return { ...(histories[lengths.indexOf(longest)] ?? first), runMs: runMs || null };
}

function placesOf(deps: OutlookDeps, rows: readonly Row[]): Map<RowId, Place> {
  const { config, queue, gates } = deps;
  const nowMs = deps.clock.nowMs();
  const running = deps.batches.all.filter((batch) => batch.isTesting);
  const runsSinceMs = running.map(({ context }) => context.run?.startedAtMs ?? nowMs);
  const testedSinceMs = new Map<RowId, number>();
  for (const [at, batch] of running.entries())
    for (const row of batch.rows)
      testedSinceMs.set(row, Math.min(testedSinceMs.get(row) ?? nowMs, runsSinceMs[at] ?? nowMs));
  const reds = gates.all
    .flatMap(({ evidence }) => evidence.ended)
    .filter((run) => run.end.verdict.result === 'red')
    .map((run) => run.candidate.steps.map((step) => step.row))
    .filter((ids) => !ids.some((id) => queue.rows.get(id).state === 'failed'));
  const suspected = new Set(reds.flat());

  const { oneAtATime } = deps.branch.landing;
  const lane = {
    nowMs,
    runsSinceMs,
    slots: oneAtATime || config.strategy !== 'adaptive' ? 1 : deps.slots.k,
    batchSize: oneAtATime ? 1 : config.batchSize,
  };
  const places = new Map<RowId, Place>();
  let untestedAhead = 0;
  for (const [at, { id }] of rows.entries()) {
    const [position, isSuspect] = [at + 1, suspected.has(id)];
    const outlook = {
      ...lane,
      history: historyFor(deps, id, lane.slots),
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
