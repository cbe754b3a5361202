import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openEngine } from '../../../src/daemon/open-engine.ts';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { createSecrets } from '../../../src/domain/redaction.ts';
import { watchJob } from '../../../src/gate/executors/nomad/watch.ts';
import { DaemonClient } from '../../../src/worker/daemon-client.ts';
import { LogSender } from '../../../src/worker/log-sender.ts';
import { recordingLogger, scratchDir, until } from '../../support/basics.ts';
import { engineSettings, laneSettings, plainGit } from '../../support/lane.ts';
import { createOrigin } from '../../support/origin.ts';
import { VirtualClock } from '../../support/sim/clock.ts';

// The tests on a real cluster are in test/nomad. Here a stand-in for Nomad starts no worker, so that the test can be
// one, and gives the answers that a real cluster is hard to bring to.

const KEY = 'k'.repeat(64);

async function standIn() {
  const nomad = { address: '', jobs: new Map(), token: null as string | null, losesReply: false };
  const server = createServer((request, response) => void answer(request, response));
  async function answer(request, response) {
    const path = new URL(request.url!, 'http://nomad').pathname;
    const body = Buffer.concat(await request.toArray()).toString();
    if ((request.headers['x-nomad-token'] ?? null) !== nomad.token)
      return response.writeHead(403).end('Permission denied');
    if (request.method === 'DELETE') nomad.jobs.delete(path.split('/').at(-1));
    if (request.method === 'POST' && path === '/v1/jobs') {
      nomad.jobs.set(JSON.parse(body).Job.ID, JSON.parse(body).Job);
      if (nomad.losesReply) return request.socket.destroy();
    }
    const running = {
      ID: 'a',
      CreateIndex: 1,
      NodeName: 'n',
      ClientStatus: 'running',
      DesiredStatus: 'run',
      DesiredDescription: '',
    };
    response.end(
      JSON.stringify(
        path.endsWith('/allocations')
          ? nomad.jobs.has(path.split('/')[3])
            ? [running]
            : []
          : request.method === 'GET'
            ? []
            : {},
      ),
    );
  }
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  nomad.address = `http://127.0.0.1:${(server.address() as { port: number }).port}/`;
  return nomad;
}

async function laneOnStandIn({ tokenFile = null as string | null, prepare = (_nomad) => {} } = {}) {
  const [nomad, origin, dir] = [await standIn(), createOrigin(), scratchDir()];
  prepare(nomad);
  const cluster = { address: nomad.address, namespace: 'default', tokenFile };
  const gate = {
    nomad: {
      cluster,
      cpuMhz: 1,
      memoryMib: 1,
      datacenters: ['*'],
      nodePool: null,
      user: null,
      workDir: null,
    },
  };
  const workers = { host: '127.0.0.1', port: 0, allowRemote: false, url: null };
  const secrets = createSecrets();
  const settings = engineSettings(join(dir, 'state'), [laneSettings(plainGit(origin.path), dir, { gate })], {
    workers,
  });
  const engine = await openEngine(settings, { mode: 'serve', logger: recordingLogger(), secrets, env: {} });
  onTestFinished(() => engine.stop());
  await engine.start();
  origin.branch('a');
  await engine.lane().enqueue([{ pr: 'a' }], 'pushed');
  const event = (type: string) =>
    until(() => engine.events.read({ after: 0, limit: 99 }).find((each) => each.type === type));

  async function asWorker() {
    const job = await until(() => [...nomad.jobs.values()][0]);
    const { MERGE_LANE_WORKERS_URL: url, MERGE_LANE_RUN_TOKEN: token } = job.TaskGroups[0].Tasks[0].Env;
    const post = (path: string, body: unknown = '', bearer = KEY) =>
      fetch(url + path, {
        method: 'POST',
        headers: { authorization: `Bearer ${bearer}` },
        body: typeof body === 'string' ? body : JSON.stringify(body),
      });
    const status = async (...args: Parameters<typeof post>) => (await post(...args)).status;
    const claim = async (protocol = 1) => post('claim', { protocol, key: KEY, node: 'node-1' }, token);
    return { url, token, post, status, claim };
  }
  return { nomad, origin, engine, secrets, event, asWorker };
}

