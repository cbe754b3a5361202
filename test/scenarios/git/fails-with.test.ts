import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { plainGit, startLane } from '../../support/lane.ts';
import { createOrigin } from '../../support/origin.ts';

/** Each file under tests/ names a file that must exist. */
const SUITE = `status=0; for test in tests/*.py; do
  [ -e "$(cat $test)" ] || { echo "FAILED $test::test_exists - no such file"; status=1; }
done; exit $status`;

async function shop(setup = {}) {
  const origin = createOrigin({ cart: '', tax: '', 'tests/test_cart.py': 'cart' });
  origin.branch('tests-tax', { 'tests/test_tax.py': 'tax' });
  origin.branch('unrelated', { 'tests/test_other.py': 'cart' });
  origin.branch('drops-tax', { tax: null });
  origin.branch('drops-both', { tax: null, cart: null });
  return { origin, lane: await startLane(plainGit(origin.path), { check: SUITE, ...setup }) };
}

test('a PR that fails only a test from a PR of its own batch names that PR', async () => {
  const { lane } = await shop({ strategy: 'bisect' });
  await lane.land('tests-tax', 'unrelated', 'drops-tax');
  expect(lane.eventsOf('failed')).toMatchObject([
    { pr: 'drops-tax', fails_with: 'tests-tax', reason: expect.stringContaining('together with tests-tax') },
  ]);
});

test('so does one that comes a few squashed landings later, but not one that fails a test of its own too', async () => {
  const { lane } = await shop({ mergeMethod: 'squash' });
  for (const pr of ['tests-tax', 'unrelated', 'drops-tax', 'drops-both']) await lane.land(pr);
  expect(lane.eventsOf('failed').map((event) => event.fails_with)).toEqual(['tests-tax', undefined]);
});

test('a PR that already had the test names no other', async () => {
  const { origin, lane } = await shop();
  await lane.land('tests-tax');
  origin.branch('later', { tax: null });
  await lane.land('later');
  expect(lane.eventsOf('failed').map((event) => event.fails_with)).toEqual([undefined]);
});

test('a PR that passed until one other landed names that one, whatever the gate prints', async () => {
  const origin = createOrigin();
  for (const name of ['a', 'b']) origin.branch(name);
  const lane = await startLane(plainGit(origin.path), { check: '! { [ -e a ] && [ -e b ]; }' });
  await lane.midGate(['b'], () => lane.control.pause('for the hotfix'));
  await until(() => lane.runs().includes('green'));
  await lane.land({ pr: 'a', urgent: true });
  lane.control.resume();
  await lane.settle();
  expect(lane.eventsOf('failed')).toMatchObject([{ pr: 'b', fails_with: 'a' }]);
});
