import type { Candidate, CandidateStep } from '../../domain/candidates.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { PlanTable } from '../../ports/store.ts';

const MOST_STEPS = 20;

export interface RecentStep {
  readonly step: CandidateStep;
  /** The base of the candidate that it was part of. */
  readonly base: CommitSha;
}

/** The candidate's steps and then those of the landings below it, newest first, down to a commit from outside the lane. */
export function latestSteps(plans: Pick<PlanTable, 'behind'>, candidate: Candidate): RecentStep[] {
  const stepsOf = ({ steps, base }: Pick<Candidate, 'steps' | 'base'>): RecentStep[] =>
    steps.flatMap((step) => (step.carried ? [] : [{ step, base }]));
  const steps = stepsOf(candidate).toReversed();
  const most = steps.length + MOST_STEPS;
  for (let plan = plans.behind(candidate.base); plan && steps.length < most; plan = plans.behind(plan.base)) {
    const all = stepsOf(plan);
    // A plan may have landed only in part.
    const below = steps.at(-1)?.step.treeBefore ?? candidate.tree;
    const last = all.findIndex(({ step }) => step.treeAfter === below);
    if (last === -1) break;
    steps.push(...all.slice(0, last + 1).toReversed());
  }
  return steps.slice(0, most);
}
