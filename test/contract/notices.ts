import { expect, test } from 'vitest';
import { LANE_STATUS } from '../../src/domain/pulls.ts';
import type { CreateWorld } from './forge-contract.ts';
import { start } from './start.ts';

export function noticeContract(createWorld: CreateWorld) {
  test('tells who set a label, and whether the head came first', async () => {
    const { world, lane } = await start(createWorld);
    const { pr, head } = await world.open();
    const lastSet = (at = head) => lane.labels.lastSet({ pr, head: at }, 'lane');
    expect(await lastSet()).toBeNull();
    await world.label(pr, 'lane');
    await world.label(pr, 'other', 'stranger');
    const first = await lastSet();
    expect(first).toMatchObject({ by: expect.stringMatching(/maintainer/i), mayMerge: true });
    expect(first.headCameFirst).toBe(world.has.labelOrder ? true : null);

    const late = await world.push(pr, { late: 'late\n' });
    expect(await lastSet(late)).toMatchObject({
      id: first.id,
      headCameFirst: world.has.labelOrder ? false : null,
    });

    await world.unlabel(pr, 'lane');
    await world.label(pr, 'lane', 'stranger');
    const again = await lastSet(late);
    expect(again).toMatchObject({ by: expect.stringMatching(/stranger/i), mayMerge: false });
    expect(again.id).not.toBe(first.id);
    expect(again.headCameFirst).toBe(world.has.labelOrder ? true : null);
  });

  test('removes one label, whether or not it is there', async () => {
    const { world, lane } = await start(createWorld);
    const { pr } = await world.open();
    await world.label(pr, 'lane/ready now');
    await world.label(pr, 'keep');
    await lane.labels.ensureRemoved(pr, 'lane/ready now');
    await lane.labels.ensureRemoved(pr, 'lane/ready now');
    await lane.labels.ensureRemoved(pr, 'never made');
    expect((await world.pull(pr)).labels).toEqual(['keep']);
  });

  test("keeps one comment per topic, and never edits another's copy of it", async () => {
    const { world, lane } = await start(createWorld);
    const [first, { pr }] = [await world.open(), await world.open()];
    await lane.notices.ensureComment({ pr: first.pr, topic: 'failure', body: 'Elsewhere' });
    const [copy] = await world.comments(first.pr);
    await world.comment(pr, copy);
    await lane.notices.ensureComment({ pr, topic: 'waiting', body: `Quoting a log:\n${copy}` });
    await lane.notices.ensureComment({ pr, topic: 'failure', body: 'One test failed' });
    await lane.notices.ensureComment({ pr, topic: 'failure', body: 'Two tests failed' });
    const writes = world.api.writes().length;
    await lane.notices.ensureComment({ pr, topic: 'failure', body: 'Two tests failed' });
    expect(world.api.writes()).toHaveLength(writes);
    expect(await world.comments(pr)).toEqual([
      copy,
      expect.stringContaining('Quoting a log'),
      expect.stringContaining('Two tests failed'),
    ]);
  });

  test('a comment of the stated limit arrives whole, and a lost reply does not double it', async () => {
    const { world, lane } = await start(createWorld);
    const { pr } = await world.open();
    const note = { pr, topic: 'failure', body: `${'x'.repeat(lane.notices.bodyLimit - 3)}end` };
    world.api.loseReply('comment');
    await lane.notices.ensureComment(note).catch(() => {});
    await lane.notices.ensureComment(note);
    expect((await world.comments(pr)).map((body) => body.includes(note.body))).toEqual([true]);
  });

  test('posts its status in any order of states, however long the description', async () => {
    const { world, lane } = await start(createWorld);
    const { pr, head: commit } = await world.open();
    const page = 'https://lane.example.invalid/app/pr/1';
    for (const [state, description, url, shown] of [
      ['pending', 'Queued', null, 'pending'],
      ['pending', 'Queued', page, 'pending'],
      ['pending', 'Testing', page, 'pending'],
      ['success', 'Passed', page, 'passed'],
      ['pending', 'Queued', page, 'pending'],
      ['failure', 'Failed '.repeat(200), null, 'failed'],
    ] as const) {
      await lane.notices.ensureStatus({ pr, commit, state, description, url });
      expect(await world.statuses(commit)).toEqual([
        { name: LANE_STATUS, state: shown, summary: expect.stringContaining(description.slice(0, 20)), url },
      ]);
    }
  });

  test('a folded log and a table arrive as written, and no comment holds up a merge', async () => {
    const { world, lane, readiness } = await start(createWorld);
    await world.protect({});
    const { pr } = await world.open();
    const body =
      '| PR | State |\n|---|---|\n| #1 | failed |\n\n<details><summary>Log</summary>\n\n```text\n  at <anonymous>\n```\n\n</details>';
    await lane.notices.ensureComment({ pr, topic: 'status', body: 'Queued' });
    await lane.notices.ensureComment({ pr, topic: 'status', body });
    await lane.notices.ensureComment({ pr, topic: 'failure', body });
    expect(await world.comments(pr)).toEqual(Array(2).fill(expect.stringContaining(`\n\n${body}`)));
    expect(await readiness(pr)).toEqual({ kind: 'ready' });
  });

  test('keeps one issue per topic', async () => {
    const { world, lane } = await start(createWorld);
    const topic = "flake:it's --> [odd]";
    await lane.notices.ensureIssue({ topic, title: 'Flaky: odd', body: 'Seen once' });
    await lane.notices.ensureIssue({ topic: 'flake:long', title: 'long '.repeat(100), body: 'Another' });
    await lane.notices.ensureIssue({ topic, title: 'Flaky: odd', body: 'Seen twice' });
    const issues = await world.issues();
    expect(issues).toHaveLength(2);
    expect(issues).toContainEqual({ title: 'Flaky: odd', body: expect.stringContaining('Seen twice') });
  });
}
