import type { CommitSha } from '../../../src/domain/ids.ts';
import type { RowRequest } from '../../../src/domain/requests.ts';
import type { LaneControl } from '../../../src/ports/engine.ts';
import type { Daemon } from './daemon.ts';
import type { PullRecord, Site } from './site.ts';

type Options = Omit<RowRequest, 'pr'>;

/** The authors and operators of one lane. */
export class People {
  readonly site: Site;
  readonly daemon: Daemon;
  #edits = 0;

  constructor(site: Site, daemon: Daemon) {
    this.site = site;
    this.daemon = daemon;
  }

  control<T>(request: (lane: LaneControl) => T | Promise<T>) {
    return this.daemon.call((engine) => request(engine.lane(this.site.name)));
  }

  /** A commit that edits these paths, and one of its own. */
  commit(parent: CommitSha, ...paths: string[]) {
    return this.site.graph.edit(parent, `work/${++this.#edits}`, ...paths);
  }

  open(paths: string[] = [], traits: Partial<PullRecord> = {}, from = this.site.tip) {
    return this.site.open(this.commit(from, ...paths), traits);
  }

  push(branch: string, ...paths: string[]) {
    this.site.move(branch, this.commit(this.site.branches.get(branch) as CommitSha, ...paths));
  }

  async enqueue(pulls: readonly PullRecord[], options: Options = {}) {
    const requests = pulls.map(({ pr, head }) => ({ pr, head_sha: head, ...options }));
    const intake = await this.control((lane) => {
      for (const request of requests) this.site.note({ kind: 'asked', request, path: null });
      return lane.enqueue(requests, this.site.world.dice.chance(0.2) ? 'pulled' : 'pushed');
    });
    for (const { pr, row_id: row } of intake?.accepted ?? []) {
      this.site.note({ kind: 'acknowledged', pr, row, retry: options.retry ?? false });
    }
    if (intake && this.site.world.setup.mode === 'run') void this.daemon.stopWhenSettled(this.site.name);
  }

  requestMerge({ pr, head }: PullRecord, path = 'sweep') {
    return this.control((lane) => {
      this.site.note({ kind: 'asked', request: { pr, head_sha: head }, path });
      return lane.requestMerge({ pr, head_sha: head, path }, this.daemon.authorizer());
    });
  }

  label(pull: PullRecord, mayMerge = true) {
    pull.labels.add('lane');
    pull.labelling = { id: `set-${this.site.world.journal.length}`, mayMerge, heads: [...pull.heads] };
    this.site.note({ kind: 'labelled', pr: pull.pr, mayMerge });
  }

  comment({ pr, head }: PullRecord, line: string, { mayMerge = true, edited = false } = {}) {
    const { comments, world } = this.site;
    comments.push({
      id: `c${comments.length}`,
      pr: Number(pr),
      line,
      head,
      mayMerge,
      edited,
      createdAtMs: world.clock.nowMs(),
    });
    if (!mayMerge || edited) return;
    this.site.note(
      line === '/lane cancel'
        ? { kind: 'withdrew', pr }
        : { kind: 'labelled', pr, mayMerge, byComment: true },
    );
  }

  /** Asks for these PRs by any of the ways that the lane has. */
  ask(pulls: readonly PullRecord[], options: Options = {}) {
    const { dice } = this.site.world;
    const { label, strategy, commentCommands } = this.site.setup.policy;
    if (label !== null && dice.chance(0.6)) for (const pull of pulls) this.label(pull, dice.chance(0.9));
    else if (commentCommands && dice.chance(0.6)) {
      for (const pull of pulls)
        this.comment(pull, options.retry ? '/lane retry' : '/lane merge', {
          mayMerge: dice.chance(0.9),
          edited: dice.chance(0.05),
        });
    } else if (strategy === 'serialized' && dice.chance(0.7)) {
      for (const pull of pulls) void this.requestMerge(pull, dice.pick(['sweep', 'approved', 'relay']));
    } else void this.enqueue(pulls, dice.chance(0.2) ? { ...options, head_sha: undefined } : options);
  }

  dequeue({ pr }: PullRecord) {
    return this.control((lane) => {
      this.site.note({ kind: 'withdrew', pr });
      return lane.dequeue(pr);
    });
  }

  /** The paths that would make the tip pass. */
  cures() {
    const { suite } = this.site;
    const tree = this.site.treeOf(this.site.tip);
    return [...suite.broken(tree), ...suite.obstaclesIn(tree)].map((flaw) => `fix/${flaw}`);
  }
}
