import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { beforeAll, expect, test } from 'vitest';
import { type Nomad, startNomad } from '../support/nomad.ts';
import { HOLD, logOf, nomadSite, resultsOf } from '../support/nomad-site.ts';
import { createOrigin, git } from '../support/origin.ts';
import { addLfsObject, pin } from '../support/outside-content.ts';

let cluster: Nomad;
beforeAll(async () => {
  cluster = await startNomad();
  return cluster.stop;
});

test('jobs run side by side, stream their logs, and land what passes', async () => {
  const site = await nomadSite(cluster, {
    config: { k: 3 },
    lane: { batch_size: 1 },
    gate: {
      command: `echo "first é $PASSED $(git describe --tags) $(git log -1 --format=%s origin/main)"; ${HOLD}; seq 200000`,
      pass_env: ['PASSED'],
    },
  });
  git(site.origin.path, 'tag', '-a', '-m', 'One', 'v1', 'main');
  for (const pr of ['a', 'b', 'c']) site.origin.branch(pr);
  const daemon = await site.start({ PASSED: 'on' });
  await daemon.enqueue('a', 'b', 'c');
  await site.started(3);
  expect(site.lines('starts').sort()).toEqual(['0', '1', '2']);
  expect(await cluster.jobIds()).toHaveLength(3);
  await expect
    .poll(() => logOf(daemon, 'run-1'))
    .toMatch(/Nomad job merge-lane-.*\n.*running on .*\nfirst é on v1-\d+-g\w+ Change main\n$/);
  await expect
    .poll(async () => (await daemon.call('lane.status')).lanes[0].batches[0].last_line)
    .toMatch(/^first é/);

  site.release();
  await daemon.event('merged', 'c');
  const { run_id } = await daemon.event('gate');
  const numbers = readFileSync(join(site.dir, `state/logs/${run_id}.log`), 'utf8')
    .split('\n')
    .slice(3, -1);
  expect(numbers.join()).toBe(Array.from({ length: 200_000 }, (_, at) => at + 1).join());
  expect(globSync('*/app/git/mirror.git/HEAD', { cwd: site.workDir })).toHaveLength(1);
  await site.noJobIsLeft();
});

test('a red names its tests from JUnit, probes find the culprit, and secrets stay out of the report', async () => {
  const suite = `for f in BROKEN*; do [ ! -e $f ] || { echo "with $API_TOKEN"; echo "<testsuite><testcase classname='t' name='$f'><failure message='no'/></testcase></testsuite>" > out.xml; exit 1; }; done`;
  const site = await nomadSite(cluster, {
    gate: {
      command: suite,
      probe: `cat $MERGE_LANE_TESTS_FILE; ${suite}`,
      junit: 'out.xml',
      pass_env: ['API_TOKEN'],
    },
    lane: { strategy: 'bisect' },
  });
  for (const pr of ['good', 'BROKEN']) site.origin.branch(pr);
  const daemon = await site.start({ API_TOKEN: 'not-for-the-log-123' });
  await daemon.enqueue('good', 'BROKEN');
  const failed = await daemon.event('failed', 'BROKEN');
  await daemon.event('merged', 'good');
  expect(failed).toMatchObject({
    kind: 'tests',
    tests: [expect.stringContaining('BROKEN')],
    excerpt: expect.stringContaining('with '),
  });
  expect(await logOf(daemon, (await daemon.event('probe')).run_id)).toContain(failed.tests[0]);
  expect(JSON.stringify(daemon.events) + (await logOf(daemon, 'run-1'))).not.toContain('not-for-the-log');
  await site.noJobIsLeft();
});

test('a run that is cancelled loses its job and gets its teardown, and one that hangs is red', async () => {
  const site = await nomadSite(cluster, {
    gate: {
      command: HOLD,
      teardown:
        'cd $SHARED; echo begun >> teardowns; until [ -e finish ]; do sleep 0.05; done; echo done >> teardowns',
    },
  });
  site.origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await site.started(1);
  await daemon.call('lane.pause');
  await daemon.call('lane.cancel', { batch_id: 'batch-1' });
  await site.noJobIsLeft();
  // The slot is not free until then, or this teardown could undo the next run's setup.
  await expect.poll(() => site.lines('teardowns')).toEqual(['begun']);
  expect(await daemon.call('lane.status')).toMatchObject({ in_flight: 1 });
  writeFileSync(join(site.shared, 'finish'), '');
  await daemon.event('outcome');
  expect(site.lines('teardowns')).toEqual(['begun', 'done']);

  site.edit((config) => (config.lanes.app.gate.timeout = '300ms'));
  await daemon.call('lane.reload');
  await daemon.call('lane.resume');
  await expect.poll(() => resultsOf(daemon).slice(0, 2)).toEqual(['cancelled', 'red']);
  expect(await logOf(daemon, 'run-1')).toContain('The run was stopped.');
  expect(await logOf(daemon, 'run-2')).toContain('The gate timed out');
});

