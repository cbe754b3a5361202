import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { until } from '../support/basics.ts';
import { startCi } from '../support/forges/ci.ts';
import { connectTo } from '../support/forges/connect-world.ts';
import { useGitea } from '../support/forges/gitea.ts';
import { git } from '../support/origin.ts';
import { start } from './start.ts';

const createWorld = useGitea();

test('reads a PR in four calls under full protection and two under none, plus one for the branch', async () => {
  const { world, lane } = await start(createWorld);
  const prs = [(await world.open()).pr, (await world.open()).pr];
  await lane.forge.readPulls(prs, 'main');
  expect(world.api.calls.splice(0)).toHaveLength(1 + 2 * 2);
  await world.protect({ reviews: 1, checks: ['build'] });
  await world.approve(prs[0]);
  await world.postCheck((await world.pull(prs[0])).head, 'build', 'passed');
  await lane.forge.readPulls(prs, 'main');
  expect(world.api.calls).toHaveLength(1 + 2 * 4);
});

test('agrees with Gitea on patterns, warnings and a rule that names no check', async () => {
  const { world, readiness, merge } = await start(createWorld);
  const { pr, head } = await world.open();
  await world.protect({});
  await world.call('owner', 'PATCH', '/branch_protections/main', { enable_status_check: true });
  expect((await readiness(pr)).kind).toBe('pending');
  expect((await merge(pr, head)).kind).toBe('refused');
  await world.protect({ checks: ['ci / {lint,test} (*)'] });
  await world.postCheck(head, 'ci / docs (push)', 'failed');
  await world.postCheck(head, 'ci / lint (push)', 'passed');
  await world.postCheck(head, 'ci / test (push)', 'failed');
  expect((await readiness(pr)).kind).toBe('unmet');
  expect((await merge(pr, head)).kind).toBe('refused');
  await world.call('maintainer', 'POST', `/statuses/${head}`, {
    context: 'ci / test (push)',
    state: 'warning',
  });
  expect((await readiness(pr)).kind).toBe('ready');
  expect((await merge(pr, head)).kind).toBe('merged');
});

test('a stale approval counts only where the token can read that Gitea counts it', async () => {
  const { world, lane, readiness, merge } = await start(createWorld);
  await world.protect({ reviews: 1, upToDate: true });
  const { pr } = await world.open();
  await world.approve(pr);
  const head = await world.push(pr, { late: 'late\n' });
  await until(async () => (await readiness(pr)).reason?.includes('given again'));

  await world.call('owner', 'PUT', '/collaborators/lane', { permission: 'admin' });
  expect((await lane.account.read()).admin).toBe(true);
  expect((await lane.rules.read('main')).upToDate).toBe(true);
  expect(await lane.read(pr)).toMatchObject({ behind: false });
  expect((await readiness(pr)).kind).toBe('ready');
  await world.push('main', { moved: 'moved\n' });
  await until(async () => (await lane.read(pr)).behind);
  await world.call('owner', 'PATCH', '/branch_protections/main', { ignore_stale_approvals: true });
  expect((await readiness(pr)).kind).toBe('unmet');
  expect((await merge(pr, head)).kind).toBe('refused');
});

test('an account that is not on the merge allowlist blocks the lane, not the PR', async () => {
  const { world, lane, readiness, merge } = await start(createWorld);
  const { pr, head } = await world.open();
  await world.protect({});
  await readiness(pr);
  const allowlist = { enable_merge_whitelist: true, merge_whitelist_usernames: ['maintainer'] };
  await world.call('owner', 'PATCH', '/branch_protections/main', allowlist);
  expect((await lane.rules.read('main')).obstacle.remedy).toContain('allowlist');
  await expect(merge(pr, head)).rejects.toMatchObject({ kind: 'auth' });
  await world.protect({ noMergeCommits: true });
  await expect(merge(pr, head)).rejects.toMatchObject({ kind: 'rules' });
});

