import { createHmac } from 'node:crypto';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { until } from '../support/basics.ts';
import { serveApi } from '../support/forges/api.ts';
import { useGitea } from '../support/forges/gitea.ts';
import { gitEnv } from '../support/origin.ts';
import { callsOfSteadyPoll } from './poll-calls.ts';
import { followCommands, start } from './start.ts';

const createWorld = useGitea();

test('a steady poll with 20 open PRs takes 9 calls', async () => {
  const world = await createWorld();
  const { pr, branch } = await world.open();
  // One branch to many targets, made by one push, since each push starts Gitea three times.
  const bases = Array.from({ length: 19 }, (_, n) => `base-${n}`);
  const url = world.access.repo.replace('//', `//lane:${world.token}@`);
  const refs = bases.map((base) => `main:refs/heads/${base}`);
  await execa('git', ['push', '-q', url, ...refs], { cwd: world.path, env: gitEnv });
  await until(async () => (await world.call('owner', 'GET', '/branches?limit=50')).length === 21);
  for (const base of bases)
    await world.call('author', 'POST', '/pulls', { head: branch, base, title: 'More' });
  await world.protect({ reviews: 1, checks: ['build'] });
  expect(await callsOfSteadyPoll(world, pr)).toMatchObject({ calls: 9, readiness: { showsInList: true } });
});

test("a reader's comment proves no right, though Gitea lists readers among the assignees", async () => {
  const { world, lane } = await start(createWorld);
  const { as } = world.server;
  const { pr, head } = await world.open();
  const poll = await followCommands(lane);
  const { number } = await world.call('owner', 'POST', '/issues', { title: 'No PR' });
  await world.call('maintainer', 'POST', `/issues/${number}/comments`, { body: '/lane merge' });
  const id = await world.comment(pr, '/lane merge');
  const { comments } = await poll();
  expect(comments).toMatchObject([{ id }]);

  const triagers = (await world.call('owner', 'GET', '/teams')).find(({ name }) => name === 'triagers');
  const allow = (right: string) =>
    as('owner', 'PATCH', `/teams/${triagers.id}`, {
      name: 'triagers',
      permission: 'read',
      units_map: { 'repo.code': 'read', 'repo.pulls': right, 'repo.issues': right },
    });
  await allow('read');
  try {
    expect(await world.call('owner', 'GET', '/assignees')).toContainEqual(
      expect.objectContaining({ login: 'stranger' }),
    );
    expect((await lane.commands.commenter(comments[0], { head, into: 'main' })).mayMerge).toBe(false);
  } finally {
    await allow('write');
  }
});

test('a member of a team of admins is an admin only if that team is sure to have the repository', async () => {
  const { world, lane } = await start(createWorld);
  const { as } = world.server;
  const { pr, head } = await world.open();
  const poll = await followCommands(lane);
  await world.comment(pr, '/lane pause', 'maintainer');
  const [comment] = (await poll()).comments;
  const isAdmin = async () => (await lane.commands.commenter(comment, { head, into: 'main' })).isAdmin;
  const team = await as('owner', 'POST', '/orgs/acme/teams', { name: 'leads', permission: 'admin' });
  try {
    await as('owner', 'PUT', `/teams/${team.id}/members/maintainer`);
    expect(await isAdmin()).toBe(false);
    await world.call('owner', 'PUT', '/teams/leads');
    expect(await isAdmin()).toBe(true);
  } finally {
    await as('owner', 'DELETE', `/teams/${team.id}`);
  }
});

test('an admin account reads whether approvals survive a push', async () => {
  const { world, lane } = await start(createWorld);
  await world.protect({ reviews: 1 });
  await world.call('owner', 'PUT', '/collaborators/lane', { permission: 'admin' });
  expect((await lane.rules.readApprovalRules('main')).survivesPush).toBe(true);
  await world.amendRule({ dismiss_stale_approvals: true });
  expect((await lane.rules.readApprovalRules('main')).survivesPush).toBe(false);
});

test("with only the lane on the merge allowlist, a writer cannot merge, and the writer's label still counts", async () => {
  const { world, lane, readiness, merge } = await start(createWorld);
  await world.protect({});
  await world.amendRule({
    enable_push: false,
    enable_merge_whitelist: true,
    merge_whitelist_usernames: ['lane'],
    block_admin_merge_override: true,
  });
  const { pr, head } = await world.open();
  await world.label(pr, 'lane');
  await readiness(pr);
  for (const user of ['maintainer', 'owner'] as const) {
    const byHand = world.call(user, 'POST', `/pulls/${pr}/merge`, { Do: 'merge', force_merge: true });
    await expect(byHand).rejects.toThrow(/not allowed to merge/i);
  }
  expect((await lane.labels.lastSet({ pr, head }, 'lane')).mayMerge).toBe(true);
  expect((await merge(pr, head)).kind).toBe('merged');
});

test('sends signed webhooks for labels, comments, reviews and statuses', async () => {
  const { world, lane } = await start(createWorld);
  const { pr, head: commit } = await world.open();
  const hooks = await serveApi(
    () => ({ kind: 'write' }),
    () => ({ status: 204, body: '' }),
  );
  await world.addWebhook(hooks.url, 'a secret');
  await world.label(pr, 'lane');
  await world.comment(pr, '/lane merge');
  await world.approve(pr);
  await lane.notices.ensureStatus({ pr, commit, state: 'pending', description: 'Queued', url: null });
  const wanted = ['pull_request_label', 'pull_request_comment', 'pull_request_review_approved', 'status'];
  await until(() =>
    wanted.every((type) => hooks.calls.some(({ headers }) => headers['x-gitea-event-type'] === type)),
  );
  for (const { headers, raw } of hooks.calls)
    expect(headers['x-gitea-signature']).toBe(createHmac('sha256', 'a secret').update(raw).digest('hex'));
});
