import { awaitingSuccess } from '../../domain/fault-search.ts';
import { prName, type RowId, type TreeHash } from '../../domain/ids.ts';
import { gateLabel, type GateName, inGate } from '../../domain/inputs.ts';
import { isFinal, type Row } from '../../domain/rows.ts';
import { firstOf } from '../../domain/sentences.ts';
import type { Progress } from '../../domain/status-comment.ts';
import { isoAt } from '../../domain/time.ts';
import type { RowReport, RowView } from '../../domain/views.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { Batch } from '../batch/batch.ts';
import { NOT_AT_FRONT } from '../queue/queue.ts';
import { DRAINING, type HoldsDeps, needsFirstRefresh, whyHeld } from '../schedule/holds.ts';
import { type OutlookDeps, type Place, placeFinder } from './outlook.ts';
import { gatesOfRow, type RowGatesDeps } from './row-gates.ts';

export type RowViewDeps = HoldsDeps &
  OutlookDeps &
  RowGatesDeps & {
    readonly eligibleRows: () => readonly Row[];
    readonly store: Pick<LaneStore, 'runs' | 'eventsOf'>;
  };

const EARLIER_ROWS = 10;

type Why = Pick<Progress, 'reason' | 'delay'>;

export function reportOf(deps: RowViewDeps, row: Row): Omit<RowReport, 'lane'> {
  return {
    ...rowViewer(deps)(row),
    requested_sha: row.requestedSha,
    priority: row.priority,
    alone: row.alone,
    urgent: row.urgent,
    meta: row.meta,
    final: isFinal(row),
    run_ids: deps.store.runs.idsWith(row.id),
    gates: gatesOfRow(deps, row),
    events: deps.store.eventsOf(row.id),
    earlier: deps.queue.rows.before(row, EARLIER_ROWS).map(({ id, head, state, reason, queuedAtMs }) => ({
      row_id: id,
      head_sha: head,
      state,
      reason,
      queued_at: isoAt(deps.clock, queuedAtMs),
      run_id: deps.store.eventsOf(id).find((event) => event.type === 'failed')?.run_id ?? null,
    })),
  };
}

export function rowViewer(deps: RowViewDeps): (row: Row) => RowView {
  const { clock } = deps;
  const nowMs = clock.nowMs();
  const progressOf = observeRows(deps, nowMs);
  return (row) => {
    const { state, reason, position, remainingMs } = progressOf(row);
    return {
      row_id: row.id,
      pr: row.pr,
      head_sha: row.head,
      state,
      reason,
      title: row.title,
      author: row.author?.login ?? null,
      url: row.url ?? null,
      head_branch: row.headBranch ?? null,
      queued_at: isoAt(clock, row.queuedAtMs),
      position,
      eta: remainingMs === null ? null : isoAt(clock, nowMs + remainingMs),
    };
  };
}

function batchesByRow(batches: readonly Batch[]): Map<RowId, Batch> {
  const batchOf = new Map<RowId, Batch>();
  for (const batch of batches) {
    if (batch.context.stopped) continue;
    for (const row of batch.rows) if (!batchOf.get(row)?.isLanding) batchOf.set(row, batch);
  }
  return batchOf;
}

/** How many rows are `testing` or `landing`. A batch keeps the rows that it has landed, and those do not count. */
export function countInBatch({ batches, batchPull, queue }: RowViewDeps): number {
  const pull = batchPull();
  const held = new Set([
    ...batchesByRow(batches.all).keys(),
    ...(pull?.awaits?.person === false ? pull.rows : []),
  ]);
  return [...held].filter((id) => queue.rows.get(id).state === 'waiting').length;
}

