import { prsOf } from '../../domain/candidates.ts';
import type { Commit } from '../../domain/commits.ts';
import type { AuditView } from '../../domain/views.ts';
import type { Remote, Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';

export interface AuditDeps {
  readonly store: Pick<LaneStore, 'plans' | 'certificates'>;
  readonly remote: Pick<Remote, 'fetch'>;
  readonly repository: Pick<Repository, 'firstParents'>;
}

/** Says what evidence the lane holds for each first-parent commit of the branch. */
export async function audit(
  deps: AuditDeps,
  branch: string,
  limit: number,
): Promise<Omit<AuditView, 'lane'>> {
  const { tip } = await deps.remote.fetch(branch, []);
  const commits = (await deps.repository.firstParents(tip.commit, { limit })).map((commit) => ({
    commit: commit.commit,
    tree: commit.tree,
    subject: commit.subject,
    ...evidenceFor(deps.store, commit),
  }));
  return { branch, tip_certified: deps.store.certificates.latest(tip.tree) !== null, commits };
}

function evidenceFor(
  store: AuditDeps['store'],
  { commit, tree }: Commit,
): Pick<AuditView['commits'][number], 'status' | 'run_id' | 'prs'> {
  const plan = store.plans.behind(commit);
  const certificate = store.certificates.latest(tree);
  if (certificate) {
    const prs = plan?.tree === tree ? prsOf(plan) : [...certificate.prs];
    return { status: 'certified', run_id: certificate.runId, prs };
  }
  const steps = plan?.steps.filter((step) => step.treeAfter === tree) ?? [];
  return plan && steps.length > 0
    ? { status: 'step', run_id: plan.runId, prs: steps.map((step) => step.pr) }
    : { status: 'outside', run_id: null, prs: [] };
}
