import type { MergeOptions } from '../../src/domain/pulls.ts';
import { until } from '../support/basics.ts';
import { connectTo, MERGE_COMMIT } from '../support/forges/connect-world.ts';
import type { FakeState } from '../support/forges/fake-state.ts';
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

/** Long enough for the forge's times to tell what comes next from what came before. */
export async function letTimePass(world: ForgeWorld & { state?: FakeState }) {
  if (world.state) {
    world.state.aheadMs += 70_000;
    return;
  }
  const second = Math.floor(Date.now() / 1000);
  await until(() => Math.floor(Date.now() / 1000) > second);
}

/** Polls for commands as the lane does, with a minute's overlap. */
export async function followCommands(lane: Awaited<ReturnType<typeof connectTo>>, fromMs?: number) {
  let toMs = fromMs ?? (await lane.commands.since(null, { open: [], first: [] })).completeToMs;
  return async (...first: number[]) => {
    const found = await lane.commands.since(toMs - 60_000, { open: await lane.pulls.listOpen(), first });
    toMs = found.completeToMs;
    return found;
  };
}
