import { describe, expect, test } from 'vitest';
import { failing, numberedWorld, search, upTo } from '../support/sim/numbered.ts';

test.each([
  [1, 2, 3],
  [14, 28, 61],
  [62, 63, 64],
])('with probes, culprits %i, %i and %i of 64 take at most 6 whole runs', async (...culprits) => {
  const { runs } = await search(64, culprits, 1, { gate: failing(...culprits), probes: true });
  expect(runs).toBeLessThanOrEqual(6);
});

describe.each([
  ['adaptive', 1],
  ['adaptive', 4],
  ['bisect', 1],
] as const)('%s at k = %i', (strategy, k) => {
  /** Culprit 6 of 8, with probes that answer as told. */
  const probing = (answer) =>
    search(8, [6], k, {
      policy: { strategy },
      probes: true,
      gate: (holds, run, probe) => (probe ? answer(holds, probe, run) : failing(6)(holds, run, null)),
    });
  const blamedBy = ({ eventsOf }) =>
    eventsOf('probe').some(({ run_id }) => run_id === eventsOf('failed')[0].run_id)
      ? 'a probe'
      : 'a whole run';

  test('probes prove blame, and only a whole run lands anything', async () => {
    const { world, runs } = await probing((holds, probe, run) => failing(6)(holds, run, probe));
    const last = world.eventsOf('probe').slice(-3);
    expect(runs).toBeLessThanOrEqual(2 + k);
    expect(world.eventsOf('failed')).toMatchObject([{ tests: ['test 6'], run_id: last[2].run_id }]);
    expect(last).toMatchObject([
      { result: 'red', prs: ['pr-6'], tests: ['test 6'], failed_tests: ['test 6'] },
      { result: 'green', prs: [], tests: ['test 6'], failed_tests: [] },
      { result: 'red', prs: ['pr-6'] },
    ]);
    const passed = world.runs.filter(({ result }) => result === 'green').map(({ tree }) => tree);
    for (const { tree } of world.probes)
      expect(world.lane.certificate(tree) !== null).toBe(passed.includes(tree));
  });

  test('a probe that names no test still tells the author which one it was asked for', async () => {
    const { world } = await probing((holds) => ({ tests: holds(6) ? ['gate'] : [] }));
    expect([blamedBy(world), world.eventsOf('failed')[0].tests]).toEqual(['a probe', ['test 6']]);
  });

  test.each([
    ['cannot reproduce the failure', () => ({})],
    ['fails on the base too', (_, probe) => ({ tests: probe })],
    ['fails by another test', (holds) => ({ tests: holds(6) ? ['import'] : [] })],
    ['is killed', () => ({ error: 'The gate was killed by SIGKILL' })],
    ['hangs', () => ({ durationMs: Infinity })],
    ['answers at random', (_, probe, run) => ({ tests: run % 3 === 0 ? [] : probe })],
  ])('whole runs take over from a probe that %s', async (_, answer) => {
    const { world } = await probing(answer);
    expect([blamedBy(world), world.eventsOf('blocked')]).toEqual(['a whole run', []]);
    expect(world.probes.length).toBeGreaterThan(0);
    expect(world.probes.length).toBeLessThanOrEqual(12);
  });

  test('a flake costs probes only the first time', async () => {
    let flakes = 0;
    const gate = (_, __, probe) => ({ tests: !probe && flakes-- > 0 ? ['timing'] : [] });
    const world = await numberedWorld({ k, policy: { strategy }, probes: true, gate });
    const counts = [];
    for (const prs of [upTo(4), upTo(8, 5)]) {
      flakes = 1;
      await world.work(prs);
      counts.push(world.probes.splice(0).length > 0);
    }
    expect([counts, world.merged().length]).toEqual([[true, false], 8]);
  });

  test('a PR built on the culprit is held, not blamed', async () => {
    const world = await numberedWorld({ k, policy: { strategy }, probes: true, gate: failing(1) });
    await world.work([9]);
    world.branch('pr-1', ['src/1.js']);
    world.branch('pr-2', ['src/2.js'], 'pr-1');
    await world.clock.finish(world.queue('pr-1', 'pr-2'));
    await world.settle();
    expect([world.failed(), world.eventsOf('not_ready')]).toMatchObject([[1], [{ pr: 'pr-2' }]]);
  });
});

test('an id that looks like an option is left out, and with no other there is no probe', async () => {
  const probed = async (tests: string[]) => {
    const { world } = await search(4, [2], 1, { probes: true, gate: (holds) => (holds(2) ? { tests } : {}) });
    return new Set(world.eventsOf('probe').flatMap((probe) => probe.tests));
  };
  expect([await probed(['--help', 'totals']), await probed(['--help'])]).toEqual([
    new Set(['totals']),
    new Set(),
  ]);
});

test('a restart in the middle of the probes loses only them', async () => {
  const world = await numberedWorld({ probes: true, gate: failing(3) });
  await world.send(upTo(8));
  await world.clock.runUntil(() => world.probes.length === 2);
  await world.restart();
  await world.settle();
  expect([world.failed(), world.merged().length, world.runs.length]).toEqual([[3], 7, 2]);
});
