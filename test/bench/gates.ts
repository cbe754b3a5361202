// Named gates against one gate that runs them all in turn, on the product's engine in virtual time; and the cost of a
// decision as gates are added. Usage: gates.ts [seeds]
import { Coordinator } from '../../src/lane/schedule/coordinator.ts';
import { average } from './scheduling/measures.ts';
import { type Monorepo, runMonorepo } from './scheduling/monorepo.ts';
import { createPool } from './scheduling/pool.ts';

const [seedCount = 10] = process.argv.slice(2).map(Number);
const seeds = Array.from({ length: seedCount }, (_, at) => 101 + at);
// The whole suite flakes as often as that of `fleet`.
const USUAL: Monorepo = { packages: 20, library: 0.05, prs: 1000, flake: 0.02 / 20, names: true };
const CASES = [
  { name: 'usual', repo: USUAL, targets: [0.35, 0.25] },
  { name: 'usual, no test names', repo: { ...USUAL, names: false }, targets: [0.35, 0.25] },
  { name: '70% change the library', repo: { ...USUAL, library: 0.7 }, targets: [1, 1] },
  { name: 'each package flakes 2%', repo: { ...USUAL, flake: 0.02 }, targets: [0.35, 0.25] },
];

function judged(ratio: number, target: number) {
  if (ratio > target) process.exitCode = 1;
  return `${ratio.toFixed(3)} (target ${target})`;
}

const pool = createPool();
for (const { name, repo, targets } of CASES) {
  const play = async (gates: 'named' | 'one') =>
    average((await Promise.all(seeds.map((seed) => pool.run({ repo, seed, gates })))).flat());
  const [named, one] = await Promise.all([play('named'), play('one')]);
  const both = (key: keyof typeof one) => `${named[key].toFixed(2)} against ${one[key].toFixed(2)}`;
  console.log(`${name}
  gate time per PR ${both('gatePerPr')}: ${judged(named.gatePerPr / one.gatePerPr, targets[0]!)}
  wait ${both('wait')}: ${judged(named.wait / one.wait, targets[1]!)}
  good PRs blamed per 1,000: ${both('blamedPer1000')}`);
}
pool.close();

let [decisions, decidingMs] = [0, 0];
const schedule = Reflect.get(Coordinator.prototype, 'schedule');
Coordinator.prototype.schedule = function (allowance) {
  const start = performance.now();
  const needsSlot = schedule.call(this, allowance);
  decidingMs += performance.now() - start;
  decisions += 1;
  return needsSlot;
};

async function decisionMs(packages: number) {
  [decisions, decidingMs] = [0, 0];
  await runMonorepo({ ...USUAL, packages, prs: 300, flake: 0.02 / packages }, 101, 'named');
  return decidingMs / decisions;
}
await decisionMs(25);
const [few, many] = [await decisionMs(25), await decisionMs(256)];
console.log(
  `A decision: ${few.toFixed(2)} ms with 25 gates, ${many.toFixed(2)} ms with 256: ${judged(many / few, 10)}`,
);
