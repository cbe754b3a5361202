import { createMetrics } from '../../src/web/metrics.ts';
import { History } from '../../src/web/views/history.ts';
import { topicsFor } from '../../src/web/views/topics.ts';
import { createWorld } from '../support/sim/world.ts';

// The daemon's CPU time for one update of a page, and for one scrape, with a short queue and a full one.

const REPEATS = 50;
const SIZES = [100, 10_000];

async function cpuMs(work: () => unknown) {
  for (let count = 0; count < REPEATS; count++) await work();
  const before = process.cpuUsage();
  for (let count = 0; count < REPEATS; count++) await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / REPEATS;
}

async function measure(rows: number) {
  const world = await createWorld({ gate: () => ({ durationMs: 1e12, tests: [] }) });
  const prs = Array.from({ length: rows }, (_, index) => `topic-${index}`);
  for (const pr of prs) world.branch(pr);
  await world.clock.finish(world.queue(...prs));
  await world.clock.runUntil(() => Boolean(world.lane.status(0).batches[0]?.run_id));
  const histories = new Map([[world.lane, new History(world.lane)]]);
  const update = (query: string) => {
    const topics = topicsFor(Object.fromEntries(new URLSearchParams(query)), world.engine, histories);
    return cpuMs(() => topics.map((topic) => JSON.stringify(topic.read(new Map()))));
  };
  const metrics = createMetrics(world.engine, world.clock);
  return {
    'The lane, first page': await update(''),
    'One row': await update('pr=topic-77'),
    'A search': await update('q=topic-77'),
    '`/metrics`': await cpuMs(() => metrics.render()),
  };
}

const [short, full] = [await measure(SIZES[0]), await measure(SIZES[1])];
console.log('| CPU time for | 100 rows | 10,000 rows | Ratio |\n|---|---|---|---|');
for (const name of Object.keys(short)) {
  const ratio = (full[name] / short[name]).toFixed(1);
  console.log(`| ${name} | ${short[name].toFixed(2)} ms | ${full[name].toFixed(2)} ms | ${ratio} |`);
}
