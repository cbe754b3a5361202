import { expect, test } from 'vitest';
import { story } from './story.ts';
import { RESOLVE_RULES } from './world/setup.ts';

/** A PR whose lock file conflicts with the base's. */
function clashing(policy = {}) {
  const tale = story({ policy: { resolve: RESOLVE_RULES, ...policy } });
  const pull = tale.people.open(['lock']);
  tale.people.push('main', 'lock');
  return { ...tale, pull };
}

test('a base that outruns the resolver stalls the lane', async () => {
  const { world, people, pull, told, until, end } = clashing();
  world.onPoint = (point) => {
    if (point !== 'before resolver') return;
    people.push('main');
    void people.control((lane) => lane.wake());
  };
  await people.enqueue([pull]);
  await until(() => told('stalled').length > 0);
  expect(told('requeue').length).toBeLessThanOrEqual(4);
  world.onPoint = () => {};
  await end();
});

test('a serialized lane updates a PR whose resolver works only the second time', async () => {
  const { world, people, pull, told, end } = clashing({ strategy: 'serialized' });
  const { head } = pull;
  world.force('resolver fails');
  await people.enqueue([pull]);
  await end();
  expect(told('merged')).toMatchObject([{ requested_sha: head, head_sha: expect.not.stringMatching(head) }]);
});

test('a commit that is force-pushed away while an update is made stays out of the PR', async () => {
  const { people, site, pull, at, merged, end } = clashing({ strategy: 'serialized' });
  const dropped = site.tip;
  at('before resolver', () => {
    site.move('main', people.commit(site.graph.root));
    void people.control((lane) => lane.wake());
  });
  await people.enqueue([pull]);
  await end();
  expect([merged(), site.graph.descendsFrom(pull.head, dropped)]).toEqual([[pull.pr], false]);
});
