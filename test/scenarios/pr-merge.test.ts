import { expect, test } from 'vitest';
import { catchingUp } from '../../src/forges/shared/required-checks.ts';
import { startPrMerge } from '../contract/pr-merge.ts';
import { createGitHubWorld } from '../support/forges/github.ts';

const BUSY = { status: 405, body: { message: 'Base branch was modified. Review and try the merge again.' } };
const start = () => startPrMerge(createGitHubWorld);

test('asks a busy forge again, each time after a read', async () => {
  const { world, head, prMerge } = await start();
  world.api.fail('merge', BUSY, 2);
  expect((await prMerge(head)).end).toBe('done');
  expect(world.api.calls.map((call) => call.kind).join(' ')).toMatch(/^((read )+merge ?){3}$/);
});

test('waits for a forge that has not caught up with the PR', async () => {
  const { head, prMerge, forge } = await start();
  const readPulls = forge.readPulls.bind(forge);
  let stale = 3;
  forge.readPulls = async (...args) => {
    const pulls = [...(await readPulls.apply(forge, args))];
    const readiness = stale-- > 0 ? { readiness: catchingUp('still checking') } : {};
    return new Map(pulls.map(([pr, pull]) => [pr, { ...pull, ...readiness }]));
  };
  expect([(await prMerge(head)).end, stale]).toEqual(['done', -1]);
});

test('gives up on a forge that stays busy, in its words', async () => {
  const { world, head, prMerge } = await start();
  world.api.fail('merge', BUSY, Infinity);
  expect(await prMerge(head)).toEqual({ end: 'refused', message: expect.stringContaining('Base branch') });
  expect(world.api.merges()).toHaveLength(10);
});

test('a rate limit that lasts is a fault, and no refusal of the PR', async () => {
  const { world, head, prMerge } = await start();
  world.api.fail('merge', { status: 429, headers: { 'retry-after': '5' } }, Infinity);
  await expect(prMerge(head)).rejects.toMatchObject({ kind: 'remote' });
});

test.for([
  ['retargeted', (world, pr) => world.retarget(pr, 'release'), 'target changed'],
  ['held', (world, pr) => world.label(pr, 'Hold'), 'label'],
  ['made a draft', (world, pr) => world.setDraft(pr, true), 'draft'],
  ['closed', (world, pr) => world.close(pr), 'closed'],
] as const)('does not ask again for a PR that was %s meanwhile', async ([, change, reason]) => {
  const { world, pr, head, prMerge } = await start();
  world.api.before('merge', () => change(world, pr));
  world.api.fail('merge', BUSY);
  expect(await prMerge(head)).toEqual({ end: 'refused', message: expect.stringContaining(reason) });
  expect(world.api.merges()).toHaveLength(1);
});

test('reads a lost reply through stale answers and an outage, and never sends it again', async () => {
  const { world, pr, head, prMerge } = await start();
  world.api.before('merge', async () => {
    await world.freeze(pr, 2);
    world.api.fail('read', { status: 502 }, 3);
  });
  world.api.loseReply('merge');
  expect((await prMerge(head)).end).toBe('done');
  expect(await prMerge(head)).toEqual({ end: 'done', message: expect.stringContaining('already') });
  expect(world.api.merges()).toHaveLength(1);
});

test('says so when it never learns what became of the merge', async () => {
  const { world, head, prMerge } = await start();
  world.api.fail('merge', 'cut');
  expect(await prMerge(head)).toEqual({ end: 'unfinished', message: expect.stringContaining('may yet') });
  expect(world.api.merges()).toHaveLength(1);
});

test('waits for mergeability, but not for ever', async () => {
  const { world, pr, head, prMerge } = await start();
  await world.hideMergeability(pr, Infinity);
  expect((await prMerge(head)).end).toBe('refused');
  expect(world.api.writes()).toEqual([]);
  await world.hideMergeability(pr, 5);
  expect((await prMerge(head)).end).toBe('done');
});

test('bypasses nothing with an admin token that GitHub would let through', async () => {
  const { world, pr, head, prMerge } = await startPrMerge(() =>
    createGitHubWorld({ admin: true, rules: 'classic' }),
  );
  await world.protect({ reviews: 1 });
  expect((await prMerge(head)).message).toContain('approvals');
  await world.protect({ ownQueue: true });
  expect((await prMerge(head)).message).toContain("GitHub's own");
  await world.protect({ upToDate: true, checks: ['build'] });
  await world.postCheck(head, 'build', 'passed');
  await world.push('main', { moved: 'moved\n' });
  expect((await prMerge(head)).message).toContain('up to date');
  expect(world.api.writes()).toEqual([]);
  expect((await world.pull(pr)).state).toBe('open');
});
