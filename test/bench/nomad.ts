// What a run costs on a real Nomad beyond its gate, beside the same run on the daemon's machine, and what the daemon
// needs while 32 runs stream their logs. Usage: nomad.ts [files] [rounds]. Exits 1 if a target is missed.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { connect } from '../../src/rpc/client.ts';
import { cliPath, until } from '../support/basics.ts';
import { startNomad } from '../support/nomad.ts';
import { createOrigin } from '../support/origin.ts';
import { megabytes } from '../support/process-stats.ts';
import { freePort } from '../support/servers.ts';

const TARGET = { seconds: 5, megabytes: 200 };
const STREAMS = 32;
const STREAMING_MS = 30_000;
const [files = 50_000, rounds = 7] = process.argv.slice(2).map(Number);
const dir = mkdtempSync(join(tmpdir(), 'lane-nomad-bench-'));
const cluster = await startNomad({ clients: 2 });
const nomad = { address: cluster.address, cpu: 500, memory: '512MiB', work_dir: join(dir, 'node') };

async function withDaemon<T>(
  config: object,
  work: (daemon: { pid: number; home: string; client; events }) => Promise<T>,
) {
  const home = mkdtempSync(join(dir, 'daemon-'));
  writeFileSync(
    join(home, 'merge-lane.yaml'),
    JSON.stringify({ workers: { listen: await freePort() }, ...config }),
  );
  const daemon = execa(process.execPath, [cliPath, 'serve'], { cwd: home, reject: false });
  try {
    await until(() => existsSync(join(home, 'lane.sock')));
    const events = [];
    const client = await connect(join(home, 'lane.sock'), { onEvent: (event) => events.push(event) });
    await client.call('lane.subscribe');
    return await work({ pid: daemon.pid!, home, client, events });
  } finally {
    daemon.kill();
    await daemon;
  }
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The gate is `true`, so all of a run's length is overhead. The two lanes take turns. */
async function costPerRun(count: number) {
  const content = Array.from({ length: count }, (_, at) => [`m${Math.floor(at / 100)}/f${at}`, `${at}\n`]);
  const origins = { here: {}, there: { nomad } };
  const lanes = Object.entries(origins).map(([name, where]) => {
    const origin = createOrigin(Object.fromEntries(content), mkdtempSync(join(dir, 'origin-')));
    return {
      name,
      origin,
      lane: { repo: origin.path, gate: { command: 'true', sandbox: 'bwrap', ...where } },
    };
  });
  return withDaemon(
    { lanes: Object.fromEntries(lanes.map(({ name, lane }) => [name, lane])) },
    async ({ client, events }) => {
      for (let round = 0; round <= rounds; round++) {
        for (const { name, origin } of lanes) {
          const pr = `${name}-${round}`;
          origin.branch(pr);
          await client.call('lane.batch', { lane: name, rows: [{ pr }] });
          await until(() => events.some((event) => event.type === 'merged' && event.pr === pr));
        }
      }
      return lanes.map(({ name }) => {
        const [cold, ...warm] = events
          .filter(({ type, lane }) => type === 'gate' && lane === name)
          .map(({ duration_ms }) => duration_ms / 1000);
        return { cold, warm: median(warm) };
      });
    },
  );
}

function processorSeconds(pid: number) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) / Number(execFileSync('getconf', ['CLK_TCK'], { encoding: 'utf8' }));
}

/** Each gate prints this many lines of 100 bytes a second. With 0, as many as it can. */
async function streaming(linesPerSecond: number) {
  const origin = createOrigin(undefined, mkdtempSync(join(dir, 'origin-')));
  const shared = mkdtempSync(join(dir, 'shared-'));
  const line = 'PASSED tests/test_orders.py::test_total'.padEnd(99, '.');
  const print = linesPerSecond
    ? `yes ${line} | head -n ${linesPerSecond / 4}; sleep 0.25`
    : `yes ${line} | head -n 50000`;
  const command = `touch ${shared}/$MERGE_LANE_SLOT; until [ -e ${shared}/go ]; do sleep 1; done; until [ -e ${shared}/end ]; do ${print}; done`;
  const names = Array.from({ length: STREAMS }, (_, at) => `g${at}`);
  const gate = { command, sandbox: 'bwrap', mounts: [{ path: shared, writable: true }], nomad };
  const gates = Object.fromEntries(names.map((name) => [name, { ...gate, inputs: [`/${name}/`] }]));
  origin.branch('pr');
  return withDaemon(
    { k: STREAMS, lanes: { app: { repo: origin.path, gates } } },
    async ({ pid, home, client, events }) => {
      await client.call('lane.batch', { rows: [{ pr: 'pr' }] });
      await until(() => readdirSync(shared).length === STREAMS);
      const logs = join(home, 'state/logs');
      const logged = () =>
        readdirSync(logs).reduce((bytes, name) => bytes + statSync(join(logs, name)).size, 0);
      writeFileSync(join(shared, 'go'), '');
      const [startSeconds, startBytes, startMs] = [processorSeconds(pid), logged(), performance.now()];
      await sleep(STREAMING_MS);
      const seconds = (performance.now() - startMs) / 1000;
      const share = (processorSeconds(pid) - startSeconds) / seconds;
      const mbPerSecond = (logged() - startBytes) / 1e6 / seconds;
      writeFileSync(join(shared, 'end'), '');
      await until(() => events.some(({ type }) => type === 'merged'));
      const results = events.filter(({ type }) => type === 'gate').map(({ result }) => result);
      if (results.join() !== names.map(() => 'green').join())
        throw new Error(`The runs were ${results.join()}.`);
      return { share, mbPerSecond, peakMb: megabytes(pid, 'VmHWM') };
    },
  );
}

try {
  mkdirSync(nomad.work_dir, { mode: 0o700 });
  console.log(
    `Node ${process.version}, ${availableParallelism()} cores, which the cluster and the gates share\n`,
  );
  console.log(
    '| Files | Here, cold | Nomad, cold | Here, warm | Nomad, warm | Ratio, warm |\n|---|---|---|---|---|---|',
  );
  for (const count of [100, files]) {
    const [here, there] = await costPerRun(count);
    const times = [here.cold, there.cold, here.warm, there.warm].map((seconds) => `${seconds.toFixed(2)} s`);
    console.log(`| ${[count, ...times, (there.warm / here.warm).toFixed(1)].join(' | ')} |`);
    if (there.warm > TARGET.seconds) process.exitCode = 1;
  }
  console.log(
    `\n| Lines a second, in each of ${STREAMS} runs | All logs | Of one core | Peak memory |\n|---|---|---|---|`,
  );
  for (const rate of [100, 0]) {
    const { share, mbPerSecond, peakMb } = await streaming(rate);
    console.log(
      `| ${rate || 'as many as it can'} | ${mbPerSecond.toFixed(1)} MB/s | ${Math.round(share * 100)}% | ${peakMb} MB |`,
    );
    if (peakMb >= TARGET.megabytes) process.exitCode = 1;
  }
  console.log(`\nTargets: at most ${TARGET.seconds} s for a warm run, and under ${TARGET.megabytes} MB.`);
} finally {
  await cluster.stop();
  rmSync(dir, { recursive: true, force: true });
}
