import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { until } from '../support/basics.ts';
import { type Nomad, startNomad } from '../support/nomad.ts';
import { HOLD, logOf, midRun, nomadSite, resultsOf } from '../support/nomad-site.ts';

let cluster: Nomad;
beforeAll(async () => {
  cluster = await startNomad();
  return cluster.stop;
});

test('a run lasts through a reload, a crash and a stop, and its log is whole', async () => {
  const count =
    '(n=0; until [ -e $SHARED/go ]; do n=$((n+1)); echo $n; sleep 0.01; done; echo $n > $SHARED/count) &';
  const { site, daemon } = await midRun(cluster, { gate: { command: `${count} ${HOLD}; wait` } });
  const jobs = await cluster.jobIds();
  async function logGrows(current) {
    const { length } = await logOf(current, 'run-1');
    await until(async () => (await logOf(current, 'run-1')).length > length);
  }
  site.edit((config) => (config.lanes.app.batch_size = 2));
  await daemon.call('lane.reload');
  await logGrows(daemon);
  await daemon.kill('SIGKILL');
  const second = await site.start();
  await logGrows(second);
  expect(await second.kill('SIGTERM')).toBe(0);
  expect(await cluster.jobIds()).toEqual(jobs);

  // It ends while no daemon is there to hear of it.
  site.release();
  const last = Number(await until(() => site.lines('count')[0]));
  const third = await site.start();
  expect(await third.event('merged', 'a')).toMatchObject({ run_id: 'run-1' });
  expect(site.lines('starts')).toHaveLength(1);
  const lines = readFileSync(join(site.dir, 'state/logs/run-1.log'), 'utf8').split('\n').slice(2, -1);
  expect(lines.map(Number)).toEqual(Array.from({ length: last }, (_, at) => at + 1));
  await site.noJobIsLeft();
});

test('a drain waits for a job, and lands its PR', async () => {
  const { site, daemon } = await midRun(cluster);
  const draining = site.command(['drain']);
  await until(async () => (await daemon.call('lane.status')).draining);
  site.release();
  expect(await draining.exited).toBe(0);
  expect(site.origin.files()).toContain('a');
  expect(await cluster.jobIds()).toEqual([]);
});

test.for([
  ['the base has moved', (site) => site.origin.push('main', { other: '' })],
  ['the command has changed', (site) => site.edit((config) => (config.lanes.app.gate.command += '; true'))],
  [
    'the gate runs here now',
    (site) =>
      site.edit((config) => {
        delete config.workers;
        delete config.lanes.app.gate.nomad;
      }),
  ],
] as const)('after a crash, the job is purged if %s', async ([, change]) => {
  const { site, daemon } = await midRun(cluster);
  const [job] = await cluster.jobIds();
  await daemon.kill('SIGKILL');
  change(site);
  const next = await site.start();
  await until(async () => !(await cluster.jobIds()).includes(job));
  site.release();
  await next.event('merged', 'a');
  expect(resultsOf(next)).toEqual(['cancelled', 'green']);
  await site.noJobIsLeft();
});

test('the job of a lane that is removed is purged, by a reload or after a crash', async () => {
  const { site, daemon } = await midRun(cluster);
  const written = readFileSync(site.configFile);
  const remove = () =>
    site.edit((config) => (config.lanes = { aside: { repo: site.origin.path, strategy: 'direct' } }));
  remove();
  await daemon.call('lane.reload');
  await site.noJobIsLeft();

  writeFileSync(site.configFile, written);
  await daemon.call('lane.reload');
  await site.started(2);
  await daemon.kill('SIGKILL');
  remove();
  await site.start();
  await site.noJobIsLeft();
});

test("a job of this daemon's that it has no record of is purged, and another's is left alone", async () => {
  const { site, daemon } = await midRun(cluster);
  const [id] = await cluster.jobIds();
  await daemon.kill('SIGKILL');
  const job = await cluster.api(`job/${id}`);
  const others = 'merge-lane-000000000000-run-1-0000';
  for (const ID of [`${id}0`, others])
    await cluster.api('jobs', 'POST', { Job: { ...job, ID, Datacenters: ['moon'] } });
  await site.start();
  await expect.poll(async () => (await cluster.jobIds()).sort()).toEqual([others, id]);
});

test('no job is left, and the PRs land, wherever the daemon is killed', async () => {
  const site = await nomadSite(cluster, { config: { k: 2 }, gate: { command: 'true' } });
  const moments = ['run started', 'Nomad job', 'running on', '"verdict"'];
  for (const [at, moment] of moments.entries()) {
    const daemon = await site.start();
    site.origin.branch(`pr-${at}`);
    await daemon.enqueue(`pr-${at}`);
    const lastLines = async () => JSON.stringify((await daemon.call('lane.status')).lanes[0].batches);
    await until(
      async () =>
        (daemon.stderr + (await lastLines())).includes(moment) || daemon.stderr.includes('"verdict"'),
    );
    await daemon.kill('SIGKILL');
  }
  const last = await site.start();
  await Promise.all(moments.map((_, at) => last.event('merged', `pr-${at}`)));
  await site.noJobIsLeft();
});
