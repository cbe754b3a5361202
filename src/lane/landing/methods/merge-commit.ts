import assert from 'node:assert/strict';
import type { CandidateStep } from '../../../domain/candidates.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import type { Merges } from '../../../ports/forge.ts';
import type { Commit, Repository } from '../../../ports/repository.ts';
import type { MergeMethod } from './method.ts';

const LONGEST_WALK = 10_000;

/** Each row lands as a merge commit, so its head becomes an ancestor of the branch. */
export function mergeCommits(
  repository: Pick<Repository, 'assemble' | 'containedIn' | 'firstParents'>,
  merges: Merges | null,
): MergeMethod {
  async function firstWith({ head, carried }: CandidateStep, added: Commit[]): Promise<CommitSha | null> {
    const merge = carried ? undefined : added.find((commit) => commit.parents.slice(1).includes(head));
    if (merge) return merge.commit;
    for (const { commit } of added) {
      if ((await repository.containedIn(commit, [head])).size > 0) return commit;
    }
    return null;
  }

  return {
    build: (base, pins) => repository.assemble(base, pins),
    send(pr, head) {
      assert(merges, 'only a forge has merge calls');
      return merges.merge(pr, head, { method: 'merge', message: null });
    },
    async recognise(steps, { from, tip }) {
      const heads = steps.map((step) => step.head);
      const onBranch = await repository.containedIn(tip, heads);
      const commits = new Map<CommitSha, CommitSha>();
      if (onBranch.size === 0) return commits;
      const added = (await repository.firstParents(tip, { limit: LONGEST_WALK, since: from })).toReversed();
      for (const step of steps) {
        if (onBranch.has(step.head)) commits.set(step.head, (await firstWith(step, added)) ?? tip);
      }
      return commits;
    },
  };
}
