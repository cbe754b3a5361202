import * as z from 'zod';
import type { BranchRules } from '../../domain/pulls.ts';
import { encodePath } from '../shared/address.ts';
import { noSuchBranch } from '../shared/faults.ts';
import { type Client, listOf } from './client.ts';
import { forbiddenIn } from './methods.ts';

const Branch = z.object({
  protected: z.boolean(),
  required_approvals: z.number(),
  enable_status_check: z.boolean(),
  status_check_contexts: listOf(z.string()),
  user_can_merge: z.boolean(),
  /** Empty unless the account is the repository's admin. */
  effective_branch_protection_name: z.string(),
});

const AdminView = z.object({
  block_on_outdated_branch: z.boolean(),
  block_on_rejected_reviews: z.boolean(),
  block_on_official_review_requests: z.boolean(),
  dismiss_stale_approvals: z.boolean().default(false),
  ignore_stale_approvals: z.boolean().default(false),
  require_signed_commits: z.boolean().default(false),
});

export interface Protection {
  readonly protected: boolean;
  readonly approvals: number;
  readonly checks: readonly string[];
  readonly laneMayMerge: boolean;
  /** The settings that Gitea shows only to admins. */
  readonly detail: z.infer<typeof AdminView> | null;
}

export const LANE_MAY_NOT_MERGE = {
  reason: "The lane's account may not merge into this branch.",
  remedy: "Give it write access, and add it to the branch's merge allowlist if there is one.",
};

// Gitea asks whether it would sign before any merge, even a fast-forward to commits that are signed already.
export const CANNOT_SIGN = {
  reason: "The branch requires signed commits, and Gitea will not sign the lane's merges.",
  remedy:
    'Set SIGNING_KEY and MERGES under [repository.signing] in app.ini, or turn off "Require Signed Commits".',
};

/** Null if there is no such branch. */
export async function readProtection({ call }: Client, name: string): Promise<Protection | null> {
  const answer = await call('GET', `/branches/${encodePath(name)}`);
  if (answer.status === 404) return null;
  const branch = answer.as(Branch);
  const rule = branch.effective_branch_protection_name;
  const detail = rule ? await call('GET', `/branch_protections/${encodeURIComponent(rule)}`) : null;
  // With status checks on and none named, Gitea wants at least one, and all of them to pass.
  const named = branch.status_check_contexts.length > 0 ? branch.status_check_contexts : ['*'];
  return {
    protected: branch.protected,
    approvals: branch.required_approvals,
    checks: branch.enable_status_check ? named : [],
    laneMayMerge: branch.user_can_merge,
    detail: detail?.ok ? detail.as(AdminView) : null,
  };
}

export async function readRules(client: Client, branch: string): Promise<BranchRules> {
  const repo = await client.repo();
  const protection = await readProtection(client, branch);
  if (protection === null) throw noSuchBranch('Gitea', branch);
  let obstacle: BranchRules['obstacle'] = null;
  if (repo.archived || !repo.has_pull_requests) {
    obstacle = {
      reason: 'The repository is archived, or has pull requests turned off.',
      remedy: 'Change that under Settings > Repository.',
    };
  } else if (!protection.laneMayMerge) obstacle = LANE_MAY_NOT_MERGE;
  else if (protection.detail?.require_signed_commits && !(await hasSigningKey(client)))
    obstacle = CANNOT_SIGN;
  return {
    protected: protection.protected,
    requiredChecks: protection.checks,
    upToDate: protection.protected ? (protection.detail?.block_on_outdated_branch ?? null) : false,
    upToDateSetting: 'Block merge if pull request is outdated',
    forbidden: forbiddenIn(repo),
    signedCommits: protection.detail?.require_signed_commits,
    obstacle,
  };
}

async function hasSigningKey({ call }: Client): Promise<boolean> {
  for (const path of ['/signing-key.gpg', '/signing-key.pub']) {
    const answer = await call('GET', path);
    answer.expect(404);
    if (answer.ok && answer.body !== '') return true;
  }
  return false;
}
