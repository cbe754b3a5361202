import {
  type Dependency,
  firstTooEarly,
  MUST_LAND_FIRST,
  pathBetween,
  type Standing,
  standingOf,
  waitsFor,
} from '../../domain/dependencies.ts';
import type { BatchId, PrId, RowId } from '../../domain/ids.ts';
import type { Pull } from '../../domain/pulls.ts';
import { goesAlone, isFinal, type Row } from '../../domain/rows.ts';
import { DependencyGraph, type Node, type Peer } from './dependency-graph.ts';
import type { Queue } from './queue.ts';

interface Deps {
  readonly queue: Queue;
  /** The daemon's lanes on forges, beginning with this one. */
  readonly peers: () => readonly Peer[];
}

/** Judges a row by its `Depends-On` lines, and by the rows as they are at that moment. */
export type Judge = (row: Row, options: { mayBatch: boolean }) => Standing;

/** Keeps a row from being tested or landed without the PRs that it depends on. */
export class Dependencies {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Reads what these PRs of the lane depend on. That costs nothing if they name none. */
  async read(pulls: ReadonlyMap<PrId, Pull>): Promise<Judge> {
    const graph = new DependencyGraph(this.#deps.peers, pulls);
    const nodes = new Map<PrId, Node>();
    for (const pull of pulls.values())
      if (pull.dependsOn.length > 0) nodes.set(pull.pr, await graph.from(pull));
    return (row, { mayBatch }) => {
      const node = nodes.get(row.pr);
      const mayShare = mayBatch && !row.landsApart && !goesAlone(row);
      return standingOf(node?.needs.map((needed) => this.#judge(node, needed, mayShare)) ?? []);
    };
  }

  hold(id: RowId, { broken, reason }: { broken: boolean; reason: string }, batchId?: BatchId): void {
    this.#deps.queue.holdBack(id, { kind: 'depends', broken }, reason, batchId);
  }

  /** Why these rows cannot be tested or landed in this order. Null if they can. */
  objectionTo(ids: readonly RowId[]): { row: Row; reason: string } | null {
    const { rows } = this.#deps.queue;
    const early = firstTooEarly(
      ids.map((id) => rows.get(id)),
      (pr) => rows.latest(pr)?.onBranch === true,
    );
    return early && { row: early.row, reason: waitsFor(early.missing) };
  }

  /**
   * A strategy knows nothing of dependencies. If it would part a row from one, that row waits until the other has
   * landed, and the strategy must be asked again. Returns whether that is so.
   */
  holdIfParted(ids: readonly RowId[]): boolean {
    const objection = this.objectionTo(ids);
    if (!objection) return false;
    this.#deps.queue.amend(objection.row.id, { landsApart: true });
    this.hold(objection.row.id, { broken: false, reason: objection.reason });
    return true;
  }

  #judge(dependant: Node, needed: Node, mayShare: boolean): Dependency {
    const { queue } = this.#deps;
    const { name, pull, lanes } = needed;
    const broken = (why: string): Dependency => ({ name, state: 'broken', why });
    const pending = (why: string): Dependency => ({ name, state: 'pending', why });
    if (needed.problem !== null)
      return needed.problem.passes ? pending(needed.problem.why) : broken(needed.problem.why);
    if (!pull) return broken('but there is no such PR');

    const rows = lanes.flatMap((lane) => lane.latestRow(pull.pr) ?? []);
    const row = rows.find((each) => !isFinal(each)) ?? rows[0];
    const isServed = lanes.some((lane) => lane.branch() === pull.target);
    if (pull.state === 'merged' && isServed) return { name, state: 'landed' };
    // The forge calls a PR closed or open that the lane squashed and pushed.
    if (rows.some(({ onBranch, head }) => onBranch && head === pull.head)) return { name, state: 'landed' };
    if (pull.state === 'closed' && (!row || isFinal(row))) return broken('which was closed without landing');
    if (pull.state === 'merged' && (!row || isFinal(row)))
      return broken(`which was merged into ${pull.target}, a branch that no lane serves`);

    const cycle = pathBetween(needed, dependant, (node) => node.needs);
    if (cycle)
      return broken(`and that makes a cycle (${[dependant, ...cycle].map((node) => node.name).join(' → ')})`);
    // A stack is merged into its root, so the two can only land together.
    if (pathBetween(dependant, needed, (node) => node.needs.filter((below) => isStackedOn(node, below))))
      return { name, state: 'landed' };
    if (!row || isFinal(row))
      return pending(row?.state === 'failed' ? 'which failed' : 'which is not queued');

    const isInSameLane = lanes[0] === dependant.lanes[0] && queue.rows.latest(pull.pr)?.id === row.id;
    const isOnBranch = dependant.pull?.target === pull.target;
    if (
      row.state === 'waiting' &&
      isInSameLane &&
      isOnBranch &&
      mayShare &&
      !goesAlone(row) &&
      queue.rows.owns(row.id)
    )
      return { name, state: 'ahead', pr: pull.pr };
    return pending(MUST_LAND_FIRST);
  }
}

function isStackedOn(above: Node, below: Node): boolean {
  const { target } = above.pull ?? {};
  const isServed = above.lanes.some((lane) => lane.branch() === target);
  return !isServed && above.lanes[0] === below.lanes[0] && below.pull?.branch === target;
}
