import type { MergeOptions } from '../../src/domain/pulls.ts';
import { until } from '../support/basics.ts';
import { connectTo, MERGE_COMMIT } from '../support/forges/connect-world.ts';
import type { ForgeWorld, Protection } from '../support/forges/world.ts';
import type { CreateWorld } from './forge-contract.ts';

/** For tests of one fake's own ways: a world with one PR, and nothing asked twice. */
export async function startWithPull<World extends ForgeWorld>(world: World, rules?: Protection) {
  if (rules) await world.protect(rules);
  const lane = await connectTo(world);
  const { pr, head } = await world.open();
  return {
    world,
    lane,
    pr,
    head,
    readiness: async () => (await lane.read(pr)).readiness,
    merge: (options: MergeOptions = MERGE_COMMIT) => lane.merges.merge(pr, head, options),
  };
}

export async function start(createWorld: CreateWorld) {
  const world = await createWorld();
  const lane = await connectTo(world);
  return {
    world,
    lane,
    /** The PR's readiness, once the forge has worked out its mergeability. */
    readiness: (pr: number) =>
      until(async () => {
        const { readiness } = await lane.read(pr);
        return readiness.kind !== 'unknown' && readiness;
      }),
    /** Merges, asking again while the forge is busy. */
    merge: (pr: number, pin, options: MergeOptions = MERGE_COMMIT) =>
      until(async () => {
        const outcome = await lane.merges.merge(pr, pin, options);
        return outcome.kind !== 'busy' && outcome;
      }),
  };
}
