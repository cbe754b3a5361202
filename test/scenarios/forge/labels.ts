import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { POLLING, type Setup, type Stage, start } from './start.ts';

export function labelScenarios(stage: Stage) {
  async function startWithLabel(setup: Setup = POLLING) {
    const scene = await start(stage, { label: 'lane', rules: {}, ...setup });
    const { world, lane } = scene;
    return {
      ...scene,
      unlabelled: (pr: number) => until(async () => (await world.pull(pr)).labels.length === 0),
      /** What happens meanwhile falls between two polls. */
      whileDown: async (act: () => Promise<unknown>) => {
        await lane.engine.stop();
        await act();
        await lane.restart();
      },
    };
  }

  test('the label queues a PR, in any case of letters, and is taken off once it has landed', async () => {
    const { world, lane, open, unlabelled, expectLanded } = await startWithLabel();
    const [a] = await open('a', 'unlabelled');
    await world.label(a, 'Lane');
    await unlabelled(a);

    expect(lane.eventsOf('queued')).toMatchObject([{ pr: a, head_sha: world.tip('a') }]);
    expectLanded('a');
  });

  test('a failed PR loses the label, stays failed through a restart, and is retried when it is set again', async () => {
    const { world, lane, open, unlabelled } = await startWithLabel({
      ...POLLING,
      check: '[ ! -e a ] || [ -e $OUTSIDE/mended ]',
    });
    const [a] = await open('a');
    await world.label(a, 'lane');
    await unlabelled(a);
    await lane.restart();
    await lane.settle();
    expect([lane.state(a), await world.comments(a)]).toEqual([
      'failed',
      [expect.stringContaining('set the label `lane` again')],
    ]);

    lane.touch('mended');
    await world.label(a, 'lane');
    await until(() => lane.state(a) === 'merged');
  });

  test('taking the label off dequeues a PR that waits', async () => {
    const { world, lane, open } = await startWithLabel();
    const [draft] = await open({ draft: true });
    await world.label(draft, 'lane');
    await until(() => lane.eventsOf('not_ready').length > 0);
    await world.unlabel(draft, 'lane');
    await until(() => lane.state(draft) === 'dequeued');
  });

  test('labels found together share a gate run, and one taken off during the landing is heeded', async () => {
    const { world, lane, open, whileDown, expectLanded } = await startWithLabel({});
    const [a, b] = await open('a', 'b');
    world.api.before('merge', () => world.unlabel(b, 'lane'));
    await whileDown(() => world.label(a, 'lane').then(() => world.label(b, 'lane')));
    await lane.settle();

    expect(lane.eventsOf('gate').map(({ prs }) => prs)).toEqual([[a, b], []]);
    expect(lane.states(a, b)).toEqual(['merged', 'dequeued']);
    expectLanded('a');
  });

  test('a commit that came after the label is not queued until the label is set again', async () => {
    const { world, lane, open, unlabelled, whileDown, expectLanded } = await startWithLabel();
    const [a] = await open('a');
    await whileDown(() => world.label(a, 'lane').then(() => world.push(a, { late: '' })));
    await unlabelled(a);
    expect([lane.eventsOf('queued'), lane.eventsOf('ignored')]).toMatchObject([
      [],
      [{ pr: a, code: 'label_unproven' }],
    ]);
    expect(await world.comments(a)).toEqual([expect.stringContaining('set it again')]);

    await world.label(a, 'lane');
    await unlabelled(a);
    expectLanded('a', 'late');
  });

  test('a push to a queued PR takes the label off, and says so', async () => {
    const { world, lane, open, unlabelled } = await startWithLabel();
    const [draft] = await open({ draft: true });
    await world.label(draft, 'lane');
    await until(() => lane.eventsOf('not_ready').length > 0);
    await world.push(draft, { late: '' });
    await unlabelled(draft);

    expect([lane.state(draft), lane.eventsOf('queued').length]).toEqual(['superseded', 1]);
    expect(await world.comments(draft)).toEqual([expect.stringContaining('its head moved')]);
  });

  test('a PR that was retargeted does not keep a label that means nothing', async () => {
    const { world, lane, open, unlabelled } = await startWithLabel();
    const [draft] = await open({ draft: true });
    await world.label(draft, 'lane');
    await until(() => lane.eventsOf('not_ready').length > 0);
    await world.retarget(draft, 'release');
    await unlabelled(draft);
    expect(lane.state(draft)).toBe('closed');
  });

  test('a labelled stack lands as one row, and loses its labels', async () => {
    const { world, lane, open, whileDown, unlabelled, expectLanded } = await startWithLabel();
    const [root, child] = await open('a', { branch: 'b', target: 'a' });
    await whileDown(() => world.label(root, 'lane').then(() => world.label(child, 'lane')));
    await lane.settle();
    for (const pr of [root, child]) await unlabelled(pr);

    expect([lane.merged(), lane.runs()]).toEqual([[root, child], ['green']]);
    expectLanded('a', 'b');
  });

  test('a labelled stack that is bound for another branch is left alone', async () => {
    const { world, lane, open, whileDown, unlabelled } = await startWithLabel();
    const [root, child, own] = await open('a', { branch: 'b', target: 'a' }, 'own');
    await world.retarget(root, 'release');
    await whileDown(async () => {
      for (const pr of [root, child, own]) await world.label(pr, 'lane');
    });
    await unlabelled(own);

    expect([lane.eventsOf('queued').map(({ pr }) => pr), (await world.pull(child)).labels]).toEqual([
      [own],
      ['lane'],
    ]);
  });

  if (stage.name === 'gitea') {
    test("a protected branch's own PR into the lane's branch does not make its PRs a stack", async () => {
      const { world, lane, open, whileDown, unlabelled } = await startWithLabel();
      const [, fix, own] = await open('release', { branch: 'fix', target: 'release' }, 'own');
      await world.call('owner', 'POST', '/branch_protections', { rule_name: 'release' });
      await whileDown(() => world.label(fix, 'lane').then(() => world.label(own, 'lane')));
      await unlabelled(own);

      expect(lane.eventsOf('queued').map(({ pr }) => pr)).toEqual([own]);
    });
  }

  if (stage.name === 'gitlab' || stage.name === 'azure') {
    test("the right to merge into a PR's own branch does not get a child into the lane", async () => {
      const { world, lane, open, whileDown, unlabelled, expectLanded } = await startWithLabel();
      if (stage.name === 'gitlab') world.gitlab.roles.stranger = 30;
      else
        Object.assign(world.azure, {
          rights: { ...world.azure.rights, stranger: 6 },
          deniedOnMain: { stranger: 4 },
        });
      const [root, child] = await open('a', { branch: 'smuggled', target: 'a' });
      await whileDown(() => world.label(root, 'lane').then(() => world.label(child, 'lane', 'stranger')));
      await unlabelled(root);

      expect(lane.eventsOf('ignored')).toMatchObject([{ pr: child, code: 'label_not_allowed' }]);
      expectLanded('a');
    });
  }

  test("a stranger's label queues nothing, and the PR is told why", async () => {
    const { world, lane, open, unlabelled } = await startWithLabel();
    const [a] = await open('a');
    await world.label(a, 'lane', 'stranger');
    await unlabelled(a);

    expect([lane.eventsOf('queued'), lane.eventsOf('ignored')]).toMatchObject([
      [],
      [{ code: 'label_not_allowed' }],
    ]);
    expect(await world.comments(a)).toEqual([expect.stringMatching(/stranger.*, who may not merge/)]);
  });
}
