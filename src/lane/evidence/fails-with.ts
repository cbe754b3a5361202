import type { Candidate, CandidateStep } from '../../domain/candidates.ts';
import { liesIn, passedWithout, tracesOf } from '../../domain/fails-with.ts';
import type { PrId } from '../../domain/ids.ts';
import type { Run } from '../../domain/runs.ts';
import type { Failure } from '../../domain/verdicts.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';

const MOST_STEPS = 20;

export interface FailsWithDeps {
  readonly store: Pick<LaneStore, 'runs' | 'plans'>;
  readonly repository: Pick<Repository, 'addedPaths'>;
}

/** The candidate's steps and then those of the landings below it, newest first, down to a commit from outside the lane. */
function latestSteps({ plans }: FailsWithDeps['store'], candidate: Candidate): CandidateStep[] {
  const steps = candidate.steps.filter((step) => !step.carried).toReversed();
  for (
    let plan = plans.behind(candidate.base);
    plan && steps.length < MOST_STEPS;
    plan = plans.behind(plan.base)
  ) {
    const all = plan.steps.filter((step) => !step.carried);
    // A plan may have landed only in part.
    const last = all.findIndex((step) => step.treeAfter === steps.at(-1)?.treeBefore);
    if (last === -1) break;
    steps.push(...all.slice(0, last + 1).toReversed());
  }
  return steps.slice(0, MOST_STEPS);
}

/** The PR that a red run's last row breaks with, where the evidence in hand shows one. It starts no run. */
export async function findFailsWith(
  { store, repository }: FailsWithDeps,
  { candidate, digest }: Run,
  failure: Failure,
): Promise<PrId | undefined> {
  const [own, ...earlier] = latestSteps(store, candidate);
  const [previous] = earlier;
  if (!own || !previous || own !== candidate.steps.at(-1)) return undefined;
  const runs = store.runs.idsWith(own.row).flatMap((id) => store.runs.get(id) ?? []);
  const onSameGate = runs.filter((run) => run.digest === digest);
  if (passedWithout(previous, own, onSameGate)) return previous.pr;

  // The row's own head cannot fail in a file that it does not have.
  const unseen = new Set(await repository.addedPaths(own.head, candidate.tree));
  const traces = tracesOf(failure);
  if (!liesIn(unseen, traces)) return undefined;
  const owners: PrId[] = [];
  for (const step of earlier) {
    const added = await repository.addedPaths(step.treeBefore, step.treeAfter);
    if (liesIn(new Set(added.filter((path) => unseen.has(path))), traces)) owners.push(step.pr);
  }
  return owners.length === 1 ? owners[0] : undefined;
}
