import { expect, test } from 'vitest';
import { numberedWorld, RUN_MS } from '../support/sim/numbered.ts';

/** PR 1 has passed, and its push takes three run lengths and then ends as told. */
async function landing(outcome?: object, policy = {}) {
  const world = await numberedWorld({ k: 2, policy, gate: () => ({}) });
  const { remote } = world.adapters;
  const push = remote.push.bind(remote);
  let isPushing = false;
  remote.push = async (write) => {
    remote.push = push;
    isPushing = true;
    await world.clock.sleep(3 * RUN_MS);
    return outcome ?? push(write);
  };
  await world.send([1]);
  await world.clock.runUntil(() => isPushing);
  return world;
}
const tested = (world) => world.eventsOf('gate').map(({ prs }) => prs.join());

test('PRs that arrive during a landing are tested on top of it, and land after it with no further run', async () => {
  const world = await landing();
  await world.send([2]);
  await world.clock.advance(1.2 * RUN_MS);
  await world.send([3]);
  await world.clock.advance(1.2 * RUN_MS);
  expect([tested(world), world.merged()]).toEqual([['pr-1', 'pr-1,pr-2', 'pr-1,pr-2,pr-3'], []]);
  await world.settle();
  expect([world.runs.length, world.merged()]).toEqual([3, [1, 2, 3]]);
});

test('if that landing comes to nothing, the run on top of it still lands both', async () => {
  const world = await landing({ kind: 'stale' });
  await world.work([2]);
  expect([tested(world), world.merged()]).toEqual([
    ['pr-1', 'pr-1,pr-2'],
    [1, 2],
  ]);
});

test.each([
  ['a PR that goes alone', { alone: true }, {}],
  ['an urgent PR', { urgent: true }, {}],
  ['any PR under `bisect`', {}, { strategy: 'bisect' }],
])('%s waits for the landing', async (_, request, policy) => {
  const world = await landing(undefined, policy);
  await world.work([2], () => request);
  expect([tested(world), world.merged()]).toEqual([
    ['pr-1', 'pr-2'],
    [1, 2],
  ]);
});
