import type { QueuedRow, Running } from '../domain/facts.ts';
import type { BatchId, RowId } from '../domain/ids.ts';
import type { GateName } from '../domain/inputs.ts';
import { startsWith } from './adaptive/forecast.ts';

// A row that touches several gates lands only when the runs of all of them agree on which rows go with it. So such
// rows are put in groups. A group needs one run of each gate that it touches: of its own rows that touch that gate, on
// top of those of the groups before it. The groups follow from the runs there are, so nothing has to be remembered.

export interface GatedRow extends Pick<QueuedRow, 'id' | 'alone' | 'queuedAtMs'> {
  readonly gates: ReadonlySet<GateName>;
}

/** A run of exactly the present base plus `rows`, which has passed or still may. */
export interface UsableRun extends Pick<Running, 'rows' | 'startedSeq' | 'startedAtMs'> {
  /** Null once it has passed. */
  readonly batchId: BatchId | null;
}

export interface Group {
  /** In queue order. */
  readonly rows: readonly RowId[];
  /** What each gate must pass, and the run that sees to it, if there is one. */
  readonly tests: ReadonlyMap<
    GateName,
    { readonly rows: readonly RowId[]; readonly run: UsableRun | undefined }
  >;
  /** The groups that it is tested on top of. */
  readonly after: readonly Group[];
}

export interface Grouping {
  /** In queue order. */
  readonly rows: readonly GatedRow[];
  readonly runs: ReadonlyMap<GateName, readonly UsableRun[]>;
  readonly batchSize: number;
  /** Whether a group may be tested on top of one that has not landed. */
  readonly testsAhead: boolean;
}

/** Each group comes after those that it rests on. A row that is in none has to wait. */
export function formGroups(grouping: Grouping): Group[] {
  const groups: Group[] = [];
  const planner = new Planner(grouping);
  for (const row of oldestRunFirst(grouping)) {
    const group = planner.groupAround(row);
    if (group) groups.push(group);
  }
  return groups;
}

/** Work that has begun keeps its place, and the rest is in queue order. */
function oldestRunFirst({ rows, runs }: Grouping): GatedRow[] {
  const firstRun = new Map<RowId, number>();
  for (const ofGate of runs.values())
    for (const { rows: held, startedSeq } of ofGate)
      for (const row of held) firstRun.set(row, Math.min(startedSeq, firstRun.get(row) ?? startedSeq));
  const since = ({ id }: GatedRow): number => firstRun.get(id) ?? Number.MAX_SAFE_INTEGER;
  return rows.toSorted((a, b) => since(a) - since(b));
}

type Runs = Map<GateName, UsableRun | undefined>;

class Planner {
  readonly #grouping: Grouping;
  /** The rows that are in no group yet, in queue order. */
  readonly #free: Map<RowId, GatedRow & { readonly place: number }>;
  /** For each gate, the last group that touches it. */
  readonly #last = new Map<GateName, Group>();
  /** The gates in which no later group may start a run. */
  readonly #closed = new Set<GateName>();

  constructor(grouping: Grouping) {
    this.#grouping = grouping;
    this.#free = new Map(grouping.rows.map((row, place) => [row.id, { ...row, place }]));
  }

  groupAround(first: GatedRow): Group | undefined {
    if (!this.#free.has(first.id)) return undefined;
    const members = new Map([[first.id, first]]);
    let runs = this.#runsFor(members);
    const isHeldUp = (): boolean =>
      [...runs].some(
        ([gate, run]) => (!run && this.#closed.has(gate)) || (first.alone && this.#last.has(gate)),
      );
    while (!first.alone && !isHeldUp() && this.#takeInOthers(members, runs)) runs = this.#runsFor(members);
    if (!isHeldUp()) return this.#form(members, runs, first.alone);
    // Otherwise later rows could keep a row that needs many gates waiting for ever.
    for (const gate of first.gates) this.#closed.add(gate);
    return undefined;
  }

  #form(members: ReadonlyMap<RowId, GatedRow>, runs: Runs, isAlone: boolean): Group {
    const rows = [...this.#free.values()].filter(({ id }) => members.has(id));
    const tests = new Map(
      [...runs].map(([gate, run]) => {
        const own = rows.filter(({ gates }) => gates.has(gate)).map(({ id }) => id);
        return [gate, { rows: [...this.#under(gate), ...own], run }];
      }),
    );
    const after = [...new Set([...runs.keys()].flatMap((gate) => this.#last.get(gate) ?? []))];
    const group = { rows: rows.map(({ id }) => id), tests, after };
    for (const { id } of rows) this.#free.delete(id);
    for (const [gate, run] of runs) {
      this.#last.set(gate, group);
      if (!run || isAlone || !this.#grouping.testsAhead) this.#closed.add(gate);
    }
    return group;
  }

  #under(gate: GateName): readonly RowId[] {
    return this.#last.get(gate)?.tests.get(gate)?.rows ?? [];
  }

  /** The run for each gate that the members touch. Any other row in such a run becomes a member too. */
  #runsFor(members: Map<RowId, GatedRow>): Runs {
    const runs: Runs = new Map();
    for (const { id, gates } of members.values()) {
      for (const gate of gates) {
        if (runs.has(gate) && (runs.get(gate)?.rows.includes(id) ?? true)) continue;
        const run = this.#smallestRunWith(gate, members);
        runs.set(gate, run);
        for (const row of run?.rows.flatMap((other) => this.#free.get(other) ?? []) ?? [])
          members.set(row.id, row);
      }
    }
    return runs;
  }

  #smallestRunWith(gate: GateName, members: ReadonlyMap<RowId, GatedRow>): UsableRun | undefined {
    const under = this.#under(gate);
    const own = [...members.values()].filter(({ gates }) => gates.has(gate));
    const fits = ({ rows }: UsableRun): boolean =>
      startsWith(rows, under) &&
      own.every(({ id }) => rows.includes(id)) &&
      this.#mayBeGroup(rows.slice(under.length));
    return this.#grouping.runs
      .get(gate)
      ?.filter(fits)
      .sort(
        (a, b) => a.rows.length - b.rows.length || Number(a.batchId !== null) - Number(b.batchId !== null),
      )[0];
  }

  /** A group lands in queue order, and another order may give another tree. */
  #mayBeGroup(ids: readonly RowId[]): boolean {
    const rows = ids.map((id) => this.#free.get(id));
    return rows.every(
      (row, at) => row && row.place > (rows[at - 1]?.place ?? -1) && !(row.alone && rows.length > 1),
    );
  }

  /**
   * A row joins for the runs that it can share, if those are no fewer than the runs it spoils. It spoils none that
   * began before it came, or a steady stream of rows would keep the group from ever finishing.
   */
  #takeInOthers(members: Map<RowId, GatedRow>, runs: Runs): boolean {
    const before = members.size;
    for (const row of this.#free.values()) {
      if (row.alone || members.size >= this.#grouping.batchSize) break;
      if (members.has(row.id)) continue;
      const gates = [...row.gates];
      const shared = gates.filter((gate) => runs.has(gate) && !runs.get(gate)).length;
      const spoiled = gates.flatMap((gate) => runs.get(gate) ?? []);
      const mayJoin =
        shared >= Math.max(1, spoiled.length) &&
        spoiled.every(({ startedAtMs }) => row.queuedAtMs <= startedAtMs) &&
        !gates.some((gate) => this.#closed.has(gate));
      if (mayJoin) members.set(row.id, row);
    }
    return members.size > before;
  }
}
