import { prsOf } from '../../domain/candidates.ts';
import type { Commit } from '../../domain/commits.ts';
import type { AuditView, GateView } from '../../domain/views.ts';
import type { Remote, Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { Gates, Hashed } from '../evidence/gates.ts';

export interface AuditDeps {
  readonly store: Pick<LaneStore, 'plans' | 'certificates'>;
  readonly gates: Gates;
  readonly remote: Pick<Remote, 'fetch'>;
  readonly repository: Pick<Repository, 'firstParents'>;
}

type Evidence = Pick<AuditView['commits'][number], 'status' | 'run_id' | 'prs' | 'gates'>;

/** Says what evidence the lane holds for each first-parent commit of the branch. */
export async function audit(
  deps: AuditDeps,
  branch: string,
  limit: number,
): Promise<Omit<AuditView, 'lane'>> {
  const { tip } = await deps.remote.fetch(branch, []);
  const history = await deps.repository.firstParents(tip.commit, { limit });
  const hashed = await deps.gates.hashAll(history);
  const commits = hashed.map((each) => ({
    commit: each.commit,
    tree: each.tree,
    subject: each.subject,
    ...evidenceFor(deps, each),
  }));
  return {
    branch,
    tip_certified: evidenceFor(deps, await deps.gates.hash(tip)).status === 'certified',
    commits,
  };
}

function evidenceFor({ store, gates }: AuditDeps, subject: Hashed<Commit>): Evidence {
  const { commit, tree } = subject;
  const plan = store.plans.behind(commit);
  const own = plan?.steps.filter((step) => step.treeAfter === tree).map((step) => step.pr) ?? [];
  const certificate = store.certificates.latest(tree) ?? gates.certificateOf(subject, own);
  const shown = (views: readonly GateView[] | undefined): Pick<Evidence, 'gates'> =>
    views ? { gates: [...views] } : {};
  if (certificate) {
    const prs = plan?.tree === tree ? prsOf(plan) : [...certificate.prs];
    return {
      status: 'certified',
      run_id: certificate.byHeadChecks ? null : certificate.runId,
      prs,
      ...shown(certificate.gates),
    };
  }
  return plan && own.length > 0
    ? { status: 'step', run_id: plan.runId ?? null, prs: own, ...shown(plan.gates) }
    : { status: 'outside', run_id: null, prs: [], ...shown(gates.viewOf(subject, [])) };
}