/** Works out once what all rows have in common, and gives a function that describes any of them. */
export function observeRows(deps: RowViewDeps, nowMs: number): (row: Row) => Progress {
  const { queue, batches, backoff } = deps;
  const batchPull = deps.batchPull();
  const placeOf = placeFinder(deps);
  const whyWaiting = waitExplainer(deps, nowMs);
  const batchOf = batchesByRow(batches.all);
  const redGateOf = redGateFinder(deps);
  const isStuck = backoff.blocked !== null || deps.isDraining() || batchPull?.awaits?.person === true;

  return (row) => {
    const place = placeOf(row);
    const etaMs = isStuck || redGateOf(row) || (queue.paused && !row.urgent) ? null : (place?.etaMs ?? null);
    const common = {
      row,
      delay: 'turn',
      position: place?.position ?? null,
      remainingMs: etaMs === null ? null : etaMs - nowMs,
      testedWith: [],
      batchPull: null,
      commit: null,
    } as const;
    if (row.state === 'merged') {
      const commit = deps.store.eventsOf(row.id).find((event) => event.type === 'merged')?.commit ?? null;
      return { ...common, state: row.state, reason: row.reason, commit };
    }
    if (row.state !== 'waiting') return { ...common, state: row.state, reason: row.reason };
    const batch = batchOf.get(row.id);
    if (batch?.isLanding) {
      const reason = `its tree has passed, and ${batch.id} is landing it`;
      return { ...common, state: 'landing', reason, remainingMs: etaMs === null ? null : 0 };
    }
    if (batch) {
      const testedWith = batch.rows
        .map((id) => queue.rows.get(id))
        .flatMap((other) => (other.id === row.id || isFinal(other) ? [] : other.pr));
      return {
        ...common,
        state: 'testing',
        reason: `${batch.id} is testing it${batch.gate === undefined ? '' : ` with ${gateLabel(batch.gate)}`} (${batch.context.assignment.why})`,
        testedWith,
      };
    }
    if (batchPull?.awaits && batchPull.rows.includes(row.id)) {
      const reason = `its batch PR #${batchPull.pr} is not ready: ${batchPull.awaits.reason}`;
      const state = batchPull.awaits.person ? 'not_ready' : 'landing';
      return { ...common, state, reason, remainingMs: null, batchPull: batchPull.pr };
    }
    return { ...common, state: 'waiting', ...whyWaiting(row, place) };
  };
}

/** The gate, of those that a row touches, in which the branch is red. */
function redGateFinder({
  health,
  rowGates,
}: RowViewDeps): (row: Row) => { gate: GateName; tree: TreeHash } | undefined {
  const reds = health.unsound.flatMap(({ gate, red }) => (red ? { gate, tree: red.tree } : []));
  return ({ id, triedOn }) =>
    reds.find(({ tree }) => tree === triedOn) ?? reds.find(({ gate }) => rowGates.of(id)?.has(gate));
}

function waitExplainer(deps: RowViewDeps, nowMs: number): (row: Row, place: Place | undefined) => Why {
  const { queue, backoff } = deps;
  const redGateOf = redGateFinder(deps);
  const hold = whyHeld(deps, deps.eligibleRows());
  const holdPasses = needsFirstRefresh(deps) || deps.batches.all.some((batch) => batch.isLanding);
  const turn = deps.branch.landing.oneAtATime ? queue.nextTurn(nowMs)?.id : undefined;
  const refused = awaitingSuccess(deps.landingFaults.failures);
  const other = (reason: string): Why => ({ reason, delay: 'other' });

  return (row, place) => {
    if (queue.paused && !row.urgent) {
      const reason = `the lane is paused (${queue.paused.reason}); it goes on after \`merge-lane resume\``;
      return { reason, delay: 'paused' };
    }
    if (turn !== undefined && turn !== row.id && !backoff.blocked)
      return { reason: NOT_AT_FRONT, delay: 'turn' };
    if (hold !== null)
      return { reason: hold, delay: backoff.blocked ? 'blocked' : holdPasses ? 'turn' : 'other' };
    if (deps.isDraining()) return other(DRAINING);
    const red = redGateOf(row);
    if (red) {
      const what = `the branch itself is red${inGate(red.gate)}`;
      return other(
        row.triedOn === red.tree
          ? `${what}, and this row did not mend it; it is tested again once the branch is green`
          : `${what}; each row is tried alone, newest first`,
      );
    }
    if (refused.includes(row.id))
      return other(
        'it could not be landed; it is tried again, and fails only if that goes on while other PRs land',
      );
    if (deps.landingFaults.failures.length > 0)
      return other('it waits while the lane finds the row that keeps a batch from landing');
    const rivals = queue.rivalsOf(row.id).map((rival) => prName(rival.pr));
    if (rivals.length > 0)
      return other(`it clashes with ${firstOf(3, rivals)}, and is merged again once that is decided`);
    if (place?.isSuspect) return other('it was in a red run, and waits while the culprit is found');
    const gates = gatesOfRow(deps, row);
    const open = gates?.filter(({ state }) => state === 'needed' || state === 'running') ?? [];
    if (gates && (gates.some(({ state }) => state === 'ran') || deps.rowGates.of(row.id)?.size === 0)) {
      const names = firstOf(
        3,
        open.map(({ gate }) => gate ?? 'the gate'),
      );
      const reason =
        open.length > 0
          ? `it waits for a run of ${names}`
          : 'its gates have passed, and it waits for a slot or for the PRs that it was tested with';
      return { reason, delay: 'turn' };
    }
    const ahead = (place?.position ?? 1) - 1;
    const reason =
      ahead === 0
        ? 'it is next, and starts when a slot is free'
        : `it waits its turn behind ${ahead} ${ahead === 1 ? 'row' : 'rows'}`;
    return { reason, delay: 'turn' };
  };
}
