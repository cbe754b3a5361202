import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { createUser } from '../../support/command.ts';
import { daemonSite } from '../../support/daemon.ts';
import { startCi } from '../../support/forges/ci.ts';
import { useGitea } from '../../support/forges/gitea.ts';
import type { ForgeWorld } from '../../support/forges/world.ts';
import { NO_BROKEN_FILES } from '../../support/lane.ts';
import { git } from '../../support/origin.ts';
import { PATHS } from './serialized.ts';

const createWorld = useGitea();

function siteFor({ access }: ForgeWorld, lane: object) {
  const where = { repo: access.repo, forge: 'gitea', token_file: access.tokenFile, poll_interval: '1s' };
  return daemonSite({ lane: { ...where, ...lane }, gate: { command: NO_BROKEN_FILES } });
}

const askedToMerge = (world: ForgeWorld) => [...new Set(world.api.merges().map(({ pr }) => pr))];

test('of five labelled PRs three are merged in order, the broken one is told, and the unapproved one waits', async () => {
  const world = await createWorld();
  await world.protect({ reviews: 1, checks: ['build'] });
  for (const name of ['a', 'BROKEN-totals', 'b', 'unapproved', 'c']) {
    const { pr, head } = await world.open({ branch: name });
    await world.postCheck(head, 'build', 'passed');
    if (name !== 'unapproved') await world.approve(pr);
    await world.label(pr, 'lane');
  }
  const site = siteFor(world, { label: 'lane' });
  const daemon = await site.start();
  await daemon.event('gate');
  for (const pr of [1, 3, 5]) await daemon.event('merged', pr);
  await daemon.event('failed', 2);
  await until(async () => (await world.pull(2)).labels.length === 0);
  await until(async () => (await daemon.call('lane.status')).in_flight === 0);

  expect(askedToMerge(world)).toEqual([1, 3, 5]);
  expect(world.files()).toEqual(['README', 'a', 'b', 'c']);
  expect(daemon.events.findLast(({ type }) => type === 'certified')).toMatchObject({ tree: world.tree() });
  expect(await world.comments(2)).toEqual([
    expect.stringMatching(/did not land[^]*BROKEN-totals[^]*set the label `lane` again/),
  ]);
  expect((await site.cli('status')).stdout).toMatch(/#4 .*not.ready .*0 of 1 required approvals/);
  const audit = await site.cli('audit', '--json');
  expect([
    audit.code,
    JSON.parse(audit.stdout).commits.filter(({ status }) => status === 'outside').length,
  ]).toEqual([0, 1]);
  const passed = daemon.events.flatMap((event) =>
    event.type === 'gate' && event.result === 'green' ? event.prs : [],
  );
  for (const { pr, pin } of world.api.merges())
    expect([passed.includes(pr), pin]).toEqual([true, (await world.pull(pr)).head]);

  await world.push('main', { outside: '' });
  expect((await site.cli('audit')).code).toBe(1);
});

test('three paths ask at once: they merge in turn, but for the one that withdraws', async () => {
  const world = await createWorld();
  await world.protect({ checks: ['test'], upToDate: true });
  startCi(world);
  const pulls = [await world.open(), await world.open(), await world.open()];
  await until(async () => (await world.statuses(pulls[2].head)).length);
  const site = siteFor(world, { strategy: 'serialized' });
  const daemon = await site.start();
  const asked = [];
  const clients = await Promise.all(
    PATHS.map((path) =>
      site.client({
        onAuthorize: (request) => ({
          authorized: asked.push([path, request.path]) !== 2,
          reason: 'withdrawn',
        }),
      }),
    ),
  );
  const decisions = await Promise.all(
    pulls.map(({ pr, head }, at) =>
      clients[at].call('lane.request_merge', { pr, head_sha: head, path: PATHS[at] }),
    ),
  );
  await until(() => daemon.events.filter((event) => 'final' in event && event.final).length === 3);

  const deferred = { decision: 'deferred', reason: 'not at the front of the lane' };
  const [first, second, third] = daemon.events.flatMap((event) =>
    event.type === 'queued' ? [Number(event.pr)] : [],
  );
  expect([first, second, third].map((pr) => decisions[pr - 1])).toMatchObject([
    { decision: 'front' },
    deferred,
    deferred,
  ]);
  expect(asked).toEqual([first, second, third].map((pr) => [PATHS[pr - 1], PATHS[pr - 1]]));
  expect(await daemon.event('failed')).toMatchObject({ pr: second, kind: 'refused' });
  expect([askedToMerge(world), await world.openPulls()]).toEqual([[first, third], [second]]);
  expect(git(world.path, 'rev-parse', 'main^2^2')).toBe(world.tips()[1]);
  expect(await until(async () => (await world.comments(second))[0])).toContain(
    `have \`${PATHS[second - 1]}\` ask`,
  );
});

test('a direct lane, and one that is not configured, answer with no call to the forge', async () => {
  const world = await createWorld();
  const { pr, head } = await world.open();
  const daemon = await siteFor(world, { strategy: 'direct' }).start();
  for (const lane of ['app', 'another']) {
    const answer = await daemon.call('lane.request_merge', { lane, pr, head_sha: head, path: 'relay' });
    expect(answer.decision).toBe('direct');
  }
  await daemon.kill();
  expect(world.api.calls).toEqual([]);
});

test('a daemon killed mid-check, and again between two merges, lands the train on one CI run and leaves no branch', async () => {
  const world = await createWorld();
  const ci = startCi(world);
  const rows = [await world.open(), await world.open()].map(({ pr }) => ({ pr }));
  const site = siteFor(world, { gate: { checks: ['test'] } });
  const candidates = () => world.branches().filter((branch) => branch.startsWith('lane/'));
  ci.held = true;
  let daemon = await site.start();
  await daemon.call('lane.batch', { rows });
  await until(() => candidates().length > 0);
  await daemon.kill('SIGKILL');

  daemon = await site.start();
  world.api.after('merge', () => world.tips().length > 1 && daemon.kill('SIGKILL'), Infinity);
  ci.held = false;
  await daemon.exited;
  const last = await site.start();
  await last.event('certified');

  expect(last.events.flatMap((event) => (event.type === 'merged' ? [event.pr] : []))).toEqual([1, 2]);
  expect([ci.ran.length, world.tree(), candidates()]).toEqual([1, world.tree(ci.passed[0]), []]);
});

test('run: a dry run changes nothing, and the real one lands a train on the checks', async () => {
  const world = await createWorld();
  await world.protect({ checks: ['test'] });
  startCi(world);
  for (const branch of ['a', 'BROKEN-totals', 'b']) await world.open({ branch });
  await until(async () => (await world.statuses(world.tip('b'))).length);
  const user = createUser();
  const run = (...args: string[]) =>
    user.run(
      ['run', '--repo', world.access.repo, '--forge', 'gitea', '--checks', 'test', ...args, '1', '2', '3'],
      { env: world.env },
    );
  const refs = git(world.path, 'for-each-ref');

  const dry = await run('--dry-run');
  expect([dry.exitCode, git(world.path, 'for-each-ref'), world.api.writes()]).toEqual([0, refs, []]);
  expect(dry.stdout).toMatch(/#1[^]*#2[^]*#3/);

  const { exitCode, stdout } = await run();
  expect(stdout).toMatch(/landed +#1 [^]*failed +#2 [^]*BROKEN-totals/);
  expect([exitCode, world.files(), world.branches()]).toEqual([
    1,
    ['README', 'a', 'b'],
    ['BROKEN-totals', 'a', 'b', 'main'],
  ]);
  expect(await world.comments(2)).toEqual([expect.stringContaining('BROKEN-totals')]);
});
