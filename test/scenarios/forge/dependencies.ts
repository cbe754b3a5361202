import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { POLLING, type Stage, start } from './start.ts';

export function dependencyScenarios(stage: Stage) {
  test('a PR lands behind the one that it depends on, on the same run, whichever was queued first', async () => {
    const { lane, open, expectLanded } = await start(stage);
    const [a] = await open('a');
    const [b] = await open({
      branch: 'b',
      body: `<!-- Depends-On: #999 -->\r\nWhy.\r\n\r\ndepends-on: #${a}`,
    });
    await lane.land(b, a);

    expect([lane.merged(), lane.runs()]).toEqual([[a, b], ['green']]);
    expectLanded('a', 'b');
  });

  test('it waits for a PR that is named by its URL and is not queued yet', async () => {
    const { world, lane, open, expectLanded } = await start(stage, POLLING);
    const [a, b] = await open('a', 'b');
    lane.control.pause();
    await lane.land(a);
    const { url } = lane.control.dequeue(a);
    lane.control.resume();
    await world.describe(b, `Depends-On: ${url}`);
    await lane.land(b);
    expect([lane.reason(b), lane.runs()]).toEqual([`it depends on #${a}, which is not queued`, []]);

    await lane.queue(a);
    await until(() => lane.merged().length === 2);
    expect(lane.merged()).toEqual([a, b]);
    expectLanded('a', 'b');
  });

  test('a cycle, an unknown PR and one that was closed are said on the PR, until the line is removed', async () => {
    const { world, lane, open } = await start(stage, POLLING);
    const [closed, a, b, c, d] = await open('closed', 'a', 'b', 'c', 'd');
    await world.close(closed);
    for (const [pr, needed] of [
      [a, b],
      [b, a],
      [c, 999],
      [d, closed],
    ])
      await world.describe(pr, `Depends-On: #${needed}`);
    await lane.land(a, c, d);

    expect(await Promise.all([a, c, d].map((pr) => world.comments(pr)))).toEqual(
      ['makes a cycle', 'there is no such PR', 'closed without landing'].map((text) => [
        expect.stringContaining(text),
      ]),
    );
    await world.describe(c, 'Depends-On: none');
    await until(() => lane.merged().length === 1);
    expect(lane.states(a, c, d)).toEqual(['not_ready', 'merged', 'not_ready']);
  });
}
