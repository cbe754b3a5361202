import * as z from 'zod';
import type { Readiness } from '../../domain/pulls.ts';
import { catchingUp, gravest, READY, unmet, unmetInList } from '../shared/required-checks.ts';
import { alwaysApplies, expiresWithTarget, isConditionalStatus, isLaneStatus, Policy } from './policies.ts';

const APPROVED_WITH_SUGGESTIONS = 5;

export const Evaluation = z.object({
  evaluationId: z.string(),
  status: z.string(),
  configuration: Policy,
  context: z
    .object({
      buildId: z.int().nullish(),
      isExpired: z.boolean().nullish(),
      lastMergeSourceCommitId: z.string().nullish(),
      latestStatusId: z.int().nullish(),
    })
    .nullish(),
});
export type Evaluation = z.infer<typeof Evaluation>;

export interface MergeFacts {
  /** The head that Azure DevOps last tried to merge; all else here is about that one. */
  readonly judgedHead: string | null;
  /** Null if the branch is gone. */
  readonly branchTip: string | null;
  readonly draft: boolean;
  readonly mergeStatus: string;
  readonly reviewers: readonly { readonly vote: number; readonly isRequired?: boolean | undefined }[];
  /** The target's required policies. */
  readonly policies: readonly Policy[];
  readonly evaluations: readonly Evaluation[];
  /** Of the builds that `expiredByTarget` picks, whether each had passed. One that cannot be read is left out. */
  readonly buildsPassed: ReadonlyMap<number, boolean>;
  /** The ids of the evaluations whose expired builds have been queued again. */
  readonly requeued: readonly string[];
}

/** A required build that no longer counts, only because the target moved. */
export function expiredByTarget({ configuration, context }: Evaluation): boolean {
  return configuration.blocking && expiresWithTarget(configuration) && context?.isExpired === true;
}

/** The ids of the evaluations to queue again. There are none while the PR could not merge even with new builds. */
export function worthRequeueing(facts: MergeFacts): string[] {
  const requeued = facts.evaluations
    .filter(
      ({ configuration: policy }) =>
        counts(policy) && policy.kind === 'build' && !policy.settings.manualQueueOnly,
    )
    .filter(({ status, context }) => context?.isExpired && (status === 'approved' || status === 'queued'))
    // One that passed is only behind, and one that failed would run again at each move of the target.
    .filter(({ context }) => !facts.buildsPassed.has(context?.buildId ?? 0))
    .map(({ evaluationId }) => evaluationId);
  return readinessOf({ ...facts, requeued }).kind === 'pending' ? requeued : [];
}

export function readinessOf(facts: MergeFacts): Readiness {
  if (facts.branchTip === null) return unmet('its source branch is gone, or cannot be read');
  if (facts.draft) return unmetInList('it is a draft');
  const awaited = facts.reviewers.some((one) => one.isRequired && one.vote < APPROVED_WITH_SUGGESTIONS);
  const reviews = awaited ? unmetInList('a required reviewer has not approved') : READY;
  if (facts.branchTip !== facts.judgedHead) return gravest([reviews, notCaughtUp(facts)]);

  const conflicts = facts.mergeStatus === 'conflicts';
  const evaluated = new Set(facts.evaluations.map(({ configuration }) => configuration.id));
  // Without a trial merge, a policy with a path filter may not have been looked at.
  const mayApply = (policy: Policy): boolean =>
    alwaysApplies(policy) || (conflicts && policy.kind !== 'other' && !isConditionalStatus(policy));
  const others = gravest([
    reviews,
    ...facts.evaluations.filter((one) => counts(one.configuration)).map((one) => verdictOf(one, facts)),
    // Evaluations are made a moment after the PR or the policy, and their absence must not read as consent.
    ...facts.policies
      .filter((policy) => counts(policy) && mayApply(policy) && !evaluated.has(policy.id))
      .map((policy) => waitingFor(policy, false)),
  ]);
  if (conflicts)
    return { kind: 'conflict', reason: 'it conflicts with its target branch', otherwise: others };
  return gravest([mergeability(facts.mergeStatus), others]);
}

/** The evaluations are about an earlier head, so they do not show that this one meets any policy. */
function notCaughtUp({ policies, evaluations }: MergeFacts): Readiness {
  const reason = 'Azure DevOps has not caught up with the last push';
  const bound =
    policies.some((policy) => counts(policy) && policy.kind !== 'other') ||
    evaluations.some(({ configuration }) => counts(configuration));
  return bound ? catchingUp(reason) : { kind: 'unknown', reason };
}

// The evaluation of merge types follows the options last saved on the PR, not those that the lane sends.
function counts(policy: Policy): boolean {
  return policy.blocking && policy.kind !== 'merge-types' && !isLaneStatus(policy);
}

function mergeability(status: string): Readiness {
  if (status === 'succeeded') return READY;
  if (status === 'queued' || status === 'notSet') {
    return { kind: 'unknown', reason: 'Azure DevOps is checking whether it can merge' };
  }
  return unmet(`its trial merge ended as "${status}"`);
}

function verdictOf(evaluation: Evaluation, facts: MergeFacts): Readiness {
  const { status, configuration: policy, context } = evaluation;
  const named = `the policy "${policy.title}"`;
  if (status === 'notApplicable') return READY;
  if (policy.kind !== 'build' && policy.kind !== 'status') {
    if (status === 'approved') return READY;
    if (policy.aboutVotes && status !== 'broken') return unmetInList(`${named} is not met`);
    // Policies on people stay queued until someone acts.
    return policy.kind === 'other' && status === 'running'
      ? waitingFor(policy, true)
      : unmet(`${named} is not met`);
  }
  const ofAnotherHead = (context?.lastMergeSourceCommitId ?? facts.judgedHead) !== facts.judgedHead;
  if (status === 'running' || facts.requeued.includes(evaluation.evaluationId))
    return waitingFor(policy, true);
  if (ofAnotherHead) return notStarted(policy);
  if (status !== 'approved' && status !== 'queued') return unmet(`${named} is ${status}`);
  if (context?.isExpired) {
    const onlyBehind = expiredByTarget(evaluation) && facts.buildsPassed.get(context.buildId ?? 0);
    return onlyBehind ? READY : unmet(`the build for ${named} has expired, and must be queued again`);
  }
  if (status === 'approved') return READY;
  return context?.buildId || context?.latestStatusId ? waitingFor(policy, true) : notStarted(policy);
}

function notStarted(policy: Policy): Readiness {
  if (!policy.settings.manualQueueOnly) return waitingFor(policy, false);
  return unmet(`the build for the policy "${policy.title}" must be queued by hand`);
}

function waitingFor(policy: Policy, started: boolean): Readiness {
  const reason = `the policy "${policy.title}" ${started ? 'is running' : 'has not reported'}`;
  return { kind: 'pending', reason, started };
}
