import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { drawChart } from './scheduling/chart.ts';
import { compare } from './scheduling/compare.ts';
import { MODES } from './scheduling/lane.ts';
import { createPool } from './scheduling/pool.ts';
import { detailTable, summaryTable } from './scheduling/tables.ts';
import { OTHER_WORKLOADS, TROUBLED_WORKLOADS, WORKLOADS } from './scheduling/workloads.ts';

// The adaptive strategy, on the product's own engine, against models of published algorithms.

const USAGE = `Options: --seeds N  --first-seed N  --trouble | --others | --only NAME,...
         --modes '${MODES.join()}'  --fixed-timeout  --chart FILE`;

function refuse(problem: string): never {
  console.error(`${problem}\n${USAGE}`);
  process.exit(64);
}

function readOptions() {
  try {
    return parseArgs({
      options: {
        seeds: { type: 'string', default: '20' },
        'first-seed': { type: 'string', default: '101' },
        trouble: { type: 'boolean', default: false },
        modes: { type: 'string', default: MODES.join() },
        'fixed-timeout': { type: 'boolean', default: false },
        others: { type: 'boolean', default: false },
        only: { type: 'string' },
        chart: { type: 'string' },
      },
    }).values;
  } catch (error) {
    return refuse((error as Error).message);
  }
}

function count(text: string) {
  return /^[1-9]\d{0,5}$/.test(text) ? Number(text) : refuse(`${text} is not a positive whole number.`);
}

function named(name: string) {
  const all = [...WORKLOADS, ...TROUBLED_WORKLOADS, ...OTHER_WORKLOADS];
  const known = all.map((workload) => workload.name).join(', ');
  return all.find((workload) => workload.name === name) ?? refuse(`No workload is called ${name}: ${known}.`);
}

const options = readOptions();
const firstSeed = count(options['first-seed']);
const seeds = Array.from({ length: count(options.seeds) }, (_, index) => firstSeed + index);
const group = options.trouble ? TROUBLED_WORKLOADS : options.others ? OTHER_WORKLOADS : WORKLOADS;
const workloads = options.only?.split(',').map(named) ?? group;
const modes = options.modes
  .split(',')
  .map((name) => MODES.find((mode) => mode === name) ?? refuse(`No mode is called ${name}.`));
const settings = { seeds, modes, timeout: options['fixed-timeout'] ? 'fixed' : 'auto' } as const;

console.log(`Seeds ${seeds[0]} to ${seeds.at(-1)}. Times are in gate runs.`);
console.log('The baselines are models of published algorithms, not the products that use them.\n');
const pool = createPool();
const comparisons = [];
try {
  for (const workload of workloads) {
    const comparison = await compare(workload, settings, pool.run);
    comparisons.push(comparison);
    console.log(`${detailTable(comparison)}\n`);
  }
} finally {
  pool.close();
}
console.log(summaryTable(comparisons, modes));
if (options.chart) writeFileSync(options.chart, drawChart(comparisons));
