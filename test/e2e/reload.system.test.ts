import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir, until } from '../support/basics.ts';
import { daemonSite } from '../support/daemon.ts';
import { createGitHubWorld } from '../support/forges/github.ts';
import { createOrigin } from '../support/origin.ts';
import { scriptedPlane } from '../support/rpc.ts';

/** A daemon whose gate notes each start and its slot, and then waits for the file `go`. */
function heldSite({ gate = {}, ...more } = {}) {
  const dir = scratchDir();
  const command = `echo $MERGE_LANE_SLOT >> ${dir}/starts; echo before; until [ -e ${dir}/go ]; do sleep 0.05; done; git log -1 && echo after`;
  const site = daemonSite({ dir, gate: { command, ...gate }, ...more });
  const starts = () =>
    existsSync(join(dir, 'starts')) ? readFileSync(join(dir, 'starts'), 'utf8').trim().split('\n') : [];
  return { ...site, script: command, starts, release: () => writeFileSync(join(dir, 'go'), '') };
}

const otherLane = (command = 'true') => {
  const origin = createOrigin();
  return { origin, lane: { repo: origin.path, gate: { command, sandbox: 'none' } } };
};

test('a run goes on while its lane is changed, another is added, and k is raised', async () => {
  const site = heldSite();
  const lib = otherLane(site.script);
  site.origin.branch('a');
  lib.origin.branch('b');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await until(() => site.starts().length === 1);

  site.edit((config) => {
    Object.assign(config, { k: 2, on_event: 'true' });
    Object.assign(config.lanes.app, { batch_size: 4, commit: { name: 'Release Bot' } });
    config.lanes.lib = lib.lane;
  });
  expect(await site.cli('reload')).toMatchObject({
    code: 0,
    stdout:
      'Reloaded.\nAdded: lib\nChanged: k, lanes.app.batch_size, lanes.app.commit.name\nNeeds a restart: on_event\n',
  });
  await daemon.call('lane.batch', { lane: 'lib', rows: [{ pr: 'b' }] });
  await until(() => site.starts().length === 2);
  expect(await daemon.call('lane.status')).toMatchObject({
    k: 2,
    in_flight: 2,
    lanes: [{ batches: [{ run_id: 'run-1', last_line: 'before' }] }, {}],
  });
  site.release();
  await Promise.all([daemon.event('merged', 'a'), daemon.event('merged', 'b')]);

  expect(site.starts()).toEqual(['0', '1']);
  expect(site.origin.log('%cn')).toEqual(['Release Bot']);
  expect((await daemon.call('lane.log', { run_id: 'run-1' })).text).toMatch(/^before\n[^]*after\n$/);
  expect(daemon.events.filter(({ type }) => type === 'reloaded')).toMatchObject([
    { lane: 'app', changed: ['k', 'lanes.app.batch_size', 'lanes.app.commit.name'] },
    { lane: 'lib', changed: ['k', 'lanes.lib'] },
  ]);
  expect(await daemon.call('lane.reload')).toEqual({
    added: [],
    removed: [],
    changed: [],
    keys: [],
    needs_restart: ['on_event'],
  });
});

test('another lane does not get the slot of a run whose lane is being reloaded', async () => {
  const lib = otherLane();
  const site = heldSite();
  site.edit((config) => (config.lanes.lib = lib.lane));
  site.origin.branch('a');
  lib.origin.branch('b');
  const daemon = await site.start();
  await daemon.call('lane.batch', { lane: 'app', rows: [{ pr: 'a' }] });
  await until(() => site.starts().length === 1);
  await daemon.call('lane.batch', { lane: 'lib', rows: [{ pr: 'b' }] });
  for (const size of [2, 3, 4]) {
    site.edit((config) => (config.lanes.app.batch_size = size));
    expect(await daemon.call('lane.reload')).toMatchObject({ changed: ['app'] });
  }
  site.release();
  await Promise.all([daemon.event('merged', 'a'), daemon.event('merged', 'b')]);
  expect(daemon.events.filter(({ type }) => type === 'gate').map(({ lane }) => lane)).toEqual(['app', 'lib']);
});

test("a change to a gate's own settings stops its run, and the new gate judges the PR", async () => {
  const site = heldSite({ gate: { teardown: 'touch torn-down' } });
  site.origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await until(() => site.starts().length === 1);
  site.edit((config) => (config.lanes.app.gate.command = 'true'));
  expect(await daemon.call('lane.reload')).toMatchObject({
    changed: ['app'],
    keys: ['lanes.app.gate.command'],
  });
  expect(existsSync(join(site.dir, 'torn-down'))).toBe(true);
  expect(await daemon.event('merged', 'a')).toMatchObject({ run_id: 'run-2' });
  expect(await daemon.event('requeue')).toMatchObject({ reason: 'the settings of the gate changed' });
  expect(await daemon.event('gate')).toMatchObject({ run_id: 'run-1', result: 'cancelled' });
});

