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

/** A confirmed write is among the first commits after the tip that it was sent to. */
const MERGES_TRIED = 20;

interface Deps {
  readonly config: Pick<LaneConfig, 'commit'>;
  readonly repository: Pick<Repository, 'describe' | 'firstParents' | 'merge'>;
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

  /** The base moved just before the write, and the forge also changed the message. Only the content is left to go by. */
  async function squashOf({ head }: CandidateStep, added: readonly Commit[]): Promise<Commit | undefined> {
    for (const commit of added.slice(-MERGES_TRIED).toReversed()) {
      const [parent] = commit.parents;
      const merged = parent && (await repository.merge(parent, { head, squashed: [] }));
      if (merged?.kind === 'clean' && merged.tree === commit.tree) return commit;
    }
    return undefined;
  }

  return {
    changeFor: (row) => ({
      head: row.head,
      squash: true,
      ...describeSquash(row, config.commit, stackedOn(row)),
    }),
    async recognise(steps, { from, tip, confirmed }) {
      const added = await repository.firstParents(tip, { limit: LONGEST_WALK, since: from });
      const commits = new Map<CommitSha, CommitSha>();
      for (const step of steps) {
        const carrier = steps.find(({ row }) => row === step.carriedBy);
        const own = async (): Promise<Commit | undefined> =>
          (await commitOf(step, added)) ??
          (confirmed && step === steps[0] ? squashOf(step, added) : undefined);
        const commit = carrier ? commits.get(carrier.head) : (await own())?.commit;
        if (commit) commits.set(step.head, commit);
      }
      return commits;
    },
  };
}