test('nothing on the listener answers without the token of a run, and a token ends with its run', async () => {
  const { nomad, event, asWorker } = await laneOnStandIn();
  const { url, token, status, claim } = await asWorker();
  for (const path of ['', 'claim', 'result', 'log', 'tags/0', 'pack/0', 'metrics', '%zz']) {
    for (const method of ['GET', 'POST', 'HEAD', 'OPTIONS'])
      expect((await fetch(url + path, { method })).status).toBe(401);
    expect(await status(path, '', 'wrong')).toBe(401);
  }
  const { commit } = await event('candidate');
  const green = { result: 'green', commit };
  expect(await status('result', green, token)).toBe(401);

  expect([(await claim()).status, (await claim()).status]).toEqual([200, 200]);
  expect(await status('claim', { protocol: 1, key: 'o'.repeat(64), node: 'other' }, token)).toBe(401);
  expect(await status('result', green, 'o'.repeat(64))).toBe(401);
  expect(await status('result', green)).toBe(200);
  expect([await status('result', green), await status('log'), (await claim()).status]).toEqual([
    401, 401, 401,
  ]);
  await event('merged');
  await until(() => nomad.jobs.size === 0);
});

test('a worker gets only what its run needs, and its bodies are limited', async () => {
  const { origin, engine, asWorker } = await laneOnStandIn();
  const { url, status, claim } = await asWorker();
  const { request } = await (await claim()).json();
  const other = origin.branch('other');
  await engine.lane().plan([{ pr: 'other' }]);
  expect(await status('pack/0', { wants: [request.commit], haves: [other] })).toBe(200);
  for (const wants of [[other], ['--all'], []])
    expect(await status('pack/0', { wants, haves: [] })).toBe(400);
  for (const path of ['tags/1', 'tags/length', `lfs/0/${'0'.repeat(64)}`, 'lfs/0/..%2F..%2Fconfig', 'result'])
    expect(await status(path)).toBe(400);

  async function statusWith(headers: object) {
    const sent = httpRequest(`${url}log`, {
      method: 'POST',
      headers: { authorization: `Bearer ${KEY}`, ...headers },
    });
    sent.on('error', () => {}).flushHeaders();
    const [{ statusCode }] = await once(sent, 'response');
    sent.destroy();
    return statusCode;
  }
  expect(await statusWith({ 'content-length': 2 ** 21 + 1 })).toBe(413);
  expect(await statusWith({ 'transfer-encoding': 'chunked' })).toBe(411);
});

test('a chunk of the log that is sent twice is written once, and a report is cut to size and redacted', async () => {
  const { engine, secrets, event, asWorker } = await laneOnStandIn();
  const { post, claim } = await asWorker();
  const { logOffset } = await (await claim()).json();
  const send = async (offset: number) => (await post(`log?offset=${offset}`, 'é\n')).json();
  expect([await send(logOffset), await send(logOffset), await send(logOffset + 3)]).toEqual(
    [3, 3, 6].map((bytes) => logOffset + bytes),
  );
  expect((await engine.logs.read('run-1', logOffset)).text).toBe('é\né\n');

  secrets.learn('only-the-daemon-knows');
  const tests = Array.from({ length: 5000 }, (_, at) => `only-the-daemon-knows ${at}`);
  await post('result', {
    result: 'red',
    failure: { tests, testsTotal: 1, excerpt: 'x'.repeat(1e6), timedOut: false },
  });
  const red = await event('gate');
  expect([red.tests.length, red.tests_total]).toEqual([200, 5000]);
  expect(JSON.stringify(engine.lane().run('run-1'))).not.toMatch(/only-the-daemon-knows|x{17000}/);
});

test('a green for another commit, or from a worker of another protocol, is an error', async () => {
  const first = await laneOnStandIn();
  const worker = await first.asWorker();
  await worker.claim();
  await worker.post('result', { result: 'green', commit: first.origin.tip() });
  expect(await first.event('gate')).toMatchObject({
    result: 'error',
    reason: 'The worker judged another commit',
  });

  const second = await laneOnStandIn();
  expect((await (await second.asWorker()).claim(2)).status).toBe(409);
  expect(await second.event('gate')).toMatchObject({
    result: 'error',
    reason: expect.stringContaining('Install the same version'),
  });
});

