import { expect, test } from 'vitest';
import { connectTo } from '../support/forges/connect-world.ts';
import type { CreateWorld } from './forge-contract.ts';
import { followCommands, letTimePass, start } from './start.ts';

export function commandContract(createWorld: CreateWorld) {
  test('gives the comments with a command, oldest first, but none of its own notices', async () => {
    const { world, lane } = await start(createWorld);
    const [one, two] = [await world.open(), await world.open()];
    const poll = await followCommands(lane);
    const first = await world.comment(two.pr, 'Good.\r\n\r\n /Lane merge urgent \r\n/lane help', 'bot');
    await world.comment(one.pr, '> /lane cancel\n\nWhy?');
    await lane.notices.ensureComment({ pr: one.pr, topic: 'failure', body: '/lane retry' });
    const second = await world.comment(one.pr, '/lane cancel');
    const { comments, completeToMs } = await poll();
    const common = { edited: false, createdAtMs: expect.any(Number) };
    expect(comments).toEqual([
      { ...common, id: first, pr: two.pr, by: world.botLogin, lines: ['/Lane merge urgent', '/lane help'] },
      { ...common, id: second, pr: one.pr, by: expect.stringMatching(/^stranger/), lines: ['/lane cancel'] },
    ]);
    expect(Math.abs(completeToMs - comments[1].createdAtMs)).toBeLessThan(30_000);

    await letTimePass(world);
    const restarted = await connectTo(world);
    const pulls = { open: await restarted.pulls.listOpen(), first: [] };
    const { completeToMs: nowMs } = await restarted.commands.since(null, pulls);
    expect((await restarted.commands.since(comments[0].createdAtMs, pulls)).comments).toEqual(comments);
    expect((await restarted.commands.since(nowMs, pulls)).comments).toEqual([]);
  });

  test('reacts once, and tells an edit from a reaction', async () => {
    const { world, lane } = await start(createWorld);
    const { pr } = await world.open();
    const poll = await followCommands(lane);
    const [liked, edited] = [await world.comment(pr, '/lane merge'), await world.comment(pr, 'Good')];
    await world.editComment(pr, edited, '/lane merge');
    await lane.commands.ensureReaction({ pr, id: liked });
    await lane.commands.ensureReaction({ pr, id: liked });
    expect([await world.reactions(pr, liked), await world.reactions(pr, edited)]).toEqual([['+1'], []]);
    expect((await poll()).comments).toMatchObject([
      { id: liked, edited: false },
      { id: edited, edited: true },
    ]);
  });

  test("tells a commenter's rights, and whether the head came first", async () => {
    const { world, lane } = await start(createWorld);
    await world.protect({});
    const { pr, head } = await world.open({ fork: true });
    const poll = await followCommands(lane);
    for (const by of ['maintainer', 'admin', 'author', 'bot'] as const)
      await world.comment(pr, '/lane merge', by);
    const { comments } = await poll();
    const commenters = await Promise.all(
      comments.map((one) => lane.commands.commenter(one, { head, into: 'main' })),
    );
    const none = { mayMerge: false, isAdmin: false, isAuthor: false, headCameFirst: true };
    expect(commenters).toEqual([
      { ...none, by: comments[0].by, mayMerge: true },
      { ...none, by: comments[1].by, mayMerge: true, isAdmin: true },
      { ...none, by: comments[2].by, isAuthor: true },
      { ...none, by: world.botLogin },
    ]);
    await world.label(pr, 'lane', 'bot');
    expect(await lane.labels.lastSet({ pr, head }, 'lane')).toMatchObject({
      by: world.botLogin,
      mayMerge: false,
    });

    const late = { head: await world.push(pr, { late: 'late\n' }), into: 'main' };
    expect((await lane.commands.commenter(comments[0], late)).headCameFirst).toBe(false);

    const gone = { ...comments[0], id: comments[0].id.replace(/^\d+/, '999999') };
    expect(await lane.commands.commenter(gone, late)).toBeNull();
    await lane.commands.ensureReaction(gone);
  });
}
