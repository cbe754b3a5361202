import { type Commit, unmergedUnder } from '../../domain/commits.ts';
import { type BatchId, type CommitSha, type Json, type RowId, shortSha } from '../../domain/ids.ts';
import { headsSquashedInto } from '../../domain/plans.ts';
import { lostCommits, type PurgedCommit } from '../../domain/purged.ts';
import type { Row } from '../../domain/rows.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { Queue } from '../queue/queue.ts';
import type { LockHeld } from './lock.ts';

/** A head that holds a purged commit holds its ancestors too, so the oldest of a rewrite stand for the rest. */
const KEPT_PER_REWRITE = 1000;
const KEPT = 10_000;
const PURGED = 'purged';

interface Deps {
  readonly store: Pick<LaneStore, 'notes' | 'plans'>;
  readonly repository: Pick<Repository, 'beyond'>;
  readonly queue: Pick<Queue, 'holdBack'>;
}

/** Remembers the commits that were force-pushed out of the branch, so that no older PR brings them back unasked. */
export class Rewrites {
  readonly #deps: Deps;
  #purged: readonly PurgedCommit[];

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#purged = (deps.store.notes.get(PURGED) as PurgedCommit[] | undefined) ?? [];
  }

  /**
   * The last tip is stored, so a rewrite while the lane was down is found too. `landedOn` is the tip that the lane's
   * own landing has turned into this one, which spares asking git.
   */
  async noteTip(_lock: LockHeld, branch: string, tip: Commit, landedOn?: CommitSha): Promise<void> {
    const { notes } = this.#deps.store;
    const key = `tip/${branch}`;
    const last = notes.get(key) as CommitSha | undefined;
    if (last === tip.commit) return;
    if (last && last !== landedOn && !tip.parents.includes(last)) await this.#notePurged(last, tip.commit);
    notes.set(key, tip.commit);
  }

  /** For each of the rows that would bring back a purged commit, the last such commit. */
  async findIn(rows: readonly Row[], tip: CommitSha): Promise<Map<RowId, PurgedCommit>> {
    const found = new Map<RowId, PurgedCommit>();
    if (this.#purged.length === 0) return found;
    const heads = rows.map((row) => row.head);
    const unmerged = await this.#deps.repository.beyond(tip, heads);
    const suspects = this.#purged.filter(({ commit }) => unmerged.has(commit));
    for (const row of suspects.length > 0 ? rows : []) {
      const brought = unmergedUnder(row.head, unmerged);
      const purged = suspects.findLast(
        ({ commit, rewrite, pr }) =>
          brought.has(commit) && pr !== row.pr && rewrite > (row.allowedRewrite ?? 0),
      );
      if (purged) found.set(row.id, purged);
    }
    return found;
  }

  hold(row: RowId, branch: string, { commit, rewrite }: PurgedCommit, batchId?: BatchId): void {
    const reason = `it would bring back ${shortSha(commit)}, which was force-pushed out of ${branch}; rebase it onto ${branch} without that commit, or send it again with retry to let the commit in`;
    this.#deps.queue.holdBack(row, { kind: 'purged', rewrite }, reason, batchId);
  }

  async #notePurged(oldTip: CommitSha, tip: CommitSha): Promise<void> {
    const { store, repository } = this.#deps;
    const dropped = await repository.beyond(tip, [oldTip]);
    // A PR that is built on a squashed head would bring its changes back, so that head counts as a parent.
    const asMerges = [...dropped.values()].flatMap(({ commit, tree, parents }) => {
      const plan = store.plans.behind(commit);
      const heads = plan ? headsSquashedInto(plan, tree) : [];
      return heads.length > 0 ? [[commit, { parents: [...parents.slice(0, 1), ...heads] }] as const] : [];
    });
    const squashed = asMerges.flatMap(([, { parents }]) => parents.slice(1));
    const lost = lostCommits(
      oldTip,
      new Map([
        ...dropped,
        ...(squashed.length > 0 ? await repository.beyond(tip, squashed) : []),
        ...asMerges,
      ]),
      (merge, head) => store.plans.behind(merge)?.steps.find((step) => step.head === head)?.pr ?? null,
    );
    if (lost.length === 0) return;
    const rewrite = (this.#purged.at(-1)?.rewrite ?? 0) + 1;
    const added = lost.slice(0, KEPT_PER_REWRITE).map((commit) => ({ ...commit, rewrite }));
    const purged = [...this.#purged, ...added].slice(-KEPT);
    store.notes.set(PURGED, purged as unknown as Json);
    this.#purged = purged;
  }
}
