import { type Mode, runLane } from './lane.ts';
import { average, type Measures, measure } from './measures.ts';
import { BASELINES } from './models/baselines.ts';
import { runModel } from './models/floor.ts';
import { type Monorepo, runMonorepo } from './monorepo.ts';
import { scenario } from './scenario.ts';
import type { Workload } from './workloads.ts';

/** One piece of work for a core. It gives the measures of the lane, or of each setting of a baseline. */
export type Job =
  | { readonly repo: Monorepo; readonly seed: number; readonly gates: 'named' | 'one' }
  | ({ readonly workload: Workload } & (
      | { readonly seed: number; readonly mode: Mode; readonly timeout: 'auto' | 'fixed' }
      | { readonly seeds: readonly number[]; readonly baseline: string }
    ));

export async function play(job: Job): Promise<Measures[]> {
  if ('repo' in job) return [measure(await runMonorepo(job.repo, job.seed, job.gates))];
  const { workload } = job;
  if ('mode' in job) return [measure(await runLane(scenario(workload, job.seed), job))];
  const { settings } = BASELINES.find(({ name }) => name === job.baseline)!;
  return settings.map(({ model }) =>
    average(job.seeds.map((seed) => measure(runModel(model, scenario(workload, seed))))),
  );
}
