import { connectTo } from '../support/forges/connect-world.ts';
import type { ForgeWorld } from '../support/forges/world.ts';
import { followCommands, letTimePass } from './start.ts';

/** The calls of a poll in which nothing has changed, and one PR that waits for a review is read in full. */
export async function callsOfSteadyPoll(world: ForgeWorld, pr: number) {
  const lane = await connectTo(world);
  await letTimePass(world);
  await letTimePass(world);
  const listAndReadCommands = await followCommands(lane);
  async function poll() {
    await listAndReadCommands();
    await lane.rules.read('main');
    return (await lane.readToLand(pr, 'per_pr')).readiness;
  }
  await poll();
  const before = world.api.calls.length;
  const readiness = await poll();
  return { readiness, calls: world.api.calls.length - before };
}
