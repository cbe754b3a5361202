import type { EventOf, LaneEvent } from '../../../src/domain/events.ts';
import type { CommitSha, PrId, TreeHash } from '../../../src/domain/ids.ts';
import type { LaneStatus } from '../../../src/domain/views.ts';
import type { Entry, EntryOf, Fact } from '../world/journal.ts';
import type { Site } from '../world/site.ts';

export type Told<Type extends LaneEvent['type']> = EventOf<Type> & { index: number };
export type Ending = Told<'merged' | 'failed' | 'superseded' | 'closed' | 'dequeued'>;

export interface RowRecord {
  id: number;
  pr: PrId;
  requested: CommitSha;
  queuedAt: number;
  end: Ending | undefined;
}

export interface RunRecord
  extends Pick<EntryOf<'run began'>, 'run' | 'gate' | 'base' | 'commit' | 'tree' | 'probe' | 'timeoutMs'> {
  /** What its gate was given of the tree. */
  inputs: TreeHash;
  beganAt: number;
  endedAt: number;
  result: EntryOf<'run ended'>['result'] | null;
  /** The heads that were merged onto the base. */
  heads: CommitSha[];
}

/** One lane's part of the journal, arranged for questions. Every `at` is an index into the journal. */
export class LaneRecord {
  readonly site: Site;
  /** What the lane says of itself at the end; null if it is down. */
  readonly status: LaneStatus | null;
  readonly entries: Entry[];
  readonly rows: RowRecord[];
  /** Of the whole suite. */
  readonly runs: RunRecord[];
  readonly probes: RunRecord[];
  readonly #byKind = new Map<string, Entry[]>();

