import * as z from 'zod';
import { type BranchRules, LANE_STATUS } from '../../domain/pulls.ts';
import { noSuchBranch } from '../shared/faults.ts';
import type { Client } from './client.ts';
import { forbiddenUnder } from './methods.ts';
import { isLeftToGitHub, obstacleToUpdating, readRulesetRules, readRulesets } from './rulesets.ts';

// Classic branch protection and rulesets may both apply, and each is read from its own place.

export interface Requirements
  extends Pick<
    BranchRules,
    'protected' | 'upToDate' | 'obstacle' | 'forbidden' | 'likelyObstacle' | 'signedCommits'
  > {
  /** `appId` is null where any source will do. */
  readonly checks: readonly { readonly name: string; readonly appId: number | null }[];
  readonly approvals: number;
  /** Some review is required whatever the count, such as a code owner's. */
  readonly namedReviewers: boolean;
  /** Null where that rests on a classic rule that the token cannot read. */
  readonly approvalsSurvivePush: boolean | null;
  readonly resolvedThreads: boolean;
  /** A ruleset requires whole workflows, whose jobs it does not name. */
  readonly workflows: boolean;
  /** A ruleset asks something of a PR that only GitHub's verdict shows, such as a code owner's review. */
  readonly leftToGitHub: boolean;
  /** "Restrict updates" is on, so GitHub calls every PR blocked. */
  readonly restricted: boolean;
}

export function requiresOthersChecks({ checks }: Requirements): boolean {
  return checks.some(({ name }) => name !== LANE_STATUS);
}

export function requiresLaneStatus({ checks }: Requirements): boolean {
  return checks.some(({ name }) => name === LANE_STATUS);
}

/** Whether a PR is called blocked even when its required checks have passed. */
export function mustReadChecks(rules: Requirements): boolean {
  return requiresOthersChecks(rules) && (rules.restricted || requiresLaneStatus(rules));
}

export const OWN_QUEUE = {
  reason: "The branch uses GitHub's own merge queue, so the lane leaves it alone.",
  remedy: 'Turn off "Require merge queue" for the branch, or point the lane at another branch.',
};

const ARCHIVED = { reason: 'The repository is archived.', remedy: 'Unarchive it under Settings > General.' };

const LOCKED = { reason: 'The branch is locked.', remedy: 'Turn off "Lock branch" in its protection rule.' };

const MAY_NOT_PUSH = {
  reason: "GitHub says that the lane's account cannot push to the branch, so it may refuse its merges too.",
  remedy:
    'If "Restrict who can push to matching branches" is on, add the account there. "Lock branch" must be off.',
};

const Branch = z.object({
  name: z.string(),
  protected: z.boolean(),
  protection: z.object({
    required_status_checks: z
      .object({
        enforcement_level: z.string().optional(),
        contexts: z.array(z.string()),
        checks: z.array(z.object({ context: z.string(), app_id: z.number().nullable() })).default([]),
      })
      .optional(),
  }),
});

const ChecksRule = z.object({
  strict_required_status_checks_policy: z.boolean(),
  required_status_checks: z.array(z.object({ context: z.string(), integration_id: z.number().nullish() })),
});

const PullRule = z.object({
  required_approving_review_count: z.number(),
  required_review_thread_resolution: z.boolean(),
  dismiss_stale_reviews_on_push: z.boolean().optional(),
  require_code_owner_review: z.boolean().optional(),
  require_last_push_approval: z.boolean().optional(),
  required_reviewers: z.array(z.unknown()).nullish(),
  allowed_merge_methods: z.array(z.string()).optional(),
});

function namesReviewers(rule: z.infer<typeof PullRule>): boolean {
  return Boolean(
    rule.require_code_owner_review || rule.require_last_push_approval || rule.required_reviewers?.length,
  );
}

const Classic = z
  .object({
    requiredApprovingReviewCount: z.number().nullable(),
    requiresConversationResolution: z.boolean(),
    requiresLinearHistory: z.boolean(),
    requiresCodeOwnerReviews: z.boolean(),
    signed: z.boolean(),
    dismissesStaleReviews: z.boolean().optional(),
    requireLastPushApproval: z.boolean().optional(),
    viewerCanPush: z.boolean().optional(),
    requiresStrictStatusChecks: z.boolean().optional(),
    isAdminEnforced: z.boolean().optional(),
    lockBranch: z.boolean().optional(),
  })
  .nullable();

function approvalsSurvivePush(
  classic: z.infer<typeof Classic>,
  pullRules: readonly z.infer<typeof PullRule>[],
): boolean | null {
  if (pullRules.some((rule) => rule.dismiss_stale_reviews_on_push || rule.require_last_push_approval))
    return false;
  if (classic === null) return true;
  if (classic.dismissesStaleReviews === undefined) return null;
  return !classic.dismissesStaleReviews && !classic.requireLastPushApproval;
}

const Settings = z.object({
  repository: z.object({
    isArchived: z.boolean(),
    viewerPermission: z.string().nullable(),
    mergeCommitAllowed: z.boolean(),
    squashMergeAllowed: z.boolean(),
    rebaseMergeAllowed: z.boolean(),
    mergeQueue: z.object({}).nullable(),
    ref: z.object({ refUpdateRule: Classic, branchProtectionRule: Classic }).nullable(),
  }),
});

