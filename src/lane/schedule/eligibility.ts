import { rowsOf } from '../../domain/candidates.ts';
import { inDependencyOrder } from '../../domain/dependencies.ts';
import { awaitingSuccess, nextWithoutBase } from '../../domain/fault-search.ts';
import type { RowId } from '../../domain/ids.ts';
import { inQueueOrder, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Batches } from '../batch/batches.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { FaultSearch } from '../evidence/fault-search.ts';
import type { Gates } from '../evidence/gates.ts';
import type { RowGates } from '../evidence/row-gates.ts';
import { type Queue, SMALLEST_FRONT } from '../queue/queue.ts';

export interface EligibilityDeps {
  readonly config: Pick<LaneConfig, 'onConflict'>;
  readonly queue: Queue;
  readonly gates: Gates;
  readonly rowGates: RowGates;
  readonly branch: BranchTracker;
  readonly health: HealthMonitor;
  readonly landingFaults: FaultSearch;
  readonly batches: Batches;
  readonly clock: Now;
  readonly isDraining: () => boolean;
}

/** The rows that may be tested or landed now, in the order in which to take them. */
export function eligibleRows(deps: EligibilityDeps): readonly Row[] {
  const { queue, branch, health } = deps;
  const { isRed } = health;
  const red = isRed && deps.gates.isPlain;
  const queued = red
    ? newestFirst(untried(deps))
    : inDependencyOrder(inOrder(deps, isRed ? untried(deps).slice(0, SMALLEST_FRONT) : queue.front()));
  const wanted = deps.isDraining() ? withoutUntestedHotfixes(deps, queued) : queued;
  const rows = afterRefusals(queue.paused ? wanted.filter((row) => row.urgent) : wanted, deps.landingFaults);
  const urgent = rows.find((row) => row.urgent);
  if (urgent) return [urgent];
  if (queue.paused) return [];
  if (!branch.landing.oneAtATime) return red ? rows : withoutConflicts(deps, rows);
  const next = queue.nextTurn(deps.clock.nowMs(), rows);
  return next?.state === 'waiting' ? [next] : [];
}

function testedRows({ gates, batches }: EligibilityDeps): Set<RowId> {
  const ended = gates.all.flatMap(({ evidence }) => evidence.ended.flatMap((run) => rowsOf(run.candidate)));
  return new Set([...ended, ...batches.all.flatMap((batch) => batch.rows)]);
}

/** In a drain such a row gets no run, and would only keep the rows that pass from landing. */
function withoutUntestedHotfixes(deps: EligibilityDeps, rows: readonly Row[]): readonly Row[] {
  const tested = testedRows(deps);
  return rows.filter((row) => !row.urgent || tested.has(row.id));
}

/** The front of the queue, and any row that is being or has been tested, however far back it has been pushed. */
function inOrder(deps: EligibilityDeps, front: readonly Row[]): readonly Row[] {
  const { queue } = deps;
  if (front.length < SMALLEST_FRONT) return front;
  const ids = testedRows(deps);
  for (const row of front) ids.delete(row.id);
  const beyond = queue.waitingAmong([...ids]).filter((row) => queue.rows.owns(row.id));
  return [...front, ...untried(deps, beyond).sort(inQueueOrder)];
}

/** The rows but for those that have had their one try in a gate that is red on the branch. */
function untried(deps: EligibilityDeps, rows = deps.queue.rows.list('waiting')): Row[] {
  const { branch, health } = deps;
  const reds = health.unsound.flatMap(({ gate, red }) => (red ? branch.tip?.inputs(gate) : []));
  return rows.filter((row) => row.triedOn === null || !reds.includes(row.triedOn));
}

/** On a red branch, the newest row is the likeliest to be the fix. */
export function newestFirst(rows: readonly Row[]): Row[] {
  return rows.toSorted((a, b) => b.id - a.id);
}

/** The rows that could be tested, if the lane knew which gates they touch. */
export function unreadRows(deps: EligibilityDeps): Row[] {
  return deps.gates.isPlain ? [] : eligibleRows(deps).filter((row) => deps.rowGates.needsReading(row));
}

/** While the cause of a failed write is searched for, only the next part of the search may land, or an urgent row. */
export function afterRefusals(rows: readonly Row[], { failures }: FaultSearch): readonly Row[] {
  if (failures.length === 0) return rows;
  const aside = awaitingSuccess(failures);
  const urgent = rows.find((row) => row.urgent && !aside.includes(row.id));
  if (urgent) return [urgent];
  const ids = rows.map((row) => row.id);
  const next = new Set(nextWithoutBase(failures, ids));
  return rows.filter((row) => next.has(row.id));
}

function withoutConflicts({ queue, config }: EligibilityDeps, rows: readonly Row[]): readonly Row[] {
  // A rival that is itself left out blocks nobody, so two rows cannot wait for each other.
  const kept = new Set(rows.map((row) => row.id));
  for (const [index, row] of rows.entries()) {
    const rivals = queue.rivalsOf(row.id).filter((rival) => kept.has(rival.id));
    if (rivals.length === 0 || !kept.has(row.id)) continue;
    kept.delete(row.id);
    if (config.onConflict !== 'stop') continue;
    for (const behind of rows.slice(index))
      if (!rivals.some(({ id }) => id === behind.id)) kept.delete(behind.id);
  }
  return kept.size === rows.length ? rows : rows.filter((row) => kept.has(row.id));
}