test('submodules and LFS content come through the daemon, and a warm run fetches only what is new', async () => {
  const command =
    'cat big.bin sub/inner.bin sub/sub/README && git -C sub describe --tags && git status --short';
  const site = await nomadSite(cluster, { gate: { command } });
  const { origin } = site;
  const attributes = { '.gitattributes': '*.bin filter=lfs\n' };
  const [outer, inner] = [createOrigin(), createOrigin({ README: 'innermost\n' })];
  outer.push('main', { ...attributes, 'inner.bin': addLfsObject(outer, 'in the submodule\n') });
  git(outer.path, 'tag', 'v7', pin(outer, 'main', inner.path, inner.tip()));
  const noise = Array.from({ length: 20_000 }, () => Math.random().toString(36)).join('');
  origin.push('main', { ...attributes, 'big.bin': addLfsObject(origin, 'large\n'), noise });
  pin(origin, 'main', outer.path, outer.tip());
  origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await daemon.event('merged', 'a');
  expect(await logOf(daemon, 'run-1')).toMatch(/\nlarge\nin the submodule\ninnermost\nv7\n$/);

  const sizes = () =>
    new Map(
      globSync(['**/*.pack', '**/lfs/objects/**'], { cwd: site.workDir, absolute: true }).map((file) => [
        file,
        readFileSync(file).length,
      ]),
    );
  const cold = sizes();
  origin.branch('b', { 'big.bin': addLfsObject(origin, 'larger\n') });
  await daemon.enqueue('b');
  await daemon.event('merged', 'b');
  expect(await logOf(daemon, 'run-2')).toContain('\nlarger\nin the submodule');
  const added = [...sizes()].filter(([file]) => !cold.has(file)).map(([, bytes]) => bytes);
  expect(Math.max(...cold.values())).toBeGreaterThan(100_000);
  expect(added).toEqual([expect.any(Number), expect.any(Number)]);
  expect(Math.max(...added)).toBeLessThan(2000);

  // The daemon finds this before any job is made.
  pin(origin, 'elsewhere', inner.path, inner.tip());
  await daemon.enqueue('elsewhere');
  expect((await daemon.event('not_ready', 'elsewhere')).reason).toContain('new or changed address');
});

test('a node mends a mirror that was damaged', async () => {
  const site = await nomadSite(cluster, { gate: { command: 'git log -3 && cat README' } });
  for (const pr of ['a', 'b']) site.origin.branch(pr);
  const daemon = await site.start();
  await daemon.enqueue('a');
  await daemon.event('merged', 'a');
  for (const pack of globSync('**/*.pack', { cwd: site.workDir, absolute: true })) {
    chmodSync(pack, 0o600);
    writeFileSync(pack, 'PACK');
  }
  await daemon.enqueue('b');
  await daemon.event('merged', 'b');
  expect(resultsOf(daemon)).toEqual(['green', 'green']);
});

test('a named gate is given only its inputs, and runs only when they change', async () => {
  const site = await nomadSite(cluster, { config: { k: 2 } });
  const command = 'echo $MERGE_LANE_GATE $(ls -A) >> $SHARED/seen';
  site.edit(({ lanes: { app } }) => {
    delete app.gate;
    app.gates = Object.fromEntries(
      ['api', 'web'].map((name) => [name, { ...site.onCluster, command, inputs: [`/${name}/`] }]),
    );
  });
  site.origin.push('main', { 'api/x': '1', 'web/x': '1' });
  const daemon = await site.start();
  for (const pr of ['a', 'b']) {
    site.origin.branch(pr, { 'api/x': pr });
    await daemon.enqueue(pr);
    await daemon.event('merged', pr);
  }
  expect(site.lines('seen').sort()).toEqual(['api README api', 'api README api', 'web README web']);
});

