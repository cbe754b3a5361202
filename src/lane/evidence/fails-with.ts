import { liesIn, passedWithout, tracesOf } from '../../domain/fails-with.ts';
import type { PrId } from '../../domain/ids.ts';
import type { Run } from '../../domain/runs.ts';
import type { Failure } from '../../domain/verdicts.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import { latestSteps } from './latest-steps.ts';

export interface FailsWithDeps {
  readonly store: Pick<LaneStore, 'runs' | 'plans'>;
  readonly repository: Pick<Repository, 'addedPaths'>;
}

/** The PR that a red run's last row breaks with, where the evidence in hand shows one. It starts no run. */
export async function findFailsWith(
  { store, repository }: FailsWithDeps,
  { candidate, digest }: Run,
  failure: Failure,
): Promise<PrId | undefined> {
  const [own, ...earlier] = latestSteps(store.plans, candidate).map(({ step }) => step);
  const [previous] = earlier;
  if (!own || !previous || own !== candidate.steps.at(-1)) return undefined;
  const runs = store.runs.idsWith(own.row).flatMap((id) => store.runs.get(id) ?? []);
  const onSameGate = runs.filter((run) => run.digest === digest && !run.probe);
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
