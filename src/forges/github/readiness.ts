import type { Landing } from '../../domain/landing-mode.ts';
import { LANE_STATUS, type Readiness } from '../../domain/pulls.ts';
import {
  catchingUp,
  checksReadiness,
  gravest,
  READY,
  unmet,
  unmetInList,
} from '../shared/required-checks.ts';
import type { GitHubCheck } from './checks.ts';
import { type QueriedPull, THREADS_READ } from './pull-query.ts';
import { type Requirements, requiresLaneStatus, requiresOthersChecks } from './rules.ts';

// GitHub's own verdict is one word, in which "behind" hides "blocked" and the lane's status counts. So the
// rules that can be read are worked out here, and the verdict covers the rest.

type PullFacts = Omit<QueriedPull, 'checks'> & { readonly checks: readonly GitHubCheck[] };

const MERGEABLE = ['CLEAN', 'UNSTABLE', 'HAS_HOOKS'];

export function readinessOf(pull: PullFacts, rules: Requirements, landing?: Landing['mode']): Readiness {
  const unresolved = pull.reviewThreads.some((thread) => !thread.isResolved);
  const backed = [...MERGEABLE, 'UNKNOWN'].includes(pull.mergeStateStatus);
  const own = gravest([
    pull.isDraft || pull.mergeStateStatus === 'DRAFT' ? unmetInList('it is a draft') : READY,
    reviewReadiness(pull, rules),
    rules.resolvedThreads && unresolved ? unmet('a conversation is unresolved') : READY,
    pull.hidesChecks && requiresOthersChecks(rules)
      ? hiddenChecks(pull)
      : requiredChecks(pull, rules, backed),
  ]);
  if (pull.mergeable === 'CONFLICTING' || pull.mergeStateStatus === 'DIRTY') {
    const target = pull.baseRefName;
    // Under `per_pr` GitHub judges the PR again once the conflict is gone.
    const doubt = landing === 'per_pr' || own.kind !== 'ready' ? null : doubtWithoutVerdict(pull, rules);
    return {
      kind: 'conflict',
      reason: `GitHub finds a conflict with ${target}, as it can over a rename that git follows; merge ${target} into it with git, push, and queue it again`,
      otherwise: doubt ? unmet(`while it conflicts, GitHub does not show ${doubt}`) : own,
    };
  }
  if (own.kind !== 'ready') return own;
  const verdict = verdictOf(pull, rules);
  const landsUnjudged = landing === 'batch_pr' || landing === 'push';
  const doubt = verdict.kind === 'unknown' && landsUnjudged ? doubtWithoutVerdict(pull, rules) : null;
  return doubt ? catchingUp(`GitHub has yet to show ${doubt}`) : verdict;
}

/** What only GitHub's verdict could settle about a PR that meets every rule that is worked out here. */
function doubtWithoutVerdict(pull: PullFacts, rules: Requirements): string | null {
  if (rules.leftToGitHub) return 'whether it meets all of the rulesets';
  if (rules.resolvedThreads && pull.reviewThreads.length >= THREADS_READ)
    return 'whether every conversation is resolved';
  const fromUnknownApp = rules.checks.some(
    ({ name, appId }) =>
      name !== LANE_STATUS &&
      appId !== null &&
      pull.checks.some((check) => check.name === name && !check.run),
  );
  const unsure =
    fromUnknownApp ||
    (pull.hidesChecks && requiresOthersChecks(rules)) ||
    requiredChecks(pull, rules, false).kind !== 'ready';
  return unsure ? 'whether its required checks passed' : null;
}

function reviewReadiness(pull: PullFacts, { approvals }: Requirements): Readiness {
  const { reviewDecision } = pull;
  const reviews = pull.latestOpinionatedReviews.map((review) => review.state);
  if (reviewDecision === 'CHANGES_REQUESTED' || (approvals > 0 && reviews.includes('CHANGES_REQUESTED'))) {
    return unmetInList('a reviewer has requested changes');
  }
  const given = reviews.filter((state) => state === 'APPROVED').length;
  if (given < approvals) return unmetInList(`it has ${given} of ${approvals} required approvals`);
  return reviewDecision === null || reviewDecision === 'APPROVED'
    ? READY
    : unmetInList('a required review is missing');
}

/** GitHub's verdict stands in for required checks that the token cannot read. */
function hiddenChecks({ mergeStateStatus: verdict, baseRefName: target }: PullFacts): Readiness {
  const unseen = 'the token cannot read whether its required checks passed';
  if (verdict === 'BEHIND') {
    return unmet(
      `it is behind ${target}, and ${unseen}; merge ${target} into it and queue it again, or give the lane an App or a classic token`,
    );
  }
  if (verdict !== 'BLOCKED') return READY;
  return { kind: 'pending', reason: `GitHub blocks it, and ${unseen}; see the PR's page`, started: true };
}

/** `backed`: GitHub's verdict covers the checks too, or will once it is known. */
function requiredChecks(pull: PullFacts, rules: Requirements, backed: boolean): Readiness {
  // A newer run of the same name may be a fresh try, or another workflow's job. It replaces the older if it
  // is from the same workflow, or where GitHub's verdict will catch the difference.
  const replaced = ({ name, run, state }: GitHubCheck): boolean =>
    run !== null &&
    pull.checks.some(
      (other) =>
        other.name === name &&
        other.run?.appId === run.appId &&
        other.run.id > run.id &&
        (backed || state === 'aborted' || (run.workflow !== null && other.run.workflow === run.workflow)),
    );
  // A status does not show which App set it, so that part too is left to GitHub's verdict.
  const fromItsApp = ({ name, run }: GitHubCheck): boolean =>
    rules.checks.every(
      (rule) => rule.name !== name || rule.appId === null || !run || run.appId === rule.appId,
    );
  return checksReadiness(
    rules.checks.map((check) => check.name),
    pull.checks.filter((check) => fromItsApp(check) && !replaced(check)),
    (wanted, name) => name === wanted,
  );
}

function verdictOf(
  { mergeable, mergeStateStatus: verdict, checks }: PullFacts,
  rules: Requirements,
): Readiness {
  if (mergeable !== 'MERGEABLE' || verdict === 'UNKNOWN') {
    return { kind: 'unknown', reason: 'GitHub has not worked out whether it can merge' };
  }
  if (verdict === 'BEHIND' || MERGEABLE.includes(verdict)) return READY;
  if (verdict !== 'BLOCKED') return unmet(`GitHub gives it the unknown state ${verdict}`);
  const waitsForLane =
    requiresLaneStatus(rules) &&
    !checks.some(({ name, state }) => name === LANE_STATUS && state === 'passed');
  const running = checks.some(({ name, state }) => name !== LANE_STATUS && state === 'pending');
  // Where every PR is called blocked, the merge call applies the rules that remain.
  if (rules.restricted && rules.obstacle) return unmet(`${rules.obstacle.reason} ${rules.obstacle.remedy}`);
  if ((waitsForLane || rules.restricted) && !(running && rules.workflows)) return READY;
  if (running) return { kind: 'pending', reason: 'GitHub blocks it while checks are running', started: true };
  return unmet("GitHub blocks it by a rule that the PR's page shows");
}