test('kept paths carry over on a node only from a tree that landed', async () => {
  const command =
    'echo "had $(cat cache/* ~/note 2>/dev/null | xargs)" >> $SHARED/seen; mkdir -p cache; ls pr-* | tail -1 | tee ~/note > cache/by';
  const site = await nomadSite(cluster, { gate: { command: `${command}; ${HOLD}`, keep: ['cache'] } });
  const daemon = await site.start();
  async function land(pr: string) {
    site.origin.branch(pr);
    await daemon.enqueue(pr);
    await daemon.event('merged', pr);
  }
  site.release();
  await land('pr-1');

  site.hold();
  site.origin.branch('pr-9');
  await daemon.enqueue('pr-9');
  await site.started(2);
  await daemon.call('lane.pause');
  site.release();
  await expect.poll(() => resultsOf(daemon)).toEqual(['green', 'green']);
  await daemon.call('lane.dequeue', { pr: 'pr-9' });
  await daemon.call('lane.resume');

  await land('pr-2');
  await land('pr-3');
  expect(site.lines('seen')).toEqual(['had ', 'had pr-1 pr-1', 'had pr-1 pr-1', 'had pr-2 pr-2']);
});

test("the gate sees neither its token, nor the node's folders, nor Nomad's", async () => {
  const site = await nomadSite(cluster);
  const command = `env; cat /proc/*/environ; echo "found: $(find ${site.workDir} ${cluster.dir} -name 'locks' -o -name 'client-id' -o -name logs)"; ${HOLD}`;
  site.edit(({ lanes: { app } }) =>
    Object.assign(app.gate, { command, mounts: [...app.gate.mounts, cluster.dir, dirname(site.workDir)] }),
  );
  site.origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await site.started(1);
  const job = await cluster.api(`job/${(await cluster.jobIds())[0]}`);
  const token = job.TaskGroups[0].Tasks[0].Env.MERGE_LANE_RUN_TOKEN;
  expect(JSON.stringify(job)).not.toContain('found:');

  // Even with the token from the job's record, the run cannot be taken over or ended.
  const { commit } = await daemon.event('candidate');
  for (const [path, body] of [
    ['claim', { protocol: 1, key: 'k'.repeat(64), node: 'other' }],
    ['result', { result: 'green', commit }],
  ] as const) {
    const headers = { authorization: `Bearer ${token}` };
    expect(
      (await fetch(`${site.workersUrl}/${path}`, { method: 'POST', headers, body: JSON.stringify(body) }))
        .status,
    ).toBe(401);
  }
  expect(resultsOf(daemon)).toEqual([]);
  site.release();
  await daemon.event('merged', 'a');
  const log = await logOf(daemon, 'run-1');
  expect(log).toContain('MERGE_LANE_TREE=');
  expect(log).toContain('found: \n');
  expect(log).not.toMatch(/RUN_TOKEN|NOMAD_/);
});

test('`run` uses the cluster too, and leaves no job when it is interrupted', async () => {
  const site = await nomadSite(cluster, { gate: { command: HOLD } });
  site.origin.branch('a');
  const interrupted = site.command(['run', '--config', site.configFile, 'a']);
  await site.started(1);
  expect(await interrupted.kill('SIGINT')).toBe(3);
  expect(await cluster.jobIds()).toEqual([]);
  site.release();
  expect(await site.cli('run', '--config', site.configFile, 'a')).toMatchObject({ code: 0 });
  expect(await cluster.jobIds()).toEqual([]);
});

test('doctor runs a job, with or without a daemon, and says what a node lacks', async () => {
  const site = await nomadSite(cluster);
  async function findings() {
    const { stdout } = await site.cli('doctor', '--json');
    expect(await cluster.jobIds()).toEqual([]);
    return JSON.parse(stdout)
      .filter(({ check }) => check === 'nomad')
      .map(({ result, detail }) => `${result}: ${detail}`);
  }
  const sound = [
    expect.stringMatching(/^ok: a job ran on /),
    expect.stringMatching(/^warning: The cluster has no ACLs/),
  ];
  expect(await findings()).toEqual(sound);
  await site.start();
  expect(await findings()).toEqual(sound);

  site.edit((config) => (config.workers.url = 'http://127.0.0.1:1'));
  expect(await findings()).toEqual([
    expect.stringMatching(/^failed: .*cannot reach the daemon at http:\/\/127.0.0.1:1\/.*ECONNREFUSED/),
  ]);
  site.edit((config) => (config.lanes.app.gate.nomad.work_dir = '/tmp'));
  expect(await findings()).toEqual([expect.stringMatching(/^failed: .*others may write to it/)]);
  site.edit((config) => (config.lanes.app.gate.nomad.datacenters = 'moon'));
  expect(await findings()).toEqual([
    expect.stringMatching(/^failed: Nomad cannot place the job: no node is ready/),
  ]);
});
