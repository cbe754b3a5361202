import type { Readiness } from '../../domain/pulls.ts';
import { catchingUp, gravest, READY, unmet, unmetInList } from '../shared/required-checks.ts';

// `detailed_merge_status` names only the first rule that fails, and GitLab looks at the pipeline last. So
// `conflict`, `need_rebase` and the states in which it is still working, say nothing of some others.

const WORKING = ['checking', 'unchecked', 'preparing', 'approvals_syncing'];
const PIPELINE = ['ci_must_pass', 'ci_still_running'];
const SHOWN_IN_LIST = ['draft_status', 'not_approved', 'requested_changes'];
const UNDER_WAY = [
  'created',
  'waiting_for_resource',
  'waiting_for_callback',
  'preparing',
  'pending',
  'running',
  'scheduled',
];

const DRAFT = 'it is a draft';
const UNAPPROVED = 'it lacks required approvals';
const UNRESOLVED = 'it has unresolved threads';
const UNMET = new Map([
  ['draft_status', DRAFT],
  ['not_approved', UNAPPROVED],
  ['discussions_not_resolved', UNRESOLVED],
  ['requested_changes', 'a reviewer has requested changes'],
  ['not_open', 'it is not open'],
  ['commits_status', 'its source branch is missing or has no commits'],
  ['merge_request_blocked', 'another merge request must merge first'],
  ['merge_time', 'it may not merge before the time set on it'],
  ['status_checks_must_pass', 'an external status check has not passed'],
  ['security_policy_violations', 'it violates a security policy'],
  ['jira_association_missing', 'it names no Jira issue'],
  ['locked_paths', 'it changes paths that someone else has locked'],
  ['locked_lfs_files', 'it changes LFS files that someone else has locked'],
  ['title_regex', 'its title does not match the required pattern'],
]);

export interface MergeFacts {
  /** `detailed_merge_status`. */
  readonly status: string;
  /** GitLab itself will merge it, and so apply the rules that cannot be read here. */
  readonly judgedAtMerge: boolean;
  readonly draft: boolean;
  readonly threadsResolved: boolean;
  readonly approvalsLeft: number;
  /** The status of the current head's pipeline; null if it has none. */
  readonly pipeline: string | null;
  readonly pipelineRequired: boolean;
  readonly skippedPipelinePasses: boolean;
}

export function hidesOtherRules(status: string): boolean {
  return status === 'conflict' || status === 'need_rebase' || WORKING.includes(status);
}

export function dependsOnPipeline(status: string): boolean {
  return hidesOtherRules(status) || PIPELINE.includes(status);
}

export function readinessOf(facts: MergeFacts): Readiness {
  const { status } = facts;
  if (facts.draft) return unmetInList(DRAFT);
  if (status === 'mergeable') return READY;
  if (PIPELINE.includes(status)) {
    const seen = pipelineReadiness(facts);
    // GitLab also waits for a pipeline that it is still creating.
    const reason = 'GitLab is waiting for a pipeline';
    return seen.kind === 'ready' ? { kind: 'pending', reason, started: true } : seen;
  }
  if (!hidesOtherRules(status)) {
    const reason = UNMET.get(status) ?? `GitLab gives its status as "${status}"`;
    return SHOWN_IN_LIST.includes(status) ? unmetInList(reason) : unmet(reason);
  }
  const others = gravest([
    facts.approvalsLeft > 0 ? unmet(UNAPPROVED) : READY,
    facts.threadsResolved ? READY : unmet(UNRESOLVED),
    facts.pipelineRequired ? pipelineReadiness(facts) : READY,
  ]);
  if (status === 'conflict')
    return { kind: 'conflict', reason: 'it conflicts with its target branch', otherwise: others };
  if (status === 'need_rebase' || others.kind !== 'ready') return others;
  // While it works, GitLab also hides the rules that it checks before a conflict, such as requested changes.
  const reason = 'GitLab is checking whether it can merge';
  return facts.judgedAtMerge ? { kind: 'unknown', reason } : catchingUp(reason);
}

function pipelineReadiness({ pipeline, skippedPipelinePasses }: MergeFacts): Readiness {
  if (pipeline === null) return { kind: 'pending', reason: 'its head has no pipeline yet', started: false };
  if (pipeline === 'success' || (pipeline === 'skipped' && skippedPipelinePasses)) return READY;
  if (UNDER_WAY.includes(pipeline))
    return { kind: 'pending', reason: 'its pipeline is running', started: true };
  return unmet(`its pipeline must succeed, and has the status "${pipeline}"`);
}
