import type { Candidate } from '../../domain/candidates.ts';
import { testFileTextOf } from '../../domain/fails-with.ts';
import { pathsNamedIn } from '../../domain/hints.ts';
import type { PrId, RowId } from '../../domain/ids.ts';
import { type Failure, namedTests } from '../../domain/verdicts.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import { latestSteps } from './latest-steps.ts';
import type { Learning } from './learning.ts';

export interface OriginsDeps {
  readonly store: Pick<LaneStore, 'plans'>;
  readonly repository: Pick<Repository, 'changedPaths'>;
}

/**
 * For each failing test that has never flaked: the last PR to change its file, if that was in this run or just before.
 * `touched` has the paths of the candidate's own rows, which are read already.
 */
export async function findOrigins(
  { store, repository }: OriginsDeps,
  learning: Pick<Learning, 'ofTest'>,
  candidate: Candidate,
  failure: Failure,
  touched: ReadonlyMap<RowId, readonly string[]>,
): Promise<[test: string, pr: PrId][]> {
  const fresh = namedTests(failure).filter((test) => !learning.ofTest(test).hasFlaked);
  const steps = fresh.length > 0 ? latestSteps(store.plans, candidate) : [];
  const oldest = steps.at(-1);
  if (!oldest) return [];
  const isIn = (paths: ReadonlySet<string>, test: string): boolean =>
    pathsNamedIn(testFileTextOf(test, failure), paths).length > 0;
  // One look at all the steps together spares most reds a look at each.
  const changed = new Set(await repository.changedPaths(oldest.base, candidate.commit));
  const open = new Set(fresh.filter((test) => isIn(changed, test)));
  const origins: [string, PrId][] = [];
  for (const { step, base } of steps) {
    if (open.size === 0) break;
    const paths = new Set(touched.get(step.row) ?? (await repository.changedPaths(base, step.head)));
    for (const test of open) if (isIn(paths, test) && open.delete(test)) origins.push([test, step.pr]);
  }
  return origins;
}
