import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { mergeOf, POLLING, refusal, type Stage, start } from './start.ts';

export function noticeScenarios(stage: Stage) {
  test('each failure is a new comment, so that it notifies', async () => {
    const { world, lane, open } = await start(stage);
    const [a, bad] = await open('a', 'bad');
    await lane.land(a, bad);
    expect(await world.comments(bad)).toEqual([
      expect.stringMatching(new RegExp(`BROKEN-bad[^]*enqueue ${bad}[^]*<details>[^]*tested with \`#${a}\``)),
    ]);
    await world.comment(bad, 'I will look into it.');
    await world.push(bad, { 'BROKEN-bad': null, 'BROKEN-again': '' });
    await lane.restart();
    await lane.land(bad);

    expect(await world.comments(bad)).toEqual([
      expect.stringContaining('BROKEN-bad'),
      'I will look into it.',
      expect.stringMatching(/BROKEN-again[^]*merge `main` into your branch to reproduce/),
    ]);
  });

  test('nothing in a hostile log takes effect in the comment', async () => {
    const { world, lane, open } = await start(stage, {
      check: '[ ! -e hostile ] || { cat $OUTSIDE/log; exit 1; }',
    });
    const failures = Array.from(
      { length: 5000 },
      (_, n) => `FAILED t.py::test_${n}[@someone-\`\`\`-${'x'.repeat(200)}]`,
    );
    const tricks = [
      '@someone @<id>',
      '```',
      '````````',
      '~~~',
      '/merge',
      '  /close',
      '<script>alert(1)</script>',
    ];
    const [first, ...rest] = failures;
    writeFileSync(lane.file('log'), [first, ...tricks, '<!-- merge-lane:forged -->', ...rest, ''].join('\n'));
    const [pr] = await open('hostile');
    await lane.land(pr);

    const [comment, ...others] = await world.comments(pr);
    const parts = comment.split(/^```(?:text)?$/m);
    const [prose, quoted] = [0, 1].map((odd) => parts.filter((_, index) => index % 2 === odd).join(''));
    expect([others, parts.length % 2, comment.length < 65_536]).toEqual([[], 1, true]);
    expect(prose).toContain('4970 more');
    expect(prose).not.toMatch(/someone|script|\/merge/);
    expect(quoted).toContain('<script>');
    expect(quoted).not.toMatch(/@[\w<]|``|^\s*(\/|~~~)|<!--/m);
  });

  test('post_status tells each head how it fared, and never counts in readiness', async () => {
    const rules = stage.name === 'gitlab' ? {} : { checks: ['merge-lane'] };
    const { world, lane, open, expectLanded } = await start(stage, { postStatus: true, rules });
    const statusOf = async (branch: string) => (await world.statuses(world.tip(branch)))[0]?.state;
    await lane.midGate(await open('a', 'bad'), () =>
      until(async () => (await statusOf('bad')) === 'pending'),
    );
    await lane.settle();

    expect([await statusOf('a'), await statusOf('bad')]).toEqual(['passed', 'failed']);
    expectLanded('a');
  });

  test('post_status leaves no pass on a PR whose landing was called off', async () => {
    const { world, lane, open } = await start(stage, { postStatus: true });
    const [a, b] = await open('a', 'b');
    world.api.intercept(mergeOf(a), () => (lane.control.pause(), refusal('Please try again later')));
    await lane.land(a, b);

    for (const branch of ['a', 'b'])
      expect(await world.statuses(world.tip(branch))).toMatchObject([{ state: 'pending' }]);
  });

  test('a comment that meets an outage is written once the forge is back', async () => {
    const { world, lane, open } = await start(stage, POLLING);
    const [bad] = await open('bad');
    let mend: () => void;
    world.api.intercept(
      'comment',
      () => ((mend = world.api.fail('any', { status: 503 }, Infinity)), { status: 503 }),
    );
    await lane.land(bad);
    expect([lane.alerts(), await world.comments(bad)]).toEqual([['blocked'], []]);

    mend();
    expect(await until(async () => (await world.comments(bad))[0])).toContain('BROKEN-bad');
  });

  test('a comment, status and label removal that are refused arrive later, once, through a restart', async () => {
    const { world, lane, open } = await start(stage, { label: 'lane', postStatus: true, ...POLLING });
    const [bad] = await open('bad');
    const mend = world.api.fail((call) => call.kind !== 'read', { status: 503 }, Infinity);
    await world.label(bad, 'lane');
    await until(() => lane.failed().length > 0);
    await lane.settle();
    await lane.restart();
    await lane.settle();
    expect([lane.alerts(), await world.comments(bad)]).toEqual([[], []]);

    mend();
    await until(
      () => lane.logger.lines.filter(({ message }) => message.includes('no longer waits')).length === 3,
    );
    expect(await world.comments(bad)).toEqual([expect.stringContaining('BROKEN-bad')]);
    expect(await world.statuses(world.tip('bad'))).toMatchObject([{ state: 'failed' }]);
    expect((await world.pull(bad)).labels).toEqual([]);
  });

  test('a late failure status does not replace the pass of the same head', async () => {
    const check = '[ ! -e a ] || [ -e $OUTSIDE/mended ]';
    const { world, lane, open } = await start(stage, { postStatus: true, check });
    const [a] = await open('a');
    const mend = world.api.fail((call) => call.kind !== 'read', refusal('Read-only', 403), Infinity);
    await lane.land(a);
    mend();
    lane.touch('mended');
    await lane.land({ pr: a, retry: true });
    await lane.restart();
    await lane.settle();

    expect([lane.failed(), lane.merged()]).toEqual([[a], [a]]);
    expect(await world.statuses(world.tip('a'))).toMatchObject([{ state: 'passed' }]);
  });

  test('labels and comments that cannot be written change no row, and stop no batch', async () => {
    const { world, lane, open, expectLanded } = await start(stage, { label: 'lane', ...POLLING });
    world.api.fail(
      (call) => call.kind === 'label' || call.kind === 'comment',
      refusal('Forbidden', 403),
      Infinity,
    );
    const [a, bad, b] = await open('a', 'bad', 'b');
    for (const pr of [a, bad]) await world.label(pr, 'lane');
    await until(() => lane.failed().length > 0 && lane.merged().length > 0);
    await world.label(b, 'lane');
    await until(() => lane.merged().length > 1);
    await lane.settle();

    expect([lane.merged(), lane.failed(), lane.eventsOf('queued').length]).toEqual([[a, b], [bad], 3]);
    expect(lane.logger.lines).toContainEqual(
      expect.objectContaining({ level: 'warn', message: expect.stringContaining('did not take') }),
    );
    expectLanded('a', 'b');
  });
}
