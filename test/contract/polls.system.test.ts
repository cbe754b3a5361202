import { describe, expect, test } from 'vitest';
import { policy, TYPES } from '../support/forges/azure/model.ts';
import { createAzureWorld } from '../support/forges/azure.ts';
import { connectTo } from '../support/forges/connect-world.ts';
import { createGitHubWorld } from '../support/forges/github.ts';
import { createGitLabWorld } from '../support/forges/gitlab.ts';
import { callsOfSteadyPoll } from './poll-calls.ts';
import { followCommands, letTimePass, startWithPull } from './start.ts';

const WORLDS = { github: createGitHubWorld, gitlab: createGitLabWorld, azure: createAzureWorld };

async function withPulls(forge: keyof typeof WORLDS, count: number) {
  const scene = await startWithPull(await WORLDS[forge](), { reviews: 1, checks: ['build'] });
  const open = () => scene.world.state.addPull({ branch: 'topic-1', target: 'main', title: 'More' }).number;
  for (let n = 1; n < count; n++) open();
  const readsOfComments = () =>
    scene.world.api.calls.splice(0).flatMap(({ path, pr }) => (/\/(notes|threads)$/.test(path) ? pr : []));
  return { ...scene, open, readsOfComments };
}

// The targets are 12 calls with 20 PRs, and 24 with 200. The pages on the forges give these figures.
test.each([
  ['github', 20, 9],
  ['github', 200, 11],
  ['gitlab', 20, 7],
  ['gitlab', 200, 9],
  ['azure', 20, 12],
  ['azure', 200, 24],
] as const)('a steady poll on %s with %i open PRs takes %i calls', async (forge, count, calls) => {
  const { world, pr } = await withPulls(forge, count);
  expect(await callsOfSteadyPoll(world, pr)).toMatchObject({ calls, readiness: { showsInList: true } });
});

describe.each(['gitlab', 'azure'] as const)('reading comments one PR at a time on %s', (forge) => {
  test('is complete up to a time only once every comment before it has been given', async () => {
    const { world, lane, open, readsOfComments } = await withPulls(forge, 15);
    const poll = await followCommands(lane);
    const unseen = new Map<string, number>();
    let completeToMs = 0;
    for (let round = 0; round < 60; round++) {
      for (const pr of round < 20 ? [15 - (round % 15), ...(round % 4 === 0 ? [open()] : [])] : []) {
        const id = await world.comment(pr, '/lane merge');
        unseen.set(id, world.state.pulls.get(pr).comments.at(-1).atMs);
      }
      world.state.aheadMs += 25_000;
      const found = await poll();
      for (const { id } of found.comments) unseen.delete(id);
      expect(readsOfComments().length).toBeLessThanOrEqual(10);
      expect(found.completeToMs).toBeGreaterThanOrEqual(completeToMs);
      completeToMs = found.completeToMs;
      expect(Math.min(...unseen.values())).toBeGreaterThan(completeToMs);
    }
    expect(unseen.size).toBe(0);
    expect(world.state.now().atMs - completeToMs).toBeLessThan(11 * 25_000);
  });

  test('begins with the PRs asked for, and loses nothing to a failed call', async () => {
    const { world, lane } = await withPulls(forge, 15);
    const poll = await followCommands(lane);
    const ids = [await world.comment(7, '/lane merge'), await world.comment(8, '/lane merge')];
    world.api.fail(({ pr }) => pr === 8, { status: 400, body: {} });
    await expect(poll(7, 8)).rejects.toThrow(/400/);
    expect((await poll()).comments.map(({ id }) => id)).toEqual(ids);
  });
});