test('a removed lane keeps its rows for when it returns, and the dashboard follows', async () => {
  const site = heldSite({ config: { dashboard: { listen: '127.0.0.1:0' } } });
  site.origin.branch('a');
  const daemon = await site.start();
  const url = /The dashboard is at ([^"]+)/.exec(daemon.stderr)![1];
  const metrics = async () => (await fetch(`${url}metrics`)).text();
  await daemon.enqueue('a');
  await until(() => site.starts().length === 1);

  const { app } = site.edit(() => {}).lanes;
  site.edit((config) => Object.assign(config, { k: 3, lanes: { lib: otherLane().lane } }));
  expect(await daemon.call('lane.reload')).toMatchObject({ added: ['lib'], removed: ['app'] });
  expect(await daemon.call('lane.status')).toMatchObject({ in_flight: 0, lanes: [{ name: 'lib' }] });
  await expect(daemon.call('lane.row', { lane: 'app', pr: 'a' })).rejects.toMatchObject({
    code: 'unknown_lane',
  });
  expect(await metrics()).toMatch(/merge_lane_paused\{lane="lib"\} 0/);
  expect(await metrics()).toMatch(/merge_lane_slots 3/);
  expect(await metrics()).not.toMatch(/merge_lane_paused\{lane="app"/);
  const page = await fetch(`${url}live?lane=lib`);
  let seen = '';
  for await (const chunk of page.body!)
    if ((seen += Buffer.from(chunk).toString()).includes('"name":"lib","branch"')) break;

  site.release();
  site.edit((config) => (config.lanes.app = app));
  expect(await daemon.call('lane.reload')).toMatchObject({ added: ['app'] });
  expect(await daemon.event('merged', 'a')).toMatchObject({ row_id: 1 });
});

test('a bad file changes nothing, and every error is listed', async () => {
  const site = heldSite();
  site.origin.branch('a');
  const daemon = await site.start({ MERGE_LANE_TOKEN: '', GITEA_TOKEN: '' });
  await daemon.enqueue('a');
  await until(() => site.starts().length === 1);
  const good = readFileSync(site.configFile);
  async function refusalOf(change: (config) => unknown) {
    writeFileSync(site.configFile, good);
    site.edit((config) => change(Object.assign(config, { k: 5 })));
    const { code, stderr } = await site.cli('reload');
    expect(code).toBe(64);
    expect(stderr).toContain('The daemon keeps its old settings.');
    return stderr;
  }

  expect(
    await refusalOf((config) => Object.assign(config.lanes.app, { batch_size: 0, strategi: 'bisect' })),
  ).toMatch(/has 2 errors[^]*:\d+: lanes.app.batch_size[^]*:\d+: lanes.app.strategi/);
  // These show only when the lanes are opened.
  const unopened = await refusalOf((config) => {
    config.workers = { listen: 7339 };
    config.lanes.app.batch_size = 2;
    config.lanes.hosted = { repo: 'http://127.0.0.1:1/team/app', forge: 'gitea', gate: 'true' };
    config.lanes.far = {
      repo: createOrigin().path,
      gate: { command: 'true', nomad: { address: 'http://127.0.0.1:1' } },
    };
  });
  expect(unopened).toMatch(/lanes.hosted: There is no token[^]*lanes.far: .*Restart the daemon/);
  writeFileSync(site.configFile, 'lanes: [\n');
  for (const args of [[], ['--socket', site.socket]])
    expect(await site.cli('reload', ...args)).toMatchObject({
      code: 64,
      stderr: expect.stringMatching(/merge-lane.yaml:\d/),
    });

  expect(await daemon.call('lane.status')).toMatchObject({ k: 1, lanes: [{ name: 'app' }] });
  site.release();
  expect(await daemon.event('merged', 'a')).toMatchObject({ run_id: 'run-1' });
  expect(daemon.events.map(({ type }) => type)).not.toContain('reloaded');
});

test('rows that are sent during reloads are all kept', async () => {
  const site = daemonSite({ config: { k: 2 } });
  const prs = Array.from({ length: 8 }, (_, at) => `pr-${at}`);
  for (const pr of prs) site.origin.branch(pr);
  const [daemon, operator] = [await site.start(), await site.client()];
  for (const [at, pr] of prs.entries()) {
    site.edit((config) => (config.lanes.app.batch_size = at + 2));
    const [intake] = await Promise.all([daemon.enqueue(pr), operator.call('lane.reload')]);
    expect(intake.ignored).toEqual([]);
  }
  await Promise.all(prs.map((pr) => daemon.event('merged', pr)));
  expect(daemon.events.filter(({ type }) => ['blocked', 'tree_mismatch', 'failed'].includes(type))).toEqual(
    [],
  );
});

test("a shorter retention removes logs at once, and a new lane's token is hidden from the other lanes' gates", async () => {
  const shared = scratchDir();
  const site = daemonSite({
    gate: { command: `! cat ${shared}/token | grep opened`, sandbox: 'bwrap', mounts: [shared] },
  });
  const daemon = await site.start();
  site.origin.branch('a');
  await daemon.enqueue('a');
  await daemon.event('merged', 'a');

  writeFileSync(join(shared, 'token'), 'opened-0123456789');
  site.edit((config) => {
    config.retention = { logs: '1ms' };
    config.lanes.lib = { ...otherLane().lane, token_file: join(shared, 'token') };
  });
  expect(await daemon.call('lane.reload')).toMatchObject({ changed: [] });
  await expect(daemon.call('lane.log', { run_id: 'run-1' })).rejects.toMatchObject({ code: 'unknown_run' });
  site.origin.branch('b');
  await daemon.call('lane.batch', { lane: 'app', rows: [{ pr: 'b' }] });
  expect(await until(() => daemon.events.filter(({ type }) => type === 'gate')[1])).toMatchObject({
    result: 'green',
  });
});

test('a lane that is added gets its webhooks, and its rows from the control plane', async () => {
  const [world, lib] = [await createGitHubWorld(), otherLane()];
  const hosted = { repo: world.access.repo, forge: 'github' };
  const config = { control_plane: { socket: './cp.sock' }, webhooks: { listen: 0, secret_file: './secret' } };
  const site = daemonSite({ config, lane: hosted });
  writeFileSync(join(site.dir, 'secret'), 'a-webhook-secret');
  lib.origin.branch('b');
  await scriptedPlane(join(site.dir, 'cp.sock'), ({ params }) => ({
    result: { rows: params.lane === 'lib' ? [{ pr: 'b' }] : [] },
  }));
  const daemon = await site.start(world.env);
  const hook = async () =>
    (await fetch(`${/http:\S+\/hooks\//.exec(daemon.stderr)?.[0]}next`, { method: 'POST' })).status;
  expect(await hook()).toBe(404);
  site.edit(({ lanes }) =>
    Object.assign(lanes, { lib: lib.lane, next: { ...lanes.app, integration_branch: 'next' } }),
  );
  await daemon.call('lane.reload');
  expect(await hook()).toBe(401);
  await daemon.event('merged', 'b');
});

test('a bot that asked for a merge before a reload is still asked to authorize it', async () => {
  const site = heldSite({ lane: { strategy: 'serialized' } });
  const head = site.origin.branch('a');
  const daemon = await site.start();
  const bot = await site.client({ onAuthorize: () => ({ authorized: true }) });
  await bot.call('lane.request_merge', { pr: 'a', head_sha: head, path: 'sweep' });
  await until(() => site.starts().length === 1);
  site.edit((config) => (config.lanes.app.landing_timeout = '1h'));
  await daemon.call('lane.reload');
  site.release();
  expect(await daemon.event('merged', 'a')).toMatchObject({ run_id: 'run-1' });
});

test('a drain accepts rows, lands what passes, and stops the daemon; the next start goes on', async () => {
  const site = heldSite({ config: { k: 2 } });
  for (const pr of ['a', 'late']) site.origin.branch(pr);
  const daemon = await site.start();
  await daemon.enqueue('a');
  await until(() => site.starts().length === 1);
  const draining = site.command(['drain']);
  await until(async () => (await daemon.call('lane.status')).draining);
  await daemon.enqueue('late');
  expect(await daemon.call('lane.row', { pr: 'late' })).toMatchObject({
    reason: expect.stringContaining('draining'),
    eta: null,
  });
  await expect(daemon.call('lane.reload')).rejects.toMatchObject({ code: 'shutting_down' });

  site.release();
  expect(await draining.result()).toMatchObject({ code: 0, stdout: expect.stringContaining('Drained.') });
  expect(site.origin.files()).toContain('a');
  expect(site.starts()).toHaveLength(1);
  const next = await site.start();
  expect(await daemon.exited).toBe(0);
  await next.event('merged', 'late');
  expect(await site.cli('drain', '--json')).toMatchObject({ code: 0, stdout: '{"in_flight":0,"k":2}\n' });
});

test('a drain with a timeout stops the daemon all the same, and one whose daemon dies does not exit 0', async () => {
  const site = heldSite();
  site.origin.branch('a');
  const first = await site.start();
  await first.enqueue('a');
  await until(() => site.starts().length === 1);
  expect(await site.cli('drain', '--timeout', '30')).toMatchObject({ code: 64 });
  expect(await site.cli('drain', '--timeout', '100ms')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 batch unfinished'),
  });
  expect(await first.exited).toBe(0);

  const second = await site.start();
  await until(() => site.starts().length === 2);
  const draining = site.command(['drain']);
  await until(async () => (await second.call('lane.status')).draining);
  await second.kill('SIGKILL');
  expect(await draining.exited).toBe(3);
});
