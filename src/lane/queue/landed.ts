import { headsNamedIn } from '../../domain/commit-message.ts';
import { type Commit, forkPoints } from '../../domain/commits.ts';
import type { CommitSha } from '../../domain/ids.ts';
import { headsSquashedInto } from '../../domain/plans.ts';
import { assignRules } from '../../domain/resolution.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { type Squash, sharesCommits, squashedCommits, type Unlanded } from '../../domain/squashes.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';

const HAS_SQUASHED = 'has-squashed';

interface Deps {
  readonly config: Pick<LaneConfig, 'mergeMethod' | 'resolve'>;
  readonly store: Pick<LaneStore, 'notes' | 'plans'>;
  readonly repository: Pick<Repository, 'beyond' | 'containedIn' | 'firstParentsAfter' | 'merge'>;
}

interface Claim extends Squash {
  /** The commit, if nothing but its message says that it holds the head. */
  readonly unproven: Commit | null;
}

/** Says which heads the branch holds. Git knows that of a merged head, but a squashed one is no ancestor. */
export class Landed {
  readonly #deps: Deps;
  #hasSquashed: boolean;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#hasSquashed = deps.store.notes.get(HAS_SQUASHED) === true;
  }

  /** Heads that were never fetched are left out. */
  async among(tip: CommitSha, heads: readonly CommitSha[]): Promise<Set<CommitSha>> {
    const merged = await this.#deps.repository.containedIn(tip, heads);
    if (!this.#looksForSquashes() || heads.every((head) => merged.has(head))) return merged;
    const squashed = squashedCommits(await this.unlanded(tip, heads));
    return new Set(heads.filter((head) => merged.has(head) || squashed.has(head)));
  }

  async unlanded(tip: CommitSha, heads: readonly CommitSha[]): Promise<Unlanded> {
    const { repository } = this.#deps;
    const unmerged = await repository.beyond(tip, heads);
    const since = this.#looksForSquashes() ? await this.#commitsAfter(tip, forkPoints(unmerged)) : [];
    const claims = since.flatMap((commit) => this.#claimsOf(commit));
    if (claims.length === 0) return { commits: unmerged, squashes: [] };

    const commits = await repository.beyond(tip, [...heads, ...claims.map(({ head }) => head)]);
    const wanted = new Set(unmerged.keys());
    const squashes: Squash[] = [];
    for (const { commit, head, unproven } of claims) {
      if (!sharesCommits(head, wanted, commits)) continue;
      if (!unproven || (await this.#holdsChanges(unproven, head))) squashes.push({ commit, head });
    }
    return { commits, squashes };
  }

  /** Merged branches count too, since a batch PR of squashed commits may be merged by hand. */
  async #commitsAfter(tip: CommitSha, forks: readonly CommitSha[]): Promise<Commit[]> {
    const { repository } = this.#deps;
    const line = await repository.firstParentsAfter(tip, forks);
    const below = line.findLast(({ parents }) => parents.length > 1)?.parents[0];
    if (below === undefined) return line;
    const onLine = new Set(line.map(({ commit }) => commit));
    const all = await repository.beyond(below, [tip]);
    return [...line, ...[...all.values()].filter(({ commit }) => !onLine.has(commit))];
  }

  /** Looking costs git calls, so a lane that has only ever merged is spared it. */
  #looksForSquashes(): boolean {
    if (!this.#hasSquashed && this.#deps.config.mergeMethod === 'squash') {
      this.#deps.store.notes.set(HAS_SQUASHED, true);
      this.#hasSquashed = true;
    }
    return this.#hasSquashed;
  }

  #claimsOf(commit: Commit): Claim[] {
    const named = headsNamedIn(commit.message);
    if (named.some((head) => commit.parents.includes(head))) return [];
    const plan = this.#deps.store.plans.behind(commit.commit);
    const heads = new Set([...named, ...(plan ? headsSquashedInto(plan, commit.tree) : [])]);
    return [...heads].map((head) => ({ commit: commit.commit, head, unproven: plan ? null : commit }));
  }

  /** A trailer can be typed by hand, and travels with a cherry-pick. It counts if merging its head would add nothing. */
  async #holdsChanges({ commit, tree }: Commit, head: CommitSha): Promise<boolean> {
    const merge = await this.#deps.repository.merge(commit, { head, squashed: [] });
    if (merge.kind === 'clean') return merge.tree === tree;
    const { resolutions, forPerson } = assignRules(this.#deps.config.resolve, merge.conflicts);
    return resolutions.length > 0 && forPerson.length === 0;
  }
}
