import { expect, test } from 'vitest';
import { until } from '../support/basics.ts';
import { MERGE_COMMIT } from '../support/forges/connect-world.ts';
import { git } from '../support/origin.ts';
import type { CreateWorld } from './forge-contract.ts';
import { start } from './start.ts';

export function mergeContract(createWorld: CreateWorld) {
  test('merges pinned heads in turn, with merge commits, and keeps their branches', async () => {
    const { world, lane, readiness, merge } = await start(createWorld);
    const pulls = [await world.open(), await world.open({ fork: true })];
    for (const { pr, head } of pulls) {
      await readiness(pr);
      const before = world.tip();
      const outcome = await merge(pr, head);
      expect(outcome).toEqual({ kind: 'merged', commit: expect.toBeOneOf([world.tip(), null]) });
      expect(git(world.path, 'log', '-1', '--format=%P', 'main')).toBe(`${before} ${head}`);
      expect(world.api.merges().at(-1)).toEqual({ pr, pin: head });
      expect(await lane.read(pr)).toMatchObject({ state: 'merged', head });
    }
    expect(world.branches()).toContain(pulls[0].branch);
    await lane.pulls.ensureClosed(pulls[0].pr);
    expect(await lane.pulls.ensureMarkedMerged(pulls[0].pr, world.tip())).toBe(true);
    expect((await world.pull(pulls[0].pr)).state).toBe('merged');
  });

  test('merges without a pin', async () => {
    const { world, readiness, merge } = await start(createWorld);
    const { pr, branch } = await world.open();
    await readiness(pr);
    expect((await merge(pr, null)).kind).toBe('merged');
    expect(world.files()).toContain(branch);
  });

  test('merges nothing when the head has moved', async () => {
    const { world, readiness, merge } = await start(createWorld);
    const { pr, head } = await world.open();
    await world.push(pr, { late: 'late\n' });
    await readiness(pr);
    expect(await merge(pr, head)).toEqual({ kind: 'head-moved' });
    expect(world.files()).toEqual(['README']);
  });

  test('is refused where a rule is unmet, and for a closed PR', async () => {
    const { world, readiness, merge } = await start(createWorld);
    await world.protect({ reviews: 1 });
    const { pr, head } = await world.open();
    await readiness(pr);
    expect(await merge(pr, head)).toEqual({ kind: 'refused', reason: expect.stringMatching(/\w/) });
    await world.approve(pr);
    await world.close(pr);
    expect((await merge(pr, head)).kind).toBe('refused');
    expect(world.files()).toEqual(['README']);
  });

  test('tells being behind apart from being unready', async ({ skip }) => {
    const { world, lane, readiness, merge } = await start(createWorld);
    skip(!world.has.upToDate, 'this forge has no such rule');
    await world.protect({ upToDate: true, reviews: 1, checks: ['build'] });
    const { pr, head } = await world.open();
    await world.postCheck(head, 'build', 'passed');
    await world.push('main', { moved: 'moved\n' });
    expect((await readiness(pr)).kind).toBe('unmet');
    await world.approve(pr);
    expect((await readiness(pr)).kind).toBe('ready');
    expect((await merge(pr, head)).kind).toBe('behind');
    // Where the rule cannot be read, that refusal is the only way to learn of it.
    const { upToDate } = await lane.rules.read('main');
    expect(upToDate).not.toBe(false);
    if (upToDate) expect((await lane.read(pr)).behind).toBe(true);
    expect((await world.pull(pr)).state).toBe('open');
  });

  test('being behind is no obstacle without that rule', async () => {
    const { world, lane, readiness } = await start(createWorld);
    await world.protect({});
    const { pr } = await world.open();
    await world.push('main', { moved: 'moved\n' });
    expect((await readiness(pr)).kind).toBe('ready');
    expect((await lane.read(pr)).behind).toBe(false);
  });

  test('says truly whether a PR that landed inside another shows as merged', async () => {
    const { world, lane, readiness, merge } = await start(createWorld);
    const inner = await world.open();
    const outer = await world.open({ from: inner.branch });
    await readiness(outer.pr);
    await merge(outer.pr, outer.head);
    const tip = world.tip();
    const marked = await lane.pulls.ensureMarkedMerged(inner.pr, tip);
    expect((await world.pull(inner.pr)).state === 'merged').toBe(marked);
    expect(world.tip()).toBe(tip);
  });

  test.for([{ status: 502, body: 'Bad Gateway' }, 'cut'] as const)(
    'never sends a merge again when its reply is lost: %j',
    async (outcome) => {
      const { world, lane, readiness } = await start(createWorld);
      const { pr, head } = await world.open();
      await readiness(pr);
      world.api.before('merge', () => world.freeze(pr, 2));
      world.api.loseReply('merge', outcome);
      // An adapter may read on until it knows.
      expect(['unconfirmed', 'merged']).toContain((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind);
      await until(async () => (await lane.read(pr)).state === 'merged');
      expect(world.api.merges()).toHaveLength(1);
      expect(world.tips()).toHaveLength(2);
    },
  );

  test('does not take a page from a proxy for a merge', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr, head } = await world.open();
    await readiness(pr);
    world.api.fail('merge', { status: 200, body: '<html><title>Maintenance</title></html>' });
    expect((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind).toBe('unconfirmed');
    world.api.fail('merge', { status: 503 });
    expect((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind).toBe('unconfirmed');
    expect(world.api.merges()).toHaveLength(2);
  });

  test('does not wait out a rate limit inside a merge, since its checks would go stale', async () => {
    const { world, lane, readiness, merge } = await start(createWorld);
    const { pr, head } = await world.open();
    await readiness(pr);
    world.api.fail('merge', { status: 429, headers: { 'retry-after': '30' } });
    expect((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind).toBe('busy');
    expect(world.api.merges()).toHaveLength(1);
    await lane.read(pr);
    expect(lane.clock.skippedMs()).toBeGreaterThan(20_000);
    expect((await merge(pr, head)).kind).toBe('merged');
  });

  test('sends no merge once a read that leads up to it has had to wait', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr, head } = await world.open();
    await readiness(pr);
    world.api.fail('any', { status: 429, headers: { 'retry-after': '30' } });
    expect(await lane.merges.merge(pr, head, MERGE_COMMIT)).toMatchObject({
      kind: 'busy',
      fault: { kind: 'remote' },
    });
    expect(world.files()).toEqual(['README']);
  });
}
