import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Facts, Strategy } from '../../src/domain/facts.ts';
import { openDatabase } from '../../src/store/database.ts';
import { createStore } from '../../src/store/store.ts';
import { adaptive } from '../../src/strategies/adaptive/strategy.ts';
import { VirtualClock } from '../support/sim/clock.ts';
import { createWorld, type World } from '../support/sim/world.ts';
import { figure, table } from './scheduling/tables.ts';

// Shows that a long queue or a long history does not slow the lane down. The engine and its SQLite file are
// the product's own; the repository is in memory, so git's share, which grows with neither, is left out.

const RUN_MS = 60_000;
const REPEATS = 15;
const WAKE_ROWS = 10;
const root = mkdtempSync(join(tmpdir(), 'lane-scale-'));

/** Processor time, which a busy machine disturbs far less than the time on the wall. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function timed(work: () => Promise<unknown>) {
  const start = cpuMs();
  await work();
  return cpuMs() - start;
}

function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

function names(prefix: string, count: number) {
  return Array.from({ length: count }, (_, index) => `${prefix}-${index}`);
}

async function fill(world: World, prs: string[]) {
  for (const pr of prs) world.branch(pr);
  const { ignored } = await world.clock.finish(world.queue(...prs));
  if (ignored.length > 0) throw new Error(ignored[0].reason);
}

/** A lane whose gate never ends, with this many rows and at least this many events. */
async function busyLane(rows: number, events: number) {
  const dir = join(root, `${rows}-${events}`);
  const store = createStore(openDatabase(dir), new VirtualClock());
  const lane = store.lane('app', 'daemon');
  lane.transaction(() => {
    for (let count = 0; count < events; count++) {
      lane.append({ type: 'outcome', summary: 'batch 3 PRs: 2 merged, 1 failed' });
    }
  });
  store.close();
  const world = await createWorld({
    open: () => openDatabase(dir),
    gate: () => ({ durationMs: 1e12, tests: [] }),
  });
  await fill(world, names('pr', rows - WAKE_ROWS));
  await gating(world);
  return world;
}

function gating(world: World) {
  return world.clock.runUntil(() => world.lane.status(1).batches.some(({ state }) => state === 'gate'));
}

/** Until the new rows are durable and the lane has decided again. */
async function wakeCall(world: World, turn: number) {
  const prs = names(`wake-${turn}`, WAKE_ROWS);
  for (const pr of prs) world.branch(pr);
  const ms = await timed(() => world.clock.finish(world.queue(...prs)));
  for (const pr of prs) world.lane.dequeue(pr);
  await gating(world);
  return ms;
}

/** From opening the state until the interrupted run is going again. */
async function startUp(world: World) {
  await world.clock.finish(world.engine.stop());
  return timed(async () => {
    await world.restart();
    await gating(world);
  });
}

async function compare(what: string, sizes: [rows: number, events: number][]) {
  const worlds = [];
  for (const size of sizes) worlds.push(await busyLane(...size));
  const lines = [];
  for (const [name, measure] of [
    ['Wake call', wakeCall],
    ['Start-up', startUp],
  ] as const) {
    const times = worlds.map((): number[] => []);
    // Taking turns spreads the machine's noise over both sizes.
    for (let turn = 0; turn < REPEATS; turn++) {
      for (const [index, world] of worlds.entries()) times[index].push(await measure(world, turn));
    }
    const [small, large] = times.map((all) => Math.min(...all));
    lines.push([`${name}, ${what}`, figure(small), figure(large), figure(large / small)]);
  }
  for (const world of worlds) await world.clock.finish(world.engine.stop());
  return lines;
}

/** Every decision in twenty run lengths, with one row in twenty bad. A bad row fails `tests` tests, or names none. */
async function decisions(k: number, tests: number) {
  const times: number[] = [];
  const strategy: Strategy = (facts: Facts) => {
    const start = cpuMs();
    const decided = adaptive(facts);
    times.push(cpuMs() - start);
    return decided;
  };
  const prs = names('pr', 10_000);
  const bad = prs.filter((_, index) => (index * 7919) % 101 < 5);
  let run = 0;
  const world = await createWorld({
    k,
    strategy,
    gate: ({ holds }) => ({
      durationMs: RUN_MS + (run++ % 11) * 1000,
      tests: tests === 0 && bad.some(holds) ? ['gate'] : bad.filter(holds).flatMap((pr) => names(pr, tests)),
    }),
  });
  await fill(world, prs);
  await world.clock.advance(20 * RUN_MS);
  await world.clock.finish(world.engine.stop());
  return [
    String(k),
    String(tests),
    String(times.length),
    ...[0.5, 0.99, 1].map((share) => figure(quantile(times, share))),
  ];
}

try {
  const lines = [
    ...(await compare('1,000 to 10,000 rows', [
      [1000, 0],
      [10_000, 0],
    ])),
    ...(await compare('100,000 to 1,000,000 events', [
      [100, 100_000],
      [100, 1_000_000],
    ])),
  ];
  console.log(table([`Best of ${REPEATS}`, 'Small, ms', 'Large, ms', 'Ratio'], lines));
  const rows = [];
  for (const tests of [0, 20]) for (const k of [1, 4, 16]) rows.push(await decisions(k, tests));
  console.log(
    `\n${table(['k, with 10,000 rows', 'Tests that a culprit fails', 'Decisions', 'Median, ms', 'p99, ms', 'Longest, ms'], rows)}`,
  );
} finally {
  rmSync(root, { recursive: true, force: true });
}
