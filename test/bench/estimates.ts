import { runLane } from './scheduling/lane.ts';
import { scenario } from './scheduling/scenario.ts';
import { WORKLOADS } from './scheduling/workloads.ts';

// How far the estimate that a PR gets when it is queued lies from the time at which it lands.

const SEEDS = [1, 2, 3, 4, 5];

const quantile = (share: number, values: number[]) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? NaN;

console.log('Times are in gate runs.\n');
console.log(
  '| Workload | Median wait | Median error | As a share of the wait | p90 error | Median error of one fixed guess |',
);
console.log('|---|---|---|---|---|---|');
for (const workload of WORKLOADS.filter(({ name }) => name === 'busy' || name === 'fleet')) {
  const landed: { wait: number; error: number }[] = [];
  for (const seed of SEEDS) {
    const estimates = new Map<number, number>();
    const { verdicts } = await runLane(scenario(workload, seed), { mode: 'names', estimates });
    for (const { pr, at } of verdicts.filter((verdict) => verdict.landed && estimates.has(verdict.pr.id)))
      landed.push({ wait: at - pr.at, error: Math.abs(at - (estimates.get(pr.id) ?? NaN)) });
  }
  const of = (share: number, measure: (one: (typeof landed)[number]) => number) =>
    quantile(share, landed.map(measure));
  const medianWait = of(0.5, ({ wait }) => wait);
  const figures = [
    medianWait,
    of(0.5, ({ error }) => error),
    of(0.5, ({ error, wait }) => error / wait),
    of(0.9, ({ error }) => error),
    of(0.5, ({ wait }) => Math.abs(wait - medianWait)),
  ];
  console.log(`| ${[workload.name, ...figures.map((figure) => figure.toFixed(2))].join(' | ')} |`);
}