test('a dependency holds a PR while it is open or cannot be read, and its 500 is no lost reply', async () => {
  const { world, readiness, merge } = await start(createWorld);
  const { pr, head } = await world.open();
  await readiness(pr);
  const issue = await world.addDependency(pr);
  const naming = { reason: expect.stringContaining(`#${issue}`) };
  expect(await readiness(pr)).toEqual({ kind: 'unmet', ...naming });
  expect(await merge(pr, head)).toEqual({ kind: 'refused', ...naming });
  world.api.fail('merge', { status: 504 });
  expect((await merge(pr, head)).kind).toBe('unconfirmed');

  await world.call('owner', 'PATCH', `/issues/${issue}`, { state: 'closed' });
  expect((await readiness(pr)).kind).toBe('ready');
  world.api.fail('merge', { status: 500 });
  expect((await merge(pr, head)).kind).toBe('unconfirmed');
  await world.call('owner', 'PATCH', '', { has_issues: false });
  expect(await readiness(pr)).toEqual({ kind: 'unmet', reason: expect.stringContaining('cannot read') });
  const tracker = { enable_issue_dependencies: false };
  await world.call('owner', 'PATCH', '', { has_issues: true, internal_tracker: tracker });
  expect((await readiness(pr)).kind).toBe('ready');
});

test('a protected file stops any PR that carries it, as it would a batch PR', async () => {
  const { world, readiness, merge } = await start(createWorld);
  await world.protect({});
  await world.amendRule({ protected_file_patterns: 'secret*' });
  const inner = await world.open({ files: { secret: '' } });
  const outer = await world.open({ from: inner.branch });
  await readiness(outer.pr);
  expect(await merge(outer.pr, outer.head)).toEqual({
    kind: 'refused',
    reason: 'Changed protected files',
    forItsChanges: true,
  });
});

test('a server that cannot sign blocks the lane, not the PR, and an admin is told up front', async () => {
  const { world, lane, readiness, merge } = await start(createWorld);
  const { pr, head } = await world.open();
  await world.protect({});
  await world.amendRule({ require_signed_commits: true });
  await readiness(pr);
  await expect(merge(pr, head)).rejects.toMatchObject({ kind: 'rules' });
  await world.call('owner', 'PUT', '/collaborators/lane', { permission: 'admin' });
  expect(await lane.rules.read('main')).toMatchObject({
    signedCommits: true,
    obstacle: { reason: expect.stringContaining('signed commits') },
  });
  for (const method of ['squash', 'linear'] as const) {
    await expect(merge(pr, head, { method, message: null })).rejects.toThrow(/wont sign/);
  }
});

test('`linear` is a fast-forward where that is allowed, and else a rebase', async () => {
  const { world, readiness, merge } = await start(createWorld);
  await world.protect({});
  const [first, second] = [await world.open(), await world.open()];
  const linear = { method: 'linear', message: null } as const;
  await readiness(first.pr);
  await merge(first.pr, first.head, linear);
  expect(world.tip()).toBe(first.head);
  await world.call('owner', 'PATCH', '', { has_pull_requests: true, allow_fast_forward_only_merge: false });
  expect((await merge(second.pr, second.head, linear)).kind).toBe('merged');
  expect(git(world.path, 'log', '-1', '--format=%P %s', 'main')).toBe(
    `${first.head} Change ${second.branch}`,
  );
});

test('a token that may only read is told apart from its account, which may write', async () => {
  const { world, lane } = await start(createWorld);
  expect((await lane.account.read()).mayWrite).toBe(true);
  const { token } = await world.server.mint('lane', ['read:repository', 'read:user']);
  writeFileSync(world.access.tokenFile, token);
  expect((await (await connectTo(world)).account.read()).mayWrite).toBe(false);
});

test('the stand-in CI finds a branch whose ref has been packed', async () => {
  const world = await createWorld();
  const { head } = await world.open();
  git(world.path, 'pack-refs', '--all');
  startCi(world);
  await expect.poll(() => world.statuses(head)).toMatchObject([{ name: 'test', state: 'passed' }]);
});

test.for(['allow_manual_merge', 'autodetect_manual_merge'])(
  'marks a carried PR merged under %s',
  async (setting) => {
    const { world, readiness, merge } = await start(createWorld);
    await world.call('owner', 'PATCH', '', { has_pull_requests: true, [setting]: true });
    const inner = await world.open();
    const outer = await world.open({ from: inner.branch });
    await readiness(outer.pr);
    await merge(outer.pr, outer.head);
    const tip = world.tip();
    // However slow Gitea is, the adapter's first wait lasts until it has noticed.
    const sleep = () => until(async () => (await world.pull(inner.pr)).state === 'merged');
    const { pulls } = await connectTo(world, { ...systemClock, sleep });
    expect(await pulls.ensureMarkedMerged(inner.pr, tip)).toBe(true);
    expect((await world.pull(inner.pr)).state).toBe('merged');
    expect(world.tip()).toBe(tip);
  },
);

