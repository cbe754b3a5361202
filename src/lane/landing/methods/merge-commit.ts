import type { CandidateStep } from '../../../domain/candidates.ts';
import { describeMerge } from '../../../domain/changes.ts';
import type { Commit } from '../../../domain/commits.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import type { LaneConfig } from '../../../domain/settings.ts';
import type { Repository } from '../../../ports/repository.ts';
import { LONGEST_WALK, type MergeMethod } from './method.ts';

interface Deps {
  readonly config: Pick<LaneConfig, 'commit'>;
  readonly repository: Pick<Repository, 'containedIn' | 'firstParents'>;
}

/** Each row lands as a merge commit, so its head becomes an ancestor of the branch. */
export function mergeCommits({ config, repository }: Deps): MergeMethod {
  async function firstWith({ head, carried }: CandidateStep, added: Commit[]): Promise<CommitSha | null> {
    const merge = carried ? undefined : added.find((commit) => commit.parents.slice(1).includes(head));
    if (merge) return merge.commit;
    for (const { commit } of added) {
      if ((await repository.containedIn(commit, [head])).size > 0) return commit;
    }
    return null;
  }

  return {
    changeFor: (row) => ({ head: row.head, squash: false, ...describeMerge(row, config.commit) }),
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