test('a refused ACL token blocks the lane until its file is mended', async () => {
  const tokenFile = join(scratchDir(), 'token');
  writeFileSync(tokenFile, 'the-old-token\n');
  const { engine, event, asWorker } = await laneOnStandIn({
    tokenFile,
    prepare: (nomad) => (nomad.token = 'the-new-token'),
  });
  expect(await event('blocked')).toMatchObject({
    cause: 'auth',
    reason: expect.stringContaining('403: Permission denied'),
  });
  writeFileSync(tokenFile, '\uFEFFthe-new-token\r\n');
  engine.lane().wake();
  await Promise.all([event('unblocked'), asWorker()]);
});

test('a job whose registration got no answer is purged', async () => {
  const { nomad, engine, event } = await laneOnStandIn({ prepare: (each) => (each.losesReply = true) });
  expect(await event('gate')).toMatchObject({ result: 'error' });
  await engine.stop();
  expect(nomad.jobs.size).toBe(0);
});

const FULL = { kind: 'queued', unplaced: { NodesEvaluated: 1, DimensionExhausted: { memory: 1 } } };

test.for([
  ['a full cluster', { state: FULL }, 11, 'memory exhausted on 1 node'],
  ["a cluster that is full of the daemon's own jobs", { state: FULL, holdsRoom: true }, null, ''],
  ['a cluster that goes down before the job starts', { state: new Error('down') }, 31, 'down'],
  ['a worker that never calls', { state: { kind: 'placed' } }, 301, 'No worker has called'],
  ['a worker that falls silent', { state: { kind: 'placed' }, isClaimed: true }, 120, 'silent'],
  [
    'a worker that calls while Nomad is down',
    { state: new Error('down'), isClaimed: true, calls: true },
    null,
    '',
  ],
] as const)('how long the daemon waits for %s', async ([, given, seconds, reason]) => {
  const { state, holdsRoom = false, isClaimed = false, calls = false } = given as Record<string, unknown>;
  const clock = new VirtualClock();
  const startMs = clock.nowMs();
  let ended: [number, string | null] | null = null;
  const watched = {
    note: { id: 'job' },
    jobs: { isClaimed: () => isClaimed, holdRoomFor: () => holdsRoom, notePlacement() {} },
    api: { stateOf: () => (state instanceof Error ? Promise.reject(state) : Promise.resolve(state)) },
    heardAtMs: () => (calls ? clock.nowMs() : startMs),
    onWaiting() {},
    clock,
  };
  void watchJob(watched as never, new AbortController().signal).then(
    (why) => (ended = [(clock.nowMs() - startMs) / 1000, why]),
  );
  await clock.advance(600_000);
  expect(ended).toEqual(seconds && [seconds, expect.stringContaining(reason)]);
});

test('while the daemon is away, a gate does not wait for it, and the log keeps its end', async () => {
  const clock = new VirtualClock();
  const received: Buffer[] = [];
  let comeBack = () => {};
  const back = new Promise<void>((resolve) => (comeBack = resolve));
  const daemon = { isAway: true, log: async (_, bytes: Buffer) => back.then(() => received.push(bytes)) };
  const sender = new LogSender({ daemon, offset: 0, signal: new AbortController().signal, clock });
  for (let mib = 0; mib < 20; mib++) await sender.write(`${'é'.repeat(2 ** 19)}\n`);
  await sender.write('the end\n');
  comeBack();
  await clock.finish(sender.end());
  const text = received.map(String).join('');
  const dropped = Number(/(\d+) bytes of output left out/.exec(text)?.[1]);
  expect(Buffer.byteLength(text.replace(/\n\[merge-lane.*\n/, '')) + dropped).toBe(20 * (2 ** 20 + 1) + 8);
  expect([text.endsWith('é\nthe end\n'), text.includes('\uFFFD')]).toEqual([true, false]);
});

test('a worker whose daemon never comes back gives up', async () => {
  let skippedMs = 0;
  const clock = { ...systemClock, nowMs: () => skippedMs, sleep: async () => void (skippedMs += 600_000) };
  const daemon = new DaemonClient('http://127.0.0.1:1/', clock);
  await expect(daemon.log(0, Buffer.alloc(0), '', daemon.over)).rejects.toThrow(
    /cannot reach the daemon.*ECONNREFUSED/,
  );
  expect([daemon.over.aborted, skippedMs]).toEqual([true, 3_600_000]);
});