  constructor(site: Site, status: LaneStatus | null) {
    this.site = site;
    this.status = status;
    this.entries = site.world.journal.filter(({ lane }) => lane === null || lane === site.name);
    for (const entry of this.entries) {
      if (!this.#byKind.get(entry.kind)?.push(entry)) this.#byKind.set(entry.kind, [entry]);
    }
    const endings = this.told('merged', 'failed', 'superseded', 'closed', 'dequeued');
    this.rows = this.told('queued').map(({ row_id: id, pr, head_sha: requested, index: queuedAt }) => ({
      id,
      pr,
      requested,
      queuedAt,
      end: endings.find((ending) => ending.row_id === id),
    }));
    // A run that was resumed after a restart began more than once.
    const begun = this.all('run began')
      .filter((began, place, all) => all.findIndex(({ run }) => run === began.run) === place)
      .map(({ run, gate, base, commit, tree, probe, timeoutMs, index }) => {
        const ended = this.all('run ended').findLast((entry) => entry.run === run);
        const end = { endedAt: ended?.index ?? Infinity, result: ended?.result ?? null };
        const heads = this.mergedBetween(base, commit);
        return {
          run,
          gate,
          inputs: site.inputs.seenBy(gate, tree),
          base,
          commit,
          tree,
          probe,
          timeoutMs,
          beganAt: index,
          ...end,
          heads,
        };
      });
    this.runs = begun.filter(({ probe }) => !probe);
    this.probes = begun.filter(({ probe }) => probe);
  }

  all<Kind extends Fact['kind']>(kind: Kind) {
    return (this.#byKind.get(kind) ?? []) as EntryOf<Kind>[];
  }

  told<Type extends LaneEvent['type']>(...types: Type[]) {
    return this.all('event')
      .filter(({ event }) => types.includes(event.type as Type))
      .map(({ event, index }) => ({ ...event, index }) as Told<Type>);
  }

  /** The heads that the commits from `base` to `commit` merge, oldest first. */
  mergedBetween(base: CommitSha, commit: CommitSha) {
    const { graph } = this.site;
    const heads: CommitSha[] = [];
    for (let at = commit; !graph.contains(base, at); at = graph.node(at).parents[0]!) {
      heads.unshift(graph.node(at).merged ?? at);
    }
    return heads;
  }

  tipAt(at: number) {
    const move = this.all('moved').findLast(({ branch, index }) => branch === 'main' && index <= at);
    return move?.to ?? this.site.graph.root;
  }

  lastReadTip(at: number) {
    return this.all('read tip').findLast(({ index }) => index < at)?.tip ?? this.site.graph.root;
  }

  /** A force push may have removed it since. */
  wasOnBranch(commit: CommitSha, at: number) {
    const { graph } = this.site;
    const tips = this.all('moved').filter(({ branch, index }) => branch === 'main' && index <= at);
    return commit === graph.root || tips.some(({ to }) => to !== null && graph.contains(to, commit));
  }

  wasRewritten(from: number, to = Infinity) {
    return this.all('act').some(({ what, index }) => what === 'a force push' && from < index && index < to);
  }

  isInOutage(at: number) {
    const before = (entries: { index: number }[]) => entries.filter(({ index }) => index < at).length;
    return (
      before(this.all('fault').filter(({ what }) => what.endsWith('outage'))) >
      before(this.all('outage over'))
    );
  }

  /** How many faults had struck by then, an outage counting as one. */
  faultsBefore(at: number, kinds: RegExp) {
    return this.all('fault').filter(({ what, index }) => index < at && kinds.test(what)).length;
  }

  get gates() {
    return this.site.setup.policy.gates.map(({ name }) => name);
  }

  areSameTo(gate: string | undefined, one: TreeHash, other: TreeHash) {
    return this.site.inputs.seenBy(gate, one) === this.site.inputs.seenBy(gate, other);
  }

  /** The gate has passed on exactly its inputs of the tree, and the lane has not called those red since. */
  hasPassed(gate: string | undefined, tree: TreeHash, at: number) {
    const inputs = this.site.inputs.seenBy(gate, tree);
    const last = (events: { gate?: string; tree: TreeHash; index: number }[]) =>
      events.findLast(
        (event) => event.index < at && event.gate === gate && this.areSameTo(gate, event.tree, tree),
      )?.index ?? -1;
    const didPass = this.all('suite passed').some(
      (entry) => entry.index < at && entry.gate === gate && entry.inputs === inputs,
    );
    return (
      didPass &&
      last(this.told('gate').filter(({ result }) => result === 'green')) > last(this.told('develop_red'))
    );
  }

  /** The last that the lane has said of the branch in this gate, if it was ever red. */
  lastOnBase(gate: string | undefined, at: number) {
    return this.told('develop_red', 'develop_green').findLast(
      (event) => event.gate === gate && event.index < at,
    );
  }

  /** Every gate has passed on its inputs of the tree, or was found red on the base, whose inputs the tree leaves alone. */
  mayLand(tree: TreeHash, base: TreeHash, at: number) {
    const isExcused = (gate: string | undefined) => {
      const said = this.lastOnBase(gate, at);
      const isRed = this.site.setup.layout !== 'plain' && said?.type === 'develop_red';
      return isRed && this.areSameTo(gate, said.tree, base) && this.areSameTo(gate, tree, base);
    };
    return this.gates.every((gate) => this.hasPassed(gate, tree, at) || isExcused(gate));
  }

  isOpen(row: RowRecord, at: number) {
    return row.queuedAt < at && at < (row.end?.index ?? Infinity);
  }

  /** The head that was asked for, and each one that the lane's own writes made of it, with nobody's between. */
  pinsOf(row: RowRecord) {
    const branch = this.site.pulls.get(row.pr)?.branch;
    const pins = [row.requested];
    for (const { to, write } of this.all('moved').filter((move) => move.branch === branch)) {
      if (write && to && this.site.graph.node(to).parents[0] === pins.at(-1)) pins.push(to);
    }
    return pins;
  }

  rowAt(head: CommitSha, at: number) {
    return this.rows.find((row) => this.isOpen(row, at) && this.pinsOf(row).includes(head));
  }

  askedFor(row: RowRecord, at: number) {
    return this.all('asked').filter(({ request, index }) => request.pr === row.pr && index < at);
  }

  isPaused(at: number) {
    return this.told('paused', 'resumed').findLast(({ index }) => index < at)?.type === 'paused';
  }
}