// `refUpdateRule` is what anyone may see of a classic rule; `branchProtectionRule` needs an admin's rights.
const CLASSIC =
  'requiredApprovingReviewCount requiresCodeOwnerReviews requiresConversationResolution requiresLinearHistory';
const SETTINGS = `query Settings($owner: String!, $repo: String!, $branch: String!, $ref: String!) {
  repository(owner: $owner, name: $repo) {
    isArchived
    viewerPermission
    mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    mergeQueue(branch: $branch) { id }
    ref(qualifiedName: $ref) {
      refUpdateRule { ${CLASSIC} signed: requiresSignatures viewerCanPush }
      branchProtectionRule {
        ${CLASSIC} signed: requiresCommitSignatures requiresStrictStatusChecks isAdminEnforced lockBranch
        dismissesStaleReviews requireLastPushApproval
      }
    }
  }
}`;

/** Null if there is no such branch. */
export async function readRequirements(client: Client, branch: string): Promise<Requirements | null> {
  const { call, query, guard, owner, repo } = client;
  const { data } = await query(
    SETTINGS,
    { owner, repo, branch, ref: `refs/heads/${branch}` },
    ({ type, path }) =>
      type === 'FORBIDDEN' && ['branchProtectionRule', 'refUpdateRule'].includes(String(path[2])),
  );
  const { ref, ...settings } = guard.parse('a query for settings', Settings, data).repository;
  if (ref === null) return null;
  const classic = ref.branchProtectionRule ?? ref.refUpdateRule;
  const shown = (await call('GET /repos/{owner}/{repo}/branches/{branch}', { branch })).as(Branch);
  const rules = await readRulesetRules(client, branch);

  const has = (type: string): boolean => rules.some((rule) => rule.type === type);
  const parametersOf = <T>(type: string, schema: z.ZodType<T>): T[] =>
    rules.filter((rule) => rule.type === type).map((rule) => guard.parse(type, schema, rule.parameters));
  const checkRules = parametersOf('required_status_checks', ChecksRule);
  const pullRules = parametersOf('pull_request', PullRule);

  const listed = shown.protection.required_status_checks;
  const enforced = listed?.enforcement_level === 'off' ? undefined : listed;
  const classicChecks = (enforced?.contexts ?? []).map((name) => ({
    name,
    appId: enforced?.checks.find((check) => check.context === name)?.app_id,
  }));
  const rulesetChecks = checkRules
    .flatMap((rule) => rule.required_status_checks)
    .map((check) => ({ name: check.context, appId: check.integration_id }));
  // Being strict has no effect unless a check is required.
  const rulesetStrict = checkRules.some(
    (rule) => rule.strict_required_status_checks_policy && rule.required_status_checks.length > 0,
  );

  const signedCommits = classic?.signed === true || has('required_signatures');
  const forbidden = forbiddenUnder({
    inRepository: {
      merge: settings.mergeCommitAllowed,
      squash: settings.squashMergeAllowed,
      linear: settings.rebaseMergeAllowed,
    },
    inRulesets: pullRules.map((rule) => rule.allowed_merge_methods).filter((list) => list !== undefined),
    linearHistory: classic?.requiresLinearHistory === true || has('required_linear_history'),
    signedCommits,
  });
  const exempt = settings.viewerPermission === 'ADMIN' && classic?.isAdminEnforced === false;
  const obstacles = [
    (settings.mergeQueue !== null || has('merge_queue')) && OWN_QUEUE,
    settings.isArchived && ARCHIVED,
    classic?.lockBranch === true && LOCKED,
    has('update') && obstacleToUpdating(await readRulesets(client, rules), exempt),
  ];
  return {
    protected: shown.protected || rules.length > 0,
    checks: [...classicChecks, ...rulesetChecks].map(({ name, appId }) => ({
      name: guard.line(name),
      appId: appId && appId > 0 ? appId : null,
    })),
    approvals: Math.max(
      classic?.requiredApprovingReviewCount ?? 0,
      ...pullRules.map((rule) => rule.required_approving_review_count),
    ),
    namedReviewers: classic?.requiresCodeOwnerReviews === true || pullRules.some(namesReviewers),
    approvalsSurvivePush: approvalsSurvivePush(classic, pullRules),
    resolvedThreads:
      classic?.requiresConversationResolution === true ||
      pullRules.some((rule) => rule.required_review_thread_resolution),
    upToDate: rulesetStrict || (classicChecks.length > 0 && (classic?.requiresStrictStatusChecks ?? null)),
    workflows: has('workflows'),
    restricted: has('update'),
    leftToGitHub: rules.some(isLeftToGitHub) || pullRules.some(namesReviewers),
    signedCommits,
    forbidden,
    obstacle: obstacles.find((obstacle) => obstacle !== false) ?? null,
    likelyObstacle: ref.refUpdateRule?.viewerCanPush === false ? MAY_NOT_PUSH : undefined,
  };
}

export async function readRules(client: Client, branch: string): Promise<BranchRules> {
  const found = await readRequirements(client, branch);
  if (found === null) throw noSuchBranch('GitHub', branch);
  return {
    protected: found.protected,
    requiredChecks: [...new Set(found.checks.map((check) => check.name))],
    upToDate: found.upToDate,
    upToDateSetting: 'Require branches to be up to date before merging',
    forbidden: found.forbidden,
    obstacle: found.obstacle,
    likelyObstacle: found.likelyObstacle,
    signedCommits: found.signedCommits,
    mustReadChecks: mustReadChecks(found),
  };
}
