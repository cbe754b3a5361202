import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import type { LaneSetup } from '../../support/lane.ts';
import { git } from '../../support/origin.ts';
import { start } from './start.ts';

const ONE = 'Author One <one@example.invalid>';
const TWO = 'Author Two <two@example.invalid>';

async function squashing(setup: LaneSetup = {}) {
  const scene = await start({ mergeMethod: 'squash', ...setup });
  const { origin } = scene;
  return {
    ...scene,
    /** `b` is built on `a`, and takes back part of it. */
    builtOn: () => {
      origin.branch('a', { tmp: 'x', f: 'one\n' });
      origin.branch('b', { tmp: null, f: 'two\n' }, 'a');
    },
    /** A lane that has nothing but the branch to go by. */
    another: async () => (await start({ mergeMethod: 'squash', ...setup }, undefined, origin)).lane,
  };
}

test("each branch becomes one commit, with its first commit's subject and author, and the others as co-authors", async () => {
  const { origin, lane, branches, expectOnlyPassedTips } = await squashing();
  const signed = `feat: add a\n\nSigned-off-by: ${ONE}\nSigned-off-by: Boss <boss@example.invalid>\n`;
  origin.branch('a', { a: '1' }, 'main', { message: signed, author: ONE });
  origin.push(
    'a',
    { a: '2' },
    { author: TWO, message: 'More\n\nCo-authored-by: Three <three@example.invalid>\n' },
  );
  await lane.land('a', ...branches('b'));

  expect([lane.runs(), origin.log('%P').map((parents) => parents.length)]).toEqual([['green'], [40, 40]]);
  expect(origin.log('%an <%ae>, %cn%n%B')[0].split('\n')).toEqual([
    `${ONE}, merge-lane`,
    'feat: add a',
    '',
    `Head: ${origin.tip('a')}`,
    `Co-authored-by: ${TWO}`,
    'Co-authored-by: Three <three@example.invalid>',
    `Signed-off-by: ${ONE}`,
  ]);
  expect(lane.eventsOf('merged').map(({ commit }) => commit)).toEqual(origin.log('%H'));
  expect((await lane.control.audit(3)).commits.map(({ status }) => status)).toEqual([
    'certified',
    'step',
    'outside',
  ]);
  expectOnlyPassedTips();
});

test('a culprit is found among squashed rows', async () => {
  const { origin, lane, branches } = await squashing();
  await lane.land(...branches('a', 'bad', 'c'));
  expect([lane.failed(), origin.log('%s')]).toEqual([['bad'], ['Change a', 'Change c']]);
});

test.for(['in one batch', 'later', 'by another lane', 'after a change back to merges'])(
  'a branch that is built on a squashed one lands whole: %s',
  async (when) => {
    const { origin, lane, builtOn, another } = await squashing();
    builtOn();
    if (when === 'in one batch') await lane.land('a', 'b');
    else {
      await lane.land('a');
      if (when.endsWith('merges')) await lane.restart({ mergeMethod: 'merge' });
      await (when === 'by another lane' ? await another() : lane).land('b');
    }
    expect([origin.files(), origin.read('f')]).toEqual([['README', 'f'], 'two']);
    expect(origin.log('%s')).toEqual([
      'Change a',
      when.endsWith('merges') ? 'Merge b into main' : 'Change b',
    ]);
  },
);

test('a branch that forked from the middle of a squashed one does not bring back what that one removed', async () => {
  const { origin, lane } = await squashing();
  origin.branch('a', { tmp: 'x', a: '' });
  origin.branch('b', { b: '' }, 'a');
  origin.push('a', { tmp: null });
  await lane.land('a');
  await lane.land('b');
  expect(origin.files()).toEqual(['README', 'a', 'b']);
});

test('a branch that goes on after its squash lands only what is new, whether or not it has merged main since', async () => {
  const { origin, lane } = await squashing();
  origin.branch('a', { f: '1\n' });
  await lane.land('a');
  origin.push('a', { f: '2\n' }, { message: 'Second\n' });
  await lane.land('a');
  const merge = git(origin.path, 'commit-tree', '-m', 'Merge main', '-p', 'a', '-p', 'main', origin.tree());
  git(origin.path, 'update-ref', 'refs/heads/a', merge);
  origin.push('a', { f: '3\n' }, { message: 'Third\n' });
  await lane.land('a');
  expect([origin.log('%s'), origin.read('f')]).toEqual([['Change a', 'Second', 'Third'], '3']);
});

