import { expect, test } from 'vitest';
import { DEFAULT_COMMIT } from '../../../src/domain/settings.ts';
import { until } from '../../support/basics.ts';
import { mergeOf, POLLING, type Setup, type Stage, start } from './start.ts';

const SQUASH_ONLY = { methods: ['squash'] } as const;
const RULES = { per_pr: SQUASH_ONLY, batch_pr: { methods: ['squash', 'linear'] }, push: undefined } as const;

export function squashScenarios(stage: Stage) {
  const squashing = (landing: keyof typeof RULES, setup: Setup = {}) =>
    start(stage, { mergeMethod: 'squash', landing, rules: RULES[landing], ...POLLING, ...setup });
  const titled = (branch: string) => ({ branch, files: { [branch]: branch }, title: `feat: add ${branch}` });

  test.for(['per_pr', 'batch_pr', 'push'] as const)(
    'under %s, a batch costs one run, and each PR becomes one commit',
    async (landing) => {
      const { world, lane, repo, open, forgeStates, expectLanded } = await squashing(landing);
      const prs = await open(titled('a'), titled('b'));
      await world.push(prs[0], { more: '' });
      await lane.land(...prs);
      await until(async () => !(await forgeStates(...prs)).includes('open'));

      expect([lane.runs(), lane.merged()]).toEqual([['green'], prs]);
      expect(repo.log('%s')).toEqual([`feat: add a (#${prs[0]})`, `feat: add b (#${prs[1]})`]);
      expect(repo.log('%H')).toEqual(lane.eventsOf('merged').map(({ commit }) => commit));
      expect(repo.log('%an')).not.toContain('merge-lane');
      expect((await lane.control.audit(2)).commits.map(({ status }) => status)).toEqual([
        'certified',
        'step',
      ]);
      expect((await lane.queue(prs[0])).ignored).toMatchObject([{ code: 'already_merged' }]);
      expectLanded('a', 'b', 'more');
    },
  );

  test('a checks gate judges squashed rows, and no text of a PR acts on the forge', async () => {
    const commit = { ...DEFAULT_COMMIT, message: '{title}\n\n{body}', signOff: true };
    const { lane, repo, open, expectLanded } = await squashing('per_pr', { checks: {}, commit });
    const text = {
      title: 'Fixes #77 [skip ci]',
      body: 'Closes #78\r\n\r\nSigned-off-by: Boss <boss@example.invalid>',
    };
    await lane.land(...(await open({ ...titled('a'), ...text })));

    const [message] = repo.log('%B');
    expect(message).toContain('Fixes (#77) (skip ci)\n\nCloses (#78)\n\n> Signed-off-by: Boss');
    expect(message.match(/^Signed-off-by: .*/gm)).toEqual([
      'Signed-off-by: merge-lane <merge-lane@localhost>',
    ]);
    expectLanded('a');
  });

  test('on a branch that allows only squash, a lane that merges is blocked, and names the key', async () => {
    const { world, lane, open } = await start(stage, { rules: SQUASH_ONLY });
    await lane.land(...(await open('a')));

    expect(lane.eventsOf('blocked')).toMatchObject([
      { remedy: expect.stringContaining('`merge_method: squash`') },
    ]);
    expect([lane.runs(), world.api.merges()]).toEqual([[], []]);
  });

  test('a batch PR that the forge could only squash is refused before any run, with the mode that works', async () => {
    const { world, lane, open } = await squashing('batch_pr', { rules: SQUASH_ONLY });
    await lane.land(...(await open('a')));

    expect(lane.eventsOf('blocked')).toMatchObject([
      { remedy: expect.stringContaining('`landing: per_pr`') },
    ]);
    expect([lane.runs(), world.api.merges()]).toEqual([[], []]);
  });

  test('a squash whose reply is lost is found after a restart, and is not sent again', async () => {
    const { world, lane, repo, open, expectLanded } = await squashing('per_pr');
    const [a, b] = await open('a', 'b');
    let restarted: Promise<void> | undefined;
    world.api.intercept(
      mergeOf(a),
      async (_, proceed) => {
        const outcome = await proceed();
        if (outcome === 'cut' || outcome.status !== 200) return outcome;
        restarted = lane.restart();
        return 'cut';
      },
      Infinity,
    );
    await lane.queue(a, b);
    await until(() => restarted !== undefined);
    await restarted;
    await until(() => lane.merged().length === 2);

    expect([lane.runs(), repo.log('%H').length]).toEqual([['green'], 2]);
    expectLanded('a', 'b');
  });

  test.for([
    ['per_pr', 'together'],
    ['per_pr', 'later'],
    ['batch_pr', 'later'],
  ] as const)(
    'under %s, a PR that is built on a squashed one, and is queued %s, lands whole',
    async ([landing, when]) => {
      const { lane, repo, open, expectLanded } = await squashing(landing);
      const [a, b] = await open(
        { branch: 'a', files: { tmp: 'x', f: 'one\n' } },
        { branch: 'b', from: 'a', files: { tmp: null, f: 'two\n' } },
      );
      if (when === 'later') {
        await lane.queue(a);
        await until(() => lane.merged().length === 1);
      }
      await lane.queue(...(when === 'later' ? [b] : [a, b]));
      await until(() => lane.merged().length === 2);

      expect([repo.read('f'), repo.log('%H').length]).toEqual(['two', 2]);
      expect(lane.runs()).toHaveLength(when === 'later' ? 2 : 1);
      expectLanded('f');
    },
  );

  test('a stack is squashed into its root, and each of its heads counts as landed', async () => {
    const { lane, repo, open, forgeStates, expectLanded } = await squashing('per_pr');
    const prs = await open('a', { branch: 'b', target: 'a' }, { branch: 'c', target: 'b' });
    await lane.land(...prs);

    expect([lane.states(...prs), await forgeStates(...prs)].flat()).toEqual(Array(6).fill('merged'));
    expect([lane.runs(), repo.log('%H').length]).toEqual([['green'], 1]);
    expect((await lane.queue(prs[2])).ignored).toMatchObject([{ code: 'already_merged' }]);
    expectLanded('a', 'b', 'c');
  });

  test('a serialized lane brings a PR up to date, and squashes it', async () => {
    const { lane, repo, open, expectLanded } = await squashing('per_pr', { strategy: 'serialized' });
    await lane.land(...(await open('a', 'b')));

    // GitLab puts a merge commit on top of each squashed one.
    const parents = repo.log('%P').flatMap((line) => line.split(' '));
    expect(parents).toHaveLength(stage.name === 'gitlab' ? 4 : 2);
    for (const { head_sha } of lane.eventsOf('merged')) expect(parents).not.toContain(head_sha);
    expectLanded('a', 'b');
  });
}
