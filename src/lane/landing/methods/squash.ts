import type { CandidateStep } from '../../../domain/candidates.ts';
import { describeSquash } from '../../../domain/changes.ts';
import { headsNamedIn } from '../../../domain/commit-message.ts';
import type { Commit } from '../../../domain/commits.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import type { Row } from '../../../domain/rows.ts';
import type { LaneConfig } from '../../../domain/settings.ts';
import type { Repository } from '../../../ports/repository.ts';
import type { RowReader } from '../../../ports/store.ts';
import { LONGEST_WALK, type MergeMethod } from './method.ts';

interface Deps {
  readonly config: Pick<LaneConfig, 'commit'>;
  readonly repository: Pick<Repository, 'describe' | 'firstParents'>;
  readonly rows: Pick<RowReader, 'get'>;
}

/** Each row lands as one commit by its author. Only that commit's trailer, or the plan, ties it to the head. */
export function squashCommits({ config, repository, rows }: Deps): MergeMethod {
  function stackedOn({ carries }: Row): CommitSha[] {
    return carries.map((id) => rows.get(id)).flatMap((child) => [child.head, ...stackedOn(child)]);
  }

  async function commitOf(step: CandidateStep, added: readonly Commit[]): Promise<Commit | undefined> {
    const named = added.findLast(({ message }) => headsNamedIn(message).includes(step.head));
    if (named) return named;
    // A forge may have put a message of its own in place of the lane's.
    for (const commit of added.filter(({ tree }) => tree === step.treeAfter)) {
      const [parent] = commit.parents;
      if (parent && (await repository.describe(parent)).tree === step.treeBefore) return commit;
    }
    return undefined;
  }

  return {
    changeFor: (row) => ({
      head: row.head,
      squash: true,
      ...describeSquash(row, config.commit, stackedOn(row)),
    }),
    async recognise(steps, { from, tip }) {
      const added = await repository.firstParents(tip, { limit: LONGEST_WALK, since: from });
      const commits = new Map<CommitSha, CommitSha>();
      for (const step of steps) {
        const carrier = steps.find(({ row }) => row === step.carriedBy);
        const commit = carrier ? commits.get(carrier.head) : (await commitOf(step, added))?.commit;
        if (commit) commits.set(step.head, commit);
      }
      return commits;
    },
  };
}
