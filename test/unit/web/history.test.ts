import { describe, expect, test } from 'vitest';
import { History } from '../../../src/web/views/history.ts';
import { Searches } from '../../../src/web/views/searches.ts';
import { seriesOf } from '../../../src/web/views/series.ts';
import { createWorld, type WorldOptions } from '../../support/sim/world.ts';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

async function play(prs: string[], options: WorldOptions) {
  const world = await createWorld(options);
  const history = new History(world.lane);
  world.engine.events.subscribe((event) => history.add(event));
  for (const pr of prs) world.branch(pr);
  await world.queue(...prs);
  await world.settle();
  return { world, history, view: history.view() };
}

test.each([
  ['bisect', 1],
  ['adaptive', 1],
  ['adaptive', 3],
] as const)('under %s with k = %i, the search names the culprit and ends', async (strategy, k) => {
  const { world, view } = await play(['a', 'b', 'bad', 'c', 'd', 'e'], {
    k,
    policy: { strategy },
    gate: ({ holds }) => ({ durationMs: MINUTE, tests: holds('bad') ? ['totals'] : [] }),
  });
  const runs = world.eventsOf('gate');

  expect(view.searches).toMatchObject([{ open: false, flaked: false }]);
  const [search] = view.searches;
  expect(Object.fromEntries(search.prs.map(({ pr, fate }) => [pr, fate]))).toEqual({
    a: 'merged',
    b: 'merged',
    bad: 'culprit',
    c: 'merged',
    d: 'merged',
    e: 'merged',
  });
  const reds = (list) => list.filter(({ result }) => result === 'red').map(({ run_id }) => run_id);
  expect(reds(search.runs)).toEqual(reds(runs));
  expect(view.unlanded).toMatchObject([{ pr: 'bad', state: 'failed' }]);
  expect(view.landings.flatMap(({ prs }) => prs.map(String)).sort()).toEqual(['a', 'b', 'c', 'd', 'e']);
  expect(view.landings[0].commit).toBe(world.branches.get('main'));
  for (const { certificate, tree } of view.landings) {
    expect(runs.find(({ run_id }) => run_id === certificate!.run_id)).toMatchObject({
      tree,
      result: 'green',
    });
  }
});

test('a flake ends its search with nobody blamed, and counts in the figures', async () => {
  let runs = 0;
  const { view } = await play(['a', 'b'], {
    policy: { strategy: 'bisect' },
    gate: () => ({ durationMs: MINUTE, tests: runs++ === 0 ? ['cache'] : [] }),
  });
  expect(view.searches).toMatchObject([
    { open: false, flaked: true, runs: [{ result: 'red' }, { result: 'green' }] },
  ]);
  expect(view.flakes).toMatchObject([{ test: 'cache', count: 1 }]);
  expect(view.series.total).toEqual({ landed: 2, wait_ms: 2 * MINUTE, runs_per_pr: 1 });
});

test('a failure leaves the list once its PR has landed', async () => {
  let broken = true;
  const { world, history, view } = await play(['a'], {
    gate: ({ holds }) => ({ durationMs: MINUTE, tests: broken && holds('a') ? ['totals'] : [] }),
  });
  expect(view.unlanded).toHaveLength(1);
  broken = false;
  world.branch('a', ['fix'], 'a');
  await world.queue('a');
  await world.settle();
  expect(history.view()).toMatchObject({ unlanded: [], searches: [{ prs: [{ pr: 'a', fate: 'culprit' }] }] });
});

describe('a search', () => {
  const red = (run_id, prs) => ({ run_id, prs, tree: run_id, result: 'red' }) as never;

  test('is dropped when the branch itself turns out red, and none begins until it is green', () => {
    const searches = new Searches();
    searches.addRun(red('run-1', [1, 2]));
    searches.addRun(red('run-2', []));
    expect(searches.list()).toMatchObject([{ open: true, runs: { length: 2 } }]);
    searches.add({ type: 'develop_red' } as never);
    searches.addRun(red('run-3', [2]));
    expect(searches.list()).toEqual([]);
    searches.add({ type: 'develop_green' } as never);
    searches.addRun(red('run-4', [1, 2]));
    expect(searches.list()).toMatchObject([{ id: 'run-4' }]);
  });

  test('does not wait for a row that ended before its run did', () => {
    const searches = new Searches();
    searches.add({ type: 'merged', pr: 1 } as never);
    searches.addRun(red('run-1', [1, 2]));
    searches.add({ type: 'merged', pr: 2 } as never);
    expect(searches.list()).toMatchObject([{ open: false }]);
  });

  test('keeps its first run and its latest, and only the latest searches are kept', () => {
    const searches = new Searches();
    for (let pr = 1; pr <= 20; pr++) searches.addRun(red(`first-${pr}`, [pr]));
    for (let run = 1; run <= 100; run++) searches.addRun(red(`run-${run}`, [20, 100 + run]));
    const [{ runs, runs_omitted, prs }, ...older] = searches.list();
    expect([runs[0].run_id, runs.at(-1)!.run_id, runs.length, runs_omitted]).toEqual([
      'first-20',
      'run-100',
      40,
      61,
    ]);
    expect([prs.length, older.length]).toEqual([40, 4]);
  });
});

test('the series takes the finest step that fits, and looks back thirty days at most', () => {
  const at = (atMs: number, waitMs = 1000, runs = 1) => ({ atMs: 100 * DAY + atMs, waitMs, runs });
  const hour = seriesOf([at(0, 1000, 3), at(1, 3000, 0), at(60 * MINUTE, 9000, 1)]);
  expect(hour.step_ms).toBe(5 * MINUTE);
  expect(hour.points.filter(({ landed }) => landed > 0)).toEqual([
    { at_ms: 100 * DAY, landed: 2, wait_ms: 2000, runs_per_pr: 1.5 },
    { at_ms: 100 * DAY + 60 * MINUTE, landed: 1, wait_ms: 9000, runs_per_pr: 1 },
  ]);
  expect(seriesOf([at(0), at(20 * DAY), at(40 * DAY)])).toMatchObject({
    step_ms: DAY,
    total: { landed: 2 },
    points: { length: 30 },
  });
  expect(seriesOf([])).toMatchObject({ points: [], total: { landed: 0, wait_ms: null, runs_per_pr: null } });
});

test('the figures count every landing, though the clock was set back between them', () => {
  const landed = [7_200_000, 3_600_000].map((atMs) => ({ atMs, waitMs: 1, runs: 1 }));
  expect(seriesOf(landed).total.landed).toBe(2);
});
