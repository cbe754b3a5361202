import { describe, expect, test } from 'vitest';
import { failing, numberedWorld, RUN_MS, search, upTo } from '../support/sim/numbered.ts';

test.each([
  [1, 2, 3],
  [4, 14, 28],
  [14, 28, 61],
  [62, 63, 64],
])(
  'named culprits %i, %i and %i of 64 take at most 20 runs, and each is told its own test',
  async (...culprits) => {
    const { runs, world } = await search(64, culprits, 1, { gate: failing(...culprits) });
    expect(runs).toBeLessThanOrEqual(20);
    for (const { pr, tests } of world.eventsOf('failed'))
      expect(tests).toEqual([`test ${String(pr).slice(3)}`]);
    expect(world.eventsOf('flake')).toEqual([]);
  },
);

describe.each([1, 4])('at k = %i, the verdicts are the same', (k) => {
  test.each<[string, (bad: number[], run: number) => string[]]>([
    ['if the runner stops at the first failure', (bad) => [`test ${bad.at(-1)}`]],
    ['if all culprits fail the same test', () => ['unit']],
    [
      'if each culprit fails many tests',
      (bad) => bad.flatMap((pr) => upTo(60).map((n) => `test ${pr}.${n}`)),
    ],
    ['if a failure has a new name each time', (_, run) => [`case ${run}`]],
    ['if each failure has several new names', (_, run) => [`case ${run}`, `case ${run}b`]],
    ['if only some reds name anything', (bad, run) => (run % 2 ? ['gate'] : bad.map((pr) => `test ${pr}`))],
    ['if the names are those of other culprits', (_, run) => [`test ${[3, 11, 12][run % 3]}`]],
    ['if the culprits fail only tests that are known to flake', (_, run) => [run % 2 ? 'timing' : 'clock']],
  ])('%s', async (_, namesOf) => {
    const world = await numberedWorld({
      k,
      gate(holds, run) {
        const bad = [3, 11, 12].filter(holds);
        return { tests: run === 0 ? ['timing', 'clock'] : bad.length > 0 ? namesOf(bad, run) : [] };
      },
    });
    await world.work([100]);
    await world.work(upTo(16));
    expect([world.failed(), world.merged().length]).toEqual([[3, 11, 12], 14]);
  });
});

describe('in a busy lane', () => {
  /** A PR arrives during each run, so that no tree is run twice. */
  async function busy(gate, count = 6) {
    const world = await numberedWorld({ gate });
    for (const pr of upTo(count)) {
      await world.send([pr]);
      await world.clock.advance(0.9 * RUN_MS);
    }
    await world.settle();
    return world;
  }

  test('a test has flaked once the PRs of its red run have landed', async () => {
    const world = await busy((_, run) => ({ tests: run === 1 ? ['timing'] : [] }));
    const red = world.runs[1];
    expect(world.runs.filter(({ tree }) => tree === red.tree)).toEqual([red]);
    expect(world.eventsOf('flake')).toMatchObject([{ test: 'timing', tree: red.tree }]);
    expect(world.lane.flakes()).toMatchObject([{ test: 'timing', count: 1, came_in_with: null }]);
  });

  test('a flaky test is traced to the PR that brought its file, also after a restart', async () => {
    const test = 'src/2.js > answers in time';
    const world = await busy((_, run) => ({ tests: run === 4 || run === 7 ? [test] : [] }), 12);
    expect(world.eventsOf('gate')[4].prs).not.toContain('pr-2');
    expect(world.eventsOf('flake')).toMatchObject([{ came_in_with: 'pr-2' }, { came_in_with: 'pr-2' }]);
    await world.restart();
    expect(world.lane.flakes()).toMatchObject([{ test, count: 2, came_in_with: 'pr-2' }]);
  });

  test("a culprit's test is no flake", async () => {
    const world = await busy(failing(2));
    expect([world.failed(), world.lane.flakes()]).toEqual([[2], []]);
  });

  test('a test that has flaked, and then fails two runs in five, fails nobody', async () => {
    const world = await busy(
      (_, run) => ({ tests: [1, 2].includes(run % 5) && run !== 2 ? ['timing'] : [] }),
      60,
    );
    expect([world.failed(), world.merged().length]).toEqual([[], 60]);
  });
});
