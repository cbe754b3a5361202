import { readFileSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { sendSignal } from '../../src/system/signals.ts';
import { until } from '../support/basics.ts';
import { descendantsOf, type Nomad, startNomad } from '../support/nomad.ts';
import { HOLD, logOf, midRun, nomadSite, resultsOf } from '../support/nomad-site.ts';

let cluster: Nomad;
beforeAll(async () => {
  cluster = await startNomad({ clients: 2 });
  return cluster.stop;
});

function workerPid() {
  const isWorker = (pid: number) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').endsWith('main.js\0worker\0');
    } catch {
      return false;
    }
  };
  return cluster.agents.flatMap(({ pid }) => descendantsOf(pid)).find(isWorker)!;
}

async function expectRetried(site, daemon, reason: RegExp) {
  expect(await daemon.event('gate')).toMatchObject({
    result: 'error',
    reason: expect.stringMatching(reason),
  });
  site.release();
  await daemon.event('merged', 'a');
  expect(resultsOf(daemon)).toEqual(['error', 'green']);
  expect(await logOf(daemon, 'run-1')).toMatch(reason);
  await site.noJobIsLeft();
}

test('a node that dies mid-run is an error, and the other node runs the gate again', async () => {
  const [server, doomed] = cluster.agents;
  await server.setEligible(false);
  const { site, daemon } = await midRun(cluster);
  await server.setEligible(true);
  await doomed.kill();
  onTestFinished(() => doomed.start());
  await expectRetried(site, daemon, /Nomad lost the node/);
});

test('a job that is evicted is an error, even though its gate fails when told to stop', async () => {
  const { site, daemon } = await midRun(cluster, {
    gate: { command: `trap 'exit 1' INT TERM; ${HOLD}`, sandbox: 'none' },
  });
  const [{ NodeID }] = await cluster.api(`job/${(await cluster.jobIds())[0]}/allocations`);
  await cluster.api(`node/${NodeID}/drain`, 'POST', { DrainSpec: { Deadline: -1 } });
  onTestFinished(() => cluster.api(`node/${NodeID}/drain`, 'POST', { DrainSpec: null, MarkEligible: true }));
  await expectRetried(site, daemon, /Nomad stopped the job on .*: \w/);
});

test('a worker that is killed is an error, and the next one on the node runs its teardown', async () => {
  const { site, daemon } = await midRun(cluster, {
    gate: { command: HOLD, teardown: 'echo down >> $SHARED/teardowns' },
  });
  sendSignal(workerPid(), 'SIGKILL');
  await expectRetried(site, daemon, /The worker on .* ended: Exit Code: 137/);
  expect(site.lines('teardowns')).toEqual(['down', 'down']);
});

test('a job that someone purges is an error', async () => {
  const { site, daemon } = await midRun(cluster);
  await cluster.api(`job/${(await cluster.jobIds())[0]}?purge=true`, 'DELETE');
  await expectRetried(site, daemon, /Nomad stopped the job|is gone from Nomad/);
});

test('a test that is killed for its memory is an error, although its runner exits 1', async () => {
  // Where Nomad cannot limit memory, as without root, the hog is killed here as the kernel would.
  const hog = `if grep -q nomad /proc/self/cgroup || [ -e $SHARED/limited ]; then head -c 400m /dev/zero | tail; exit 1; else kill -9 $$; fi`;
  const site = await nomadSite(cluster, {
    gate: {
      command: `[ -e $SHARED/go ] && exit; touch $SHARED/go; ${hog}`,
      setup: '! grep -q nomad /proc/self/cgroup || touch $SHARED/limited',
    },
  });
  site.origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await expectRetried(site, daemon, /killed for using more than 300 MiB|when memory runs out|OOM Killed/);
});

test("a job that fits on no node blocks the lane with Nomad's reason, until a reload makes it fit", async () => {
  const site = await nomadSite(cluster, { nomad: { cpu: 17_000 } });
  site.origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  expect(await daemon.event('blocked')).toMatchObject({
    cause: 'gate',
    reason: 'Nomad cannot place the job: cpu exhausted on 2 nodes',
    remedy: expect.stringContaining('nomad.cpu'),
  });
  expect(await cluster.jobIds()).toEqual([]);
  site.edit((config) => (config.lanes.app.gate.nomad.cpu = 500));
  await daemon.call('lane.reload');
  await Promise.all([daemon.event('unblocked'), daemon.event('merged', 'a')]);
});

test("with more slots than room, jobs wait for the daemon's own, and nothing is blocked", async () => {
  const site = await nomadSite(cluster, {
    config: { k: 3 },
    lane: { batch_size: 1 },
    nomad: { cpu: 9000 },
    gate: { command: HOLD },
  });
  for (const pr of ['a', 'b', 'c']) site.origin.branch(pr);
  const daemon = await site.start();
  await daemon.enqueue('a', 'b', 'c');
  await site.started(2);
  await until(async () => JSON.stringify(await daemon.call('lane.status')).includes('It waits for room'));
  site.release();
  await daemon.event('merged', 'c');
  expect(daemon.events.filter(({ type, result }) => type === 'blocked' || result === 'error')).toEqual([]);
  await site.noJobIsLeft();
});

test('a cluster that is down blocks the lane, which goes on by itself; a run that had begun needs no Nomad to end', async () => {
  const [server] = cluster.agents;
  await server.setEligible(false);
  const { site, daemon } = await midRun(cluster, { lane: { poll_interval: '1s' } });
  await server.setEligible(true);
  await server.kill();
  site.release();
  await daemon.event('merged', 'a');
  site.origin.branch('b');
  await daemon.enqueue('b');
  expect((await daemon.event('blocked')).reason).toMatch(/Nomad at http:.* does not answer: .*ECONNREFUSED/);

  // The first job is still to be purged, and a crash must not forget that.
  await daemon.kill('SIGKILL');
  const next = await site.start();
  await server.start();
  await Promise.all([next.event('unblocked'), next.event('merged', 'b')]);
  expect(resultsOf(next)).toEqual(['green', 'green']);
  await site.noJobIsLeft();
});