describe('gitlab', () => {
  test('a note or an approval that the list hides for a minute shows when that is over', async () => {
    const { world, lane, pr, readsOfComments } = await withPulls('gitlab', 1);
    const poll = await followCommands(lane);
    const revision = async () => (await lane.pulls.listOpen())[0].revision;
    await poll();
    const before = await revision();
    const id = await world.comment(pr, '/lane merge');
    await world.approve(pr);
    expect([await revision(), (await poll()).comments]).toEqual([before, []]);
    await letTimePass(world);
    expect(await revision()).not.toBe(before);
    expect((await poll()).comments).toMatchObject([{ id }]);
    readsOfComments();
    await poll();
    expect(readsOfComments()).toEqual([]);
  });

  test('after a restart it reads only where there may be a new note, and no system note counts', async () => {
    const { world, readsOfComments } = await withPulls('gitlab', 3);
    world.state.aheadMs += 600_000;
    const stoppedAtMs = world.state.now().atMs;
    const id = await world.comment(2, '/lane merge');
    Object.assign(world.state.addComment(world.state.pulls.get(2), 'admin', '/lane pause'), { system: true });
    const poll = await followCommands(await connectTo(world), stoppedAtMs);
    expect((await poll()).comments).toMatchObject([{ id }]);
    expect(readsOfComments()).toEqual([2]);
  });

  test('a note that has changed counts as edited if GraphQL does not say', async () => {
    const { world, lane, pr } = await withPulls('gitlab', 1);
    const poll = await followCommands(lane);
    await lane.commands.ensureReaction({ pr, id: await world.comment(pr, '/lane merge') });
    world.api.fail(({ path }) => path === '/api/graphql', { status: 200, body: { errors: [] } });
    expect((await poll()).comments).toMatchObject([{ edited: true }]);
  });

  test('reads whether a push resets approvals, which the free edition never does', async () => {
    const { world, lane } = await startWithPull(await createGitLabWorld(), { reviews: 1 });
    world.gitlab.approvalSettings = { reset_approvals_on_push: true };
    expect(await lane.rules.readApprovalRules('main')).toMatchObject({ required: true, survivesPush: false });
    expect((await lane.rules.readApprovalRules('topic-1')).required).toBe(false);
    world.gitlab.approvalSettings = null;
    expect(await lane.rules.readApprovalRules('main')).toMatchObject({ required: false, survivesPush: true });
  });
});

describe('azure', () => {
  test('the comment that goes with a tag is no command', async () => {
    const { world, lane, pr } = await withPulls('azure', 1);
    const poll = await followCommands(lane);
    await world.label(pr, 'lane');
    const id = await world.comment(pr, '/lane help');
    expect((await poll()).comments).toMatchObject([{ id }]);
  });

  test('reads whether a push resets votes, and knows that a resolved thread does not show in the list', async () => {
    const { world, lane, pr, readiness } = await startWithPull(await createAzureWorld(), {});
    world.azure.activeThreads.add(pr);
    expect(await readiness()).toEqual({ kind: 'unmet', reason: expect.stringContaining('Comment') });
    world.azure.extraPolicies.push(policy(9, TYPES.reviewers, { resetOnSourcePush: true }));
    expect(await lane.rules.readApprovalRules('main')).toMatchObject({ required: true, survivesPush: false });
  });
});

describe('github', () => {
  test('the verdict is posted however often the pending status has been reworded', async () => {
    const { world, lane, pr, head: commit } = await withPulls('github', 1);
    for (let n = 0; n < 1001; n++)
      await lane.notices.ensureStatus({
        pr,
        commit,
        state: 'pending',
        description: `Position ${n}`,
        url: null,
      });
    expect(await world.statuses(commit)).toMatchObject([{ state: 'pending', summary: 'In the lane' }]);
    await lane.notices.ensureStatus({ pr, commit, state: 'success', description: 'Passed', url: null });
    expect(await world.statuses(commit)).toMatchObject([{ state: 'passed' }]);
  });

  test('a comment on an issue, or one that is deleted while it is read, is no command', async () => {
    const { world, lane, pr } = await withPulls('github', 1);
    const poll = await followCommands(lane);
    await world.comment(pr, '/lane merge');
    const isList = ({ path }) => path.endsWith('/issues/comments');
    world.api.intercept(isList, async (_, proceed) =>
      JSON.parse(JSON.stringify(await proceed()).replace('/pull/', '/issues/')),
    );
    expect((await poll()).comments).toEqual([]);
    expect((await poll()).comments).toHaveLength(1);
    world.api.after(isList, () => world.state.pulls.get(pr).comments.pop());
    expect((await poll()).comments).toEqual([]);
  });

  test('whether a classic rule dismisses approvals shows only to an admin', async () => {
    const traits = { rules: 'classic', classic: { dismissesStale: true } } as const;
    const { world, lane } = await startWithPull(await createGitHubWorld(traits), { reviews: 1 });
    expect(await lane.rules.readApprovalRules('main')).toMatchObject({ required: true, survivesPush: null });
    world.traits.admin = true;
    expect((await lane.rules.readApprovalRules('main')).survivesPush).toBe(false);
  });
});
