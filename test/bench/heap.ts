// Shows that a busy daemon's heap does not grow with its history: the live heap after N rows, and after 10 N.
// Usage: npm run bench:heap [-- N]. The engine, its SQLite file, the socket with a subscriber, the outbox, the
// dashboard with an open page, and the run logs are the product's own. The repository and the gate are in memory.
import { mkdtempSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { startOutbox } from '../../src/daemon/outbox.ts';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { createRunLogs } from '../../src/gate/logs/run-logs.ts';
import { connect } from '../../src/rpc/client.ts';
import { startRpcServer } from '../../src/rpc/server.ts';
import { openDatabase } from '../../src/store/database.ts';
import { startDashboard } from '../../src/web/dashboard.ts';
import { createWorld } from '../support/sim/world.ts';
import { figure, table } from './scheduling/tables.ts';

const ROWS = Number(process.argv[2] ?? 10_000);
const WAVE_ROWS = 20;
const dir = mkdtempSync(join(tmpdir(), 'lane-heap-'));
const ignore = () => {};
const logger = { debug: ignore, info: ignore, warn: ignore, error: console.error };
const common = { secrets: createSecrets(), clock: systemClock, logger };

let badPr = '';
const world = await createWorld({
  policy: { strategy: 'bisect' },
  open() {
    const database = openDatabase(dir);
    // Syncing costs time and no memory.
    database.db.pragma('synchronous = OFF');
    return database;
  },
  gate: ({ holds }) => ({ durationMs: 60_000, tests: holds(badPr) ? [`test of ${badPr}`] : [] }),
});
const { engine } = world;
const retention = { logsMs: Infinity, maxLogBytes: Infinity };
const logs = createRunLogs({ dir: join(dir, 'logs'), retention, clock: systemClock });
const address = { path: join(dir, 'lane.sock'), group: null };
const server = await startRpcServer({
  ...common,
  address,
  engine,
  control: { isDraining: false } as never,
  onWake: ignore,
});
server.open();
let heardSeq = 0;
const client = await connect(address.path, { onEvent: ({ seq }) => (heardSeq = seq) });
await client.call('lane.subscribe');
const outbox = startOutbox({
  ...common,
  engine,
  cursorKey: 'bench',
  firstAfter: 0,
  task: 'go on',
  deliver: async () => {},
});
const settings = { host: '127.0.0.1', port: 0, allowRemote: false, hosts: [] };
const dashboard = await startDashboard({ ...common, settings, engine });
get(`${dashboard.url}live`, (page) => page.on('error', ignore).resume());

let [rows, runs] = [0, 0];

/** One row in each wave fails, so that there are searches too. */
async function wave() {
  const prs = Array.from({ length: WAVE_ROWS }, () => `pr-${rows++}`);
  badPr = prs[(rows / WAVE_ROWS) % WAVE_ROWS];
  for (const pr of prs) world.branch(pr);
  await world.clock.finish(world.queue(...prs));
  await world.settle();
  for (const { run_id } of world.eventsOf('gate')) await (await logs.open(run_id)).close();
  await client.call('lane.status');
  while (heardSeq < engine.events.lastSeq()) await setImmediate();

  // The stand-ins must forget too, or they would be what is measured.
  runs += world.runs.splice(0).length;
  world.events.length = 0;
  for (const pr of prs) world.branches.delete(pr);
  world.graph.forgetAllBut(world.branches.get('main'));
}

async function measure(atRows: number) {
  for (let done = rows; done < atRows; done += WAVE_ROWS) await wave();
  gc();
  return { rows, runs, events: engine.events.lastSeq(), megabytes: process.memoryUsage().heapUsed / 1e6 };
}

try {
  const [small, large] = [await measure(ROWS), await measure(10 * ROWS)];
  if (world.problems.length > 0) throw world.problems[0].err;
  const lines = [small, large].map(({ megabytes, ...counts }) => [
    ...Object.values(counts).map(String),
    figure(megabytes),
  ]);
  console.log(table(['Rows', 'Runs', 'Events', 'Live heap, MB'], lines));
  console.log(`\nRatio: ${(large.megabytes / small.megabytes).toFixed(2)}`);
} finally {
  client.close();
  await Promise.all([outbox.stop(), dashboard.close(), server.close()]);
  await world.clock.finish(engine.stop());
  rmSync(dir, { recursive: true, force: true });
}
