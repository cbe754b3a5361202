import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { POLLING, type Setup, type Stage, start } from './start.ts';

export function commandScenarios(stage: Stage) {
  async function listening(setup: Setup = {}) {
    const started = await start(stage, { commentCommands: true, ...POLLING, ...setup });
    const { world, lane, outwaitCache } = started;
    await lane.settle();
    /** Some forges keep no record of pushes, so the lane itself must have seen a head. */
    async function look() {
      lane.control.wake();
      await lane.settle();
    }
    return {
      ...started,
      look,
      /** Resolves with the lane's reaction or reply. */
      say: async (pr: number, body: string, by = 'maintainer') => {
        const before = (await world.comments(pr)).length;
        const id = await world.comment(pr, body, by);
        outwaitCache();
        return until(async () => {
          if ((await world.reactions(pr, id)).length > 0) return 'reaction';
          return (await world.comments(pr)).slice(before).find((text) => text.includes('did not act'));
        });
      },
    };
  }

  test('`/lane merge` queues the head with its options, for someone who may merge', async () => {
    const { world, lane, open, look, say, expectLanded } = await listening();
    const [a] = await open('a');
    lane.control.pause();
    await look();

    expect(await say(a, '/lane merge', 'stranger')).toContain('only someone who may merge');
    expect(await say(a, '/lane merge now')).toContain('it takes only a commit');
    expect(await say(a, '/lane merge 0123456789')).toContain(`/lane merge ${world.tip('a')}`);
    expect(lane.eventsOf('queued')).toEqual([]);
    expect(await say(a, 'Looks good.\r\n\r\n/lane merge alone priority=3\r\n')).toBe('reaction');
    expect(lane.control.row(a)).toMatchObject({ alone: true, priority: 3, head_sha: world.tip('a') });
    lane.control.resume();
    await until(() => lane.merged().length === 1);
    expectLanded('a');
  });

  test('a head that is pushed after the comment is not queued', async () => {
    const { world, lane, open, look } = await listening();
    const [a] = await open('a');
    await look();
    await lane.engine.stop();
    await world.comment(a, '/lane merge', 'maintainer');
    await world.push(a, { smuggled: '' });
    await lane.restart();

    await until(async () =>
      (await world.comments(a)).some((text) => text.includes('pushed after this comment')),
    );
    expect(lane.eventsOf('queued')).toEqual([]);
  });

  test('an old, quoted, edited or repeated comment does nothing new, through a restart', async () => {
    const { world, lane, open, look, say } = await listening({ commentCommands: false });
    const [a] = await open('a');
    const merge = `/lane merge ${world.tip('a')}`;
    lane.control.pause();
    await world.comment(a, merge, 'maintainer');
    await lane.restart({ commentCommands: true });
    await look();
    await world.comment(a, `> ${merge}\n\n\`\`\`\n${merge}\n\`\`\`\n\nNot yet: ${merge}`, 'maintainer');
    const harmless = await world.comment(a, 'Thanks.', 'maintainer');
    await world.editComment(a, harmless, merge);
    await say(a, '/lane help');
    expect(lane.eventsOf('queued')).toEqual([]);

    await say(a, merge);
    await say(a, '/lane cancel');
    const answers = lane.eventsOf('command').length;
    await lane.restart({ commentCommands: true });
    await look();
    expect([lane.state(a), lane.eventsOf('queued').length, lane.eventsOf('command').length]).toEqual([
      'dequeued',
      1,
      answers,
    ]);
  });

  test('`/lane retry` tests a failed head again, and nothing in its log is a command', async () => {
    const check = '[ ! -e a ] || [ -e $OUTSIDE/mended ] || { cat $OUTSIDE/log; exit 1; }';
    const { world, lane, open, look, say, expectLanded } = await listening({ check });
    writeFileSync(lane.file('log'), '```\n</details>\n\n/lane retry\n\n/lane pause\n');
    const [a] = await open('a');
    await lane.land(a);
    await look();
    expect([(await world.comments(a)).join(), lane.eventsOf('command')]).toEqual([
      expect.stringContaining('lane pause'),
      [],
    ]);

    lane.touch('mended');
    expect(await say(a, '/lane merge')).toContain('`/lane retry`');
    expect(await say(a, '/lane retry')).toBe('reaction');
    await until(() => lane.merged().length === 1);
    expectLanded('a');
  });

  test("an author's `/lane cancel` stops a landing, even with no poll in between", async () => {
    const { world, lane, clock, open } = await listening({ pollIntervalMs: 3_600_000 });
    const [a] = await open({ branch: 'a', fork: true });
    const nowMs = clock.nowMs();
    clock.nowMs = () => nowMs;
    await lane.midGate([a], () => world.comment(a, '/lane cancel', 'author'));
    await until(() => lane.control.row(a).final);

    expect([lane.state(a), lane.runs(), world.api.merges()]).toEqual(['dequeued', ['green'], []]);
  });

  test('`run` lands what it is given, whatever labels and comments ask', async () => {
    const { world, lane, open, look, outwaitCache, expectLanded } = await listening({
      mode: 'run',
      label: 'lane',
    });
    const [a, b, c] = await open('a', 'b', 'c');
    await look();
    await world.label(b, 'lane');
    await world.comment(c, `/lane merge ${world.tip('c')}`, 'maintainer');
    outwaitCache();
    await look();
    await lane.land(a);

    expectLanded('a');
    expect(lane.eventsOf('queued')).toHaveLength(1);
  });

  test('only an admin pauses and resumes, and a trusted bot may queue', async () => {
    const { world, lane, open, look, say } = await listening();
    const [a, b] = await open('a', 'b');
    expect(await say(a, '/lane pause')).toContain('admins');
    expect(await say(a, '/lane pause for the release', 'admin')).toBe('reaction');
    expect(lane.control.status().pause_reason).toMatch(/^by .+: for the release$/);
    expect(await say(a, '/lane merge', 'bot')).toContain('only someone who may merge');

    await lane.restart({ trustedBots: [world.botLogin.toUpperCase()], label: 'lane' });
    await look();
    expect(await say(a, '/lane merge', 'bot')).toBe('reaction');
    await world.label(b, 'lane', 'bot');
    expect(await say(a, '/lane resume', 'bot')).toContain('admins');
    await until(() => lane.eventsOf('queued').length === 2);
    await say(a, '/lane resume', 'admin');
    await until(() => lane.merged().length === 2);
  });

  test('help is written once, and a PR gets five answers an hour for what anyone can write', async () => {
    const { world, lane, open, look, say } = await listening();
    const [a] = await open('a');
    lane.control.pause();
    await look();
    for (const body of ['/lane help', '/lane help']) await say(a, body, 'stranger');
    for (let tries = 0; tries < 6; tries++) await world.comment(a, `/lane dance ${tries}`, 'stranger');
    await world.comment(a, '/lane merge', 'maintainer');
    lane.control.hint({ about: 'pulls', pr: a });
    await until(() => lane.eventsOf('queued').length === 1);
    await lane.settle();

    const comments = await world.comments(a);
    const count = (text: string) => comments.filter((body) => body.includes(text)).length;
    expect([count('takes these commands'), count('no such command')]).toEqual([1, 3]);
  });
}
