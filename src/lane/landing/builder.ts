import type { Unresolved } from '../../domain/candidates.ts';
import { describeUpdate } from '../../domain/changes.ts';
import { Contents } from '../../domain/contents.ts';
import type { CommitSha, RowId } from '../../domain/ids.ts';
import { type Landing, whyNotUpdatable } from '../../domain/landing-mode.ts';
import type { Resolution } from '../../domain/resolution.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Change, Incoming, Made, Repository } from '../../ports/repository.ts';
import type { Landed } from '../queue/landed.ts';
import { type Examined, examineMerge, type MergeDeps, type MergeTask, mergeTree } from './merge-tree.ts';
import type { MergeMethods } from './methods/method.ts';

const CHANGES_AT_ONCE = 100;

/** What the rows are merged onto. */
export interface Target {
  readonly name: string;
  readonly tip: Made;
  /** Null for the branch of a stacked PR's parent, where only the forge merges. */
  readonly landing: Landing | null;
}

export interface MadeStep extends Made {
  readonly kind: 'made';
  readonly resolved: readonly Resolution[];
  /** The forge would give another tree, or none, unless the lane first pushes this merge to the PR's branch. */
  readonly needsUpdate: boolean;
}

export type Step =
  | MadeStep
  /** It would add nothing. `by` is the row that brings its changes, or null if the target has them. `isEmpty`: its commits are new, but their changes are not. */
  | { readonly kind: 'contained'; readonly by: RowId | null; readonly isEmpty?: true }
  | ({ readonly kind: 'conflict' } & Unresolved);

interface Deps extends MergeDeps {
  readonly config: Pick<LaneConfig, 'mergeMethod' | 'commit' | 'resolve'>;
  readonly repository: Pick<Repository, 'merge' | 'commit' | 'commitWhileClean' | 'containedIn' | 'describe'>;
  readonly landed: Pick<Landed, 'unlanded'>;
  readonly methods: MergeMethods;
}

/** Makes the rows' commits in the lane's own repository. The same inputs give the same commits. */
export class Builder {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** One step for each row, each on top of the one before. A row that conflicts is left out. */
  async build(target: Target, rows: readonly Row[], signal: AbortSignal): Promise<Step[]> {
    const contents = await this.#contentsOf(target, rows);
    const squash = this.#deps.config.mergeMethod === 'squash';
    const steps: Step[] = [];
    let { tip } = target;
    let last: RowId | null = null;
    let ready: Made[] = [];
    for (const [at, row] of rows.entries()) {
      if (contents.holds(row.head)) {
        steps.push({ kind: 'contained', by: contents.carrierOf(row.head) });
        continue;
      }
      if (ready.length === 0) ready = await this.#commitAhead({ ...target, tip }, rows.slice(at), contents);
      const made = ready.shift();
      const step: Step = made
        ? { kind: 'made', ...made, resolved: [], needsUpdate: false }
        : await this.#commitOne(target, tip, row, contents, signal);
      // An empty squash would record nothing, and some forges refuse one.
      if (step.kind === 'made' && squash && step.tree === tip.tree) {
        steps.push({ kind: 'contained', by: last, isEmpty: true });
        ready = [];
        continue;
      }
      steps.push(step);
      if (step.kind !== 'made') continue;
      contents.add(row.id, { head: row.head, squash });
      [tip, last] = [step, row.id];
    }
    return steps;
  }

  /** Whether the row could be merged onto the target, as far as that can be told without running a resolver. */
  async examine(target: Target, row: Row): Promise<Examined> {
    const contents = await this.#contentsOf(target, [row]);
    return examineMerge(this.#deps, await this.#taskFor(target, target.tip, row, contents));
  }

  /** A merge of the target into the row's head, with the tree that a candidate would have. */
  async update(target: Target, row: Row, signal: AbortSignal): Promise<Step> {
    const { tip, name: branch } = target;
    const contents = await this.#contentsOf(target, [row]);
    if (contents.holds(row.head)) return { kind: 'contained', by: null };
    const task = await this.#taskFor(target, tip, row, contents);
    const merged = await mergeTree(this.#deps, { ...task, base: tip.commit, byForge: null }, signal);
    if (merged.kind === 'conflict') return merged;
    const text = describeUpdate(
      { ...row, branch, work: contents.workOf(row.head) },
      this.#deps.config.commit,
    );
    const parents = [row.head, tip.commit];
    const commit = await this.#deps.repository.commit({
      ...text,
      head: row.head,
      tree: merged.tree,
      parents,
    });
    return { ...merged, kind: 'made', commit };
  }

  async #contentsOf({ tip }: Target, rows: readonly Row[]): Promise<Contents> {
    const heads = rows.map((row) => row.head);
    const unlanded = await this.#deps.landed.unlanded(tip.commit, heads);
    // This throws for a head that the mirror has lost, which would otherwise look as if it had landed.
    for (const head of heads) if (!unlanded.commits.has(head)) await this.#deps.repository.describe(head);
    return new Contents(unlanded);
  }

  /** The commits of the next rows, for as long as each is an ordinary clean merge. */
  #commitAhead({ name, tip }: Target, rows: readonly Row[], before: Contents): Promise<Made[]> {
    const contents = before.copy();
    const changes: Change[] = [];
    for (const row of rows.slice(0, CHANGES_AT_ONCE)) {
      if (contents.holds(row.head)) continue;
      const { onBase, ahead } = contents.squashedUnder(row.head);
      if (onBase.length + ahead.length > 0) break;
      const change = this.#changeFor(name, row, contents);
      changes.push(change);
      contents.add(row.id, change);
    }
    return this.#deps.repository.commitWhileClean(tip.commit, changes);
  }

  async #commitOne(
    target: Target,
    tip: Made,
    row: Row,
    contents: Contents,
    signal: AbortSignal,
  ): Promise<Step> {
    const task = await this.#taskFor(target, tip, row, contents);
    const merged = await mergeTree(this.#deps, { ...task, base: target.tip.commit }, signal);
    if (merged.kind === 'conflict') return merged;
    const { squash, ...change } = this.#changeFor(target.name, row, contents);
    const parents = squash ? [tip.commit] : [tip.commit, row.head];
    const commit = await this.#deps.repository.commit({ ...change, tree: merged.tree, parents });
    return { ...merged, kind: 'made', commit };
  }

  #changeFor(branch: string, row: Row, contents: Contents): Change {
    const { methods, config } = this.#deps;
    return methods[config.mergeMethod].changeFor({ ...row, branch, work: contents.workOf(row.head) });
  }

  async #taskFor({ landing }: Target, into: Made, row: Row, contents: Contents): Promise<MergeTask> {
    const task = { into: into.commit, incoming: await this.#incoming(row.head, contents) };
    if (landing === null) return { ...task, rules: [], byForge: { fixed: 'it is stacked on another PR' } };
    const byForge = landing.mode === 'per_pr' ? { fixed: whyNotUpdatable(row, landing) } : null;
    return { ...task, rules: this.#deps.config.resolve, byForge };
  }

  async #incoming(head: CommitSha, contents: Contents): Promise<Incoming> {
    const { onBase, ahead } = contents.squashedUnder(head);
    const commits = onBase.map(({ commit }) => commit);
    // A head that has merged the squashed commit since has the right merge base already.
    const merged = commits.length > 0 ? await this.#deps.repository.containedIn(head, commits) : null;
    const missed = onBase.filter(({ commit }) => !merged?.has(commit)).map((squash) => squash.head);
    return { head, squashed: [...new Set([...ahead.toReversed(), ...missed])] };
  }
}