test('a label set as the PR is opened counts for its first head, however slow the opening', async () => {
  const { world, lane } = await start(createWorld);
  const { pr: first, head, branch } = await world.open();
  await world.label(first, 'lane');
  await world.close(first);
  const [{ id }] = await world.call('owner', 'GET', '/labels');
  const wanted = { head: branch, base: 'main', title: 'Labelled at once', labels: [id] };
  // Gitea writes the PR's ref between its two records, which takes a while in a large repository.
  const slowly = '#!/bin/sh\n[ "$1" != prepared ] || sleep 3\n';
  writeFileSync(join(world.path, 'hooks/reference-transaction'), slowly, { mode: 0o755 });
  const { number: pr } = await world.call('maintainer', 'POST', '/pulls', wanted);
  expect(await lane.labels.lastSet({ pr, head }, 'lane')).toMatchObject({
    mayMerge: true,
    headCameFirst: true,
  });
});

test("a label on a PR that was opened empty does not count for another's first push", async () => {
  const { world, lane } = await start(createWorld);
  await world.call('owner', 'POST', '/branches', { new_branch_name: 'empty' });
  const { id } = await world.call('owner', 'POST', '/labels', { name: 'lane', color: '#00aa00' });
  const wanted = { head: 'empty', base: 'main', title: 'Nothing yet', labels: [id] };
  const { number: pr } = await world.call('maintainer', 'POST', '/pulls', wanted);
  const head = await world.push('empty', { late: '' });
  await until(async () =>
    JSON.stringify(await world.call('owner', 'GET', `/issues/${pr}/timeline`)).includes(head),
  );
  expect((await lane.labels.lastSet({ pr, head }, 'lane')).headCameFirst).toBe(false);
});

test('finds a label behind a long review, whose pages of the timeline come back empty', async () => {
  const { world, lane } = await start(createWorld);
  const { pr, head, branch } = await world.open();
  const comments = Array.from({ length: 100 }, (_, n) => ({
    path: branch,
    new_position: 1,
    body: `Nit ${n}`,
  }));
  await world.call('maintainer', 'POST', `/pulls/${pr}/reviews`, {
    event: 'COMMENT',
    body: 'Nits',
    comments,
  });
  await world.label(pr, 'lane');
  expect(await lane.labels.lastSet({ pr, head }, 'lane')).toMatchObject({ headCameFirst: true });
});

test("beside a team that may only label, a label counts where its setter's right can be shown", async () => {
  const { world, lane } = await start(createWorld);
  const { pr, head } = await world.open();
  const mayMerge = async (label: string) => (await lane.labels.lastSet({ pr, head }, label)).mayMerge;
  await world.label(pr, 'by-owner', 'owner');
  await world.label(pr, 'by-stranger', 'stranger');
  expect([await mayMerge('by-owner'), await mayMerge('by-stranger')]).toEqual([true, false]);
  await world.call('owner', 'PUT', '/collaborators/lane', { permission: 'admin' });
  expect(await mayMerge('by-stranger')).toBe(false);
  await world.call('owner', 'PUT', '/collaborators/stranger', { permission: 'write' });
  expect(await mayMerge('by-stranger')).toBe(true);
});

test("in a person's repository, a label counts while its setter may write", async () => {
  const { world } = await start(createWorld);
  const { pr, head } = await world.open();
  await world.label(pr, 'lane');
  const { name } = await world.call('owner', 'POST', '/transfer', { new_owner: 'owner' });
  const grant = (user: string, permission: string) =>
    world.server.as('owner', 'PUT', `/repos/owner/${name}/collaborators/${user}`, { permission });
  await grant('lane', 'write');
  await grant('maintainer', 'write');
  const lane = await connectTo({
    ...world,
    access: { ...world.access, repo: `${world.api.url}/owner/${name}` },
  });
  expect((await lane.labels.lastSet({ pr, head }, 'lane')).mayMerge).toBe(true);
  await grant('maintainer', 'read');
  expect((await lane.labels.lastSet({ pr, head }, 'lane')).mayMerge).toBe(false);
});
