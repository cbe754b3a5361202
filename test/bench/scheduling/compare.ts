import type { Job } from './jobs.ts';
import type { Mode } from './lane.ts';
import { average, type Measures } from './measures.ts';
import { BASELINES, type Baseline } from './models/baselines.ts';
import type { Workload } from './workloads.ts';

export interface Result extends Measures {
  readonly name: string;
  readonly kind: Baseline['kind'];
  readonly setting: string;
}

export interface Comparison {
  readonly workload: Workload;
  readonly adaptive: ReadonlyMap<Mode, Measures>;
  readonly baselines: readonly Result[];
  /** The shortest wait of all PRs, among the models that retry before they blame. */
  readonly strong: Result;
}

export interface Settings {
  readonly seeds: readonly number[];
  readonly modes: readonly Mode[];
  readonly timeout: 'auto' | 'fixed';
}

export async function compare(
  workload: Workload,
  { seeds, modes, timeout }: Settings,
  play: (job: Job) => Promise<Measures[]>,
): Promise<Comparison> {
  const [baselines, adaptive] = await Promise.all([
    Promise.all(
      BASELINES.map(async ({ name, kind, settings }) => {
        const all = await play({ workload, seeds, baseline: name });
        return quickest(
          all.map((measures, at) => ({ name, kind, setting: settings[at]!.label, ...measures })),
        );
      }),
    ),
    Promise.all(
      modes.map(async (mode) => {
        const all = await Promise.all(seeds.map((seed) => play({ workload, seed, mode, timeout })));
        return [mode, average(all.flat())] as const;
      }),
    ),
  ]);
  const strong = quickest(baselines.filter(({ kind }) => kind === 'fair'));
  return { workload, adaptive: new Map(adaptive), baselines, strong };
}

function quickest(results: readonly Result[]): Result {
  return results.reduce((best, result) => (result.wait < best.wait ? result : best));
}
