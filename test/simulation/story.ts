import { expect } from 'vitest';
import type { LaneEvent } from '../../src/domain/events.ts';
import type { LaneConfig } from '../../src/domain/settings.ts';
import { POLICY } from '../support/sim/world.ts';
import { LaneRecord } from './checker/record.ts';
import { createStage } from './stage.ts';
import { traceOf } from './trace.ts';
import { Dice } from './world/dice.ts';
import { LAYOUTS } from './world/layouts.ts';
import type { People } from './world/people.ts';
import { type ForgeSetup, type LaneSetup, PLAIN_SUITE, type SuiteSetup } from './world/setup.ts';

const LENIENT_FORGE: ForgeSetup = {
  reviews: true,
  dismissesReviews: false,
  requiredChecks: false,
  upToDate: false,
  upToDateReadable: true,
  marksMerged: true,
  ordersLabels: true,
};

interface Options {
  k?: number;
  policy?: Partial<LaneConfig>;
  /** Left out: plain git. */
  forge?: Partial<ForgeSetup>;
  gate?: LaneSetup['gate'];
  suite?: Partial<SuiteSetup>;
  layout?: LaneSetup['layout'];
}

/** The simulation's world and checker, with no fault but those that the test calls for. */
export function story({ k = 1, policy, forge, gate = 'scripted', suite, layout = 'plain' }: Options = {}) {
  const lane = {
    layout,
    policy: { ...POLICY, ...LAYOUTS[layout], strategy: 'bisect' as const, ...policy },
    forge: forge ? { ...LENIENT_FORGE, ...forge } : null,
    gate,
    suite: { ...PLAIN_SUITE, ...suite },
  };
  const { world, daemon, teams, finish } = createStage(new Dice(1), {
    k,
    lanes: [lane],
    faults: {},
    controlPlane: true,
    mode: 'serve',
  });
  const people = teams[0] as People;
  const record = () => new LaneRecord(people.site, null);
  const told = <Type extends LaneEvent['type']>(...types: Type[]) => record().told(...types);

  async function until(holds: () => unknown) {
    const reached = await world.clock.runUntil(() => Boolean(holds()), 3_600_000);
    expect(reached, traceOf(world, false)).toBe(true);
  }

  return {
    world,
    daemon,
    people,
    site: people.site,
    record,
    told,
    until,
    /** Acts the next time that a call gets to this point. */
    at: (point: string, act: () => unknown) => {
      world.onPoint = (reached) => {
        if (reached !== point) return;
        world.onPoint = () => {};
        act();
      };
    },
    merged: () => told('merged').map(({ pr }) => pr),
    /** Lets the history end, and expects the checker to find nothing. */
    end: async () => {
      expect(await finish(), traceOf(world, false)).toEqual([]);
    },
  };
}
