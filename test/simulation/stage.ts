import { violationsIn } from './checker/check.ts';
import { isAtRest } from './checker/liveness.ts';
import { LaneRecord } from './checker/record.ts';
import { Daemon } from './world/daemon.ts';
import type { Dice } from './world/dice.ts';
import { People } from './world/people.ts';
import type { Setup } from './world/setup.ts';
import { Site } from './world/site.ts';
import { World } from './world/world.ts';

const LOOK_MS = 65_000;
const LONGEST_CALM_MS = 90 * 60_000;
const MOST_CALM_ENTRIES = 5000;

/** A world with a daemon in it, and the people of each lane. */
export function createStage(dice: Dice, setup: Setup) {
  const world = new World(dice, setup);
  const sites = setup.lanes.map((lane) => new Site(world, lane));
  const daemon = new Daemon(world, sites);
  const teams = sites.map((site) => new People(site, daemon));
  const records = () =>
    sites.map((site) => new LaneRecord(site, daemon.engine?.lane(site.name).status() ?? null));
  const lastChange = () =>
    world.journal.findLast(
      (entry) =>
        entry.kind === 'moved' ||
        entry.kind === 'run ended' ||
        (entry.kind === 'event' && 'pr' in entry.event),
    );

  /** Stops the faults, lets the lanes come to rest, and judges the whole history. */
  async function finish() {
    world.calm = true;
    world.note(null, { kind: 'calm' });
    // Under `timeout: auto`, a hang may be given hours, while another lane keeps trying a refused merge.
    const mayWaitHours = setup.lanes.some(({ suite }) => suite.timeout === 'auto');
    const limit = {
      atMs: world.clock.nowMs() + LONGEST_CALM_MS * (mayWaitHours ? 20 : 1),
      entries:
        world.journal.length +
        MOST_CALM_ENTRIES *
          (mayWaitHours ? 3 : 1) *
          Math.max(...setup.lanes.map(({ policy }) => policy.gates.length)),
    };
    while (world.clock.nowMs() < limit.atMs && world.journal.length < limit.entries) {
      const before = lastChange();
      for (const people of teams) {
        if (people.cures().length > 0) people.push('main', ...people.cures());
        await people.control((lane) => lane.resume());
      }
      await world.clock.advance(LOOK_MS);
      if (world.pending === 0 && lastChange() === before && records().every(isAtRest)) break;
    }
    const violations = violationsIn(world, records());
    daemon.dispose();
    return violations;
  }

  return { world, daemon, teams, finish };
}