test('a real conflict on top of a squashed branch says how to leave that branch out', async () => {
  const { origin, lane, builtOn } = await squashing();
  builtOn();
  await lane.land('a');
  origin.push('main', { f: 'three\n' });
  await lane.land('b');
  const onto = `git rebase --onto ${origin.tip().slice(0, 10)} ${origin.tip('a').slice(0, 10)}`;
  expect(lane.eventsOf('failed')).toMatchObject([{ paths: ['f'], remedy: expect.stringContaining(onto) }]);
});

test('a head that is sent again lands no second time, even if the branch has undone it since', async () => {
  const { origin, lane, builtOn, another } = await squashing();
  builtOn();
  await lane.land('b', 'a');
  const tip = origin.push('main', { f: null });
  expect(lane.merged()).toEqual(['b', 'a']);
  expect((await lane.queue('a', 'b')).ignored.map(({ code }) => code)).toEqual([
    'already_merged',
    'already_merged',
  ]);

  const other = await another();
  await other.land('a', 'b');
  expect(other.eventsOf('closed').map((event) => event.on_branch)).toEqual([true, true]);
  expect([other.runs(), origin.tip()]).toEqual([[], tip]);
});

test('a branch whose changes are there already makes no empty commit', async () => {
  const { origin, lane } = await squashing();
  for (const name of ['a', 'twin', 'late']) origin.branch(name, { same: 'x' });
  await lane.land('a', 'twin');
  await lane.land('late');
  expect([origin.log('%s'), lane.runs()]).toEqual([['Change a'], ['green']]);
  expect(lane.states('a', 'twin', 'late')).toEqual(['merged', 'merged', 'closed']);
  expect(lane.eventsOf('closed')).toMatchObject([
    { on_branch: true, reason: 'main already has all its changes' },
  ]);
});

test("a trailer on a commit that lacks the head's changes is not believed", async () => {
  const { origin, lane } = await squashing();
  const head = origin.branch('a');
  origin.push('main', { other: '' }, { message: `Something else\n\nHead: ${head}\n` });
  await lane.land('a');
  expect([lane.merged(), origin.files()]).toEqual([['a'], ['README', 'a', 'other']]);
});

test('a squash that reached the branch through a merge by hand is recognised', async () => {
  const { origin, lane } = await squashing();
  const head = origin.branch('a', { file: 'a\n' });
  origin.branch('batch', { file: 'a\n' }, 'main', { message: `Squash a\n\nHead: ${head}` });
  git(origin.work, 'merge', '-q', '--no-ff', '-m', 'By hand', origin.tip('batch'));
  git(origin.work, 'push', '-q', origin.path, 'main');
  origin.push('main', { file: 'edited since\n' });
  await lane.land('a');
  expect([lane.eventsOf('closed').map((event) => event.on_branch), lane.runs()]).toEqual([[true], []]);
});

test('a squash that was force-pushed away does not come back through a branch that is built on its head', async () => {
  const { origin, lane } = await squashing();
  const start = origin.tip();
  origin.branch('secret');
  origin.branch('b', { b: '' }, 'secret');
  await lane.land('secret');
  git(origin.path, 'update-ref', 'refs/heads/main', start);
  await lane.land('b');
  expect([lane.state('b'), origin.tip()]).toEqual(['not_ready', start]);
  expect((await lane.queue('secret')).ignored).toMatchObject([{ code: 'already_ended' }]);
});

test('a push whose reply is lost is recognised, and not made twice', async () => {
  const { origin, lane, branches, hook } = await squashing();
  hook('post-receive', 'kill -9 $PPID');
  await lane.queue(...branches('a', 'b'));
  await until(() => lane.merged().length === 2);
  expect([origin.log('%s'), lane.runs()]).toEqual([['Change a', 'Change b'], ['green']]);
});
