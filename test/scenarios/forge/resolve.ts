import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { POLLING, type Setup, type Stage, start } from './start.ts';

const UNION = [{ paths: ['README'], kind: 'union' }] as const;

export function resolveScenarios(stage: Stage) {
  async function resolving(setup: Setup) {
    const scene = await start(stage, { resolve: UNION, ...POLLING, ...setup });
    const readme = scene.repo.read('README');
    const adding = (branch: string, more = {}) => ({
      branch,
      files: { README: `${readme}\n${branch}\n` },
      ...more,
    });
    return {
      ...scene,
      adding,
      added: () => scene.repo.read('README').slice(readme.length).trim().split('\n'),
    };
  }

  test.for([
    ['per_pr', 'merge'],
    ['per_pr', 'squash'],
    ['batch_pr', 'merge'],
    ['push', 'merge'],
  ] as const)(
    'under %s and %s, three PRs that each add a line land on one run',
    async ([landing, mergeMethod]) => {
      const { world, lane, open, adding, added, expectLanded } = await resolving({ landing, mergeMethod });
      const [a, b, c] = await open(adding('a'), adding('b'), adding('c'));
      await lane.queue(a, b, c);
      await until(() => lane.merged().length === 3);
      await lane.settle();

      expect([lane.runs(), added()]).toEqual([['green'], ['a', 'b', 'c']]);
      expect(lane.eventsOf('resolved')).toMatchObject([b, c].map((pr) => ({ pr, paths: ['README'] })));
      expect((await world.comments(c)).join()).toMatch(/keeping the lines of both sides:\s+```text\nREADME/);
      expectLanded();
    },
  );

  test('a landing waits for the checks of a head that it has pushed, and still needs one run', async () => {
    const { world, lane, open, adding, added } = await resolving({ rules: { checks: ['test'] } });
    const [a, b] = await open(adding('a'), adding('b'));
    for (const branch of ['a', 'b']) await world.postCheck(world.tip(branch), 'test', 'passed');
    await lane.queue(a, b);
    await until(() => lane.state(b) === 'not_ready' && lane.merged().length === 1);
    expect(world.api.merges().map(({ pr }) => pr)).not.toContain(b);

    await world.postCheck(world.tip('b'), 'test', 'passed');
    await until(() => lane.merged().length === 2);
    expect([lane.runs(), added()]).toEqual([['green'], ['a', 'b']]);
  });

  test('a conflict that a rule resolves does not get a PR past a missing review', async () => {
    const { world, lane, open, adding, added } = await resolving({
      landing: 'batch_pr',
      rules: { reviews: 1 },
    });
    const [a] = await open(adding('a'));
    await world.push('main', adding('outside').files);
    await lane.land(a);
    expect([lane.state(a), lane.runs()]).toEqual(['not_ready', []]);

    await world.approve(a);
    await until(async () => (await world.openPulls()).length === 2);
    await world.approve(Math.max(...(await world.openPulls())));
    await until(() => lane.merged().length === 1);
    expect(added()).toEqual(['outside', 'a']);
  });

  test("a fork's conflict cannot be pushed to it, so it fails with the reason, and costs no run", async () => {
    const { world, lane, open, adding, added } = await resolving({});
    const [a, fork] = await open(adding('a'), adding('b', { fork: true }));
    await lane.land(a, fork);
    await until(() => lane.failed().length === 1);
    await lane.settle();

    expect([lane.runs(), added()]).toEqual([['green'], ['a']]);
    expect((await world.comments(fork)).join()).toMatch(/merge main into it[^]*it is in a fork/);
  });
}
