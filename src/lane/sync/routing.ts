import { hasLabel } from '../../domain/assessment.ts';
import type { PullSummary } from '../../domain/pulls.ts';
import { isFinal } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { rootsUnder } from '../../domain/stacks.ts';
import type { Rules } from '../../ports/forge.ts';
import type { RowReader } from '../../ports/store.ts';

export interface RoutingDeps {
  readonly config: Pick<LaneConfig, 'label'>;
  readonly rules: Pick<Rules, 'read'>;
  readonly rows: RowReader;
  /** The branches of this repository that the daemon's other lanes serve. */
  readonly otherLanesBranches: () => readonly string[];
}

/** Whether a PR would land on this branch. Another lane may serve another branch, and its PRs are not this one's to answer. */
export async function isBoundFor(
  { config: { label }, rows, rules, otherLanesBranches }: RoutingDeps,
  branch: string,
  pull: PullSummary,
  open: readonly PullSummary[],
): Promise<boolean> {
  if (pull.target === branch) return true;
  const taken = otherLanesBranches();
  const parents = open.filter((other) => other.branch === null || !taken.includes(other.branch));
  for (const root of rootsUnder(pull, parents, branch)) {
    const row = rows.latest(root.pr);
    if ((label !== null && hasLabel(root, label)) || (row && !isFinal(row))) return true;
    // A PR from a release branch into this one does not make the PRs to that branch a stack.
    if (root.branch !== null && !(await rules.read(root.branch)).protected) return true;
  }
  return false;
}
