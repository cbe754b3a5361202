import { describe, expect, test } from 'vitest';
import { numberedWorld, RUN_MS, upTo } from '../support/sim/numbered.ts';

const HANGS = { durationMs: Infinity };
const HOUR = 3_600_000;

describe.each([
  ['adaptive', 1],
  ['adaptive', 4],
  ['bisect', 1],
] as const)('%s at k = %i', (strategy, k) => {
  /** A lane under `auto` that has seen ten green runs of just `RUN_MS`. */
  async function seasoned(gate) {
    let isReady = false;
    const world = await numberedWorld({
      k,
      policy: { strategy },
      timeout: 'auto',
      gate: (...args) => ({ durationMs: RUN_MS, ...(isReady && gate(...args)) }),
    });
    for (const pr of upTo(110, 101)) await world.work([pr]);
    isReady = true;
    return world;
  }
  const limitsOf = (world) => world.eventsOf('gate').flatMap(({ timeout_ms }) => timeout_ms ?? []);

  test('under `auto` a hang is cut at twice the usual length, and confirmed at twice that', async () => {
    const world = await seasoned((holds) => holds(3) && HANGS);
    await world.work(upTo(8));
    expect(world.eventsOf('failed')).toMatchObject([
      { pr: 'pr-3', kind: 'timeout', timeout_ms: 4 * RUN_MS, reason: 'the gate timed out with it, after 4m' },
    ]);
    expect(limitsOf(world)[0]).toBe(2 * RUN_MS);
    expect(limitsOf(world).filter((ms) => ms > 2 * RUN_MS)).toHaveLength(1);
    expect([world.merged().length, world.lane.flakes()]).toEqual([17, []]);
  });

  test('a PR that makes the suite three times as slow lands, and the limit follows', async () => {
    const world = await seasoned((holds) => (holds(9) ? HANGS : holds(3) && { durationMs: 3 * RUN_MS }));
    await world.work(upTo(4));
    expect([world.merged().length, world.lane.flakes()]).toEqual([14, []]);
    await world.work([9]);
    expect(world.eventsOf('failed')).toMatchObject([{ pr: 'pr-9', timeout_ms: 12 * RUN_MS }]);
  });

  test.each([
    [3, 1],
    [3, 12],
    [20, 1],
    [20, 12],
  ])('a suite that has grown %i times as slow fails none of %i PRs', async (factor, count) => {
    const world = await seasoned(() => ({ durationMs: factor * RUN_MS }));
    await world.work(upTo(count));
    expect([world.merged().length, world.eventsOf('develop_red'), world.lane.flakes()]).toEqual([
      10 + count,
      [],
      [],
    ]);
  });

  test.each([1, 7, 16])(
    'with a fixed timeout and no history, hanging PR %i of 16 costs at most three',
    async (hanging) => {
      const gate = (holds) => (holds(hanging) ? HANGS : {});
      const world = await numberedWorld({ k, policy: { strategy }, timeout: HOUR, gate });
      await world.work(upTo(16));
      expect(world.eventsOf('failed')).toMatchObject([{ pr: `pr-${hanging}`, timeout_ms: HOUR }]);
      expect(world.merged()).toHaveLength(15);
      expect(limitsOf(world).filter((ms) => ms === HOUR).length).toBeLessThanOrEqual(3);
    },
  );

  test('with a fixed timeout, a slow PR beside a hanging one is not failed by the shorter limit', async () => {
    const gate = (holds) => (holds(2) ? HANGS : holds(5) ? { durationMs: 10 * RUN_MS } : {});
    const world = await numberedWorld({ k, policy: { strategy }, timeout: HOUR, gate });
    await world.work(upTo(6));
    expect([world.failed(), world.merged().length, world.lane.flakes()]).toEqual([[2], 5, []]);
  });
});
