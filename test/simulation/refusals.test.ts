import { describe, expect, test } from 'vitest';
import { story } from './story.ts';

const MODES = {
  'plain git': {},
  push: { forge: {}, policy: { landing: 'push' } },
  per_pr: { forge: {}, policy: { landing: 'per_pr' } },
  batch_pr: { forge: { reviews: false }, policy: { landing: 'batch_pr' } },
  serialized: { forge: { requiredChecks: true }, policy: { strategy: 'serialized' } },
  'a checks gate': { forge: {}, gate: 'checks' },
} as const;

describe.each(Object.entries(MODES))('under %s', (name, setup) => {
  test.each([0, 3, 6])('a hook refuses PR %i of 8: it alone fails, and nothing blocks', async (place) => {
    const { world, people, told, merged, end } = story(setup);
    const pulls = Array.from({ length: 8 }, (_, at) => people.open(at === place ? ['banned'] : []));
    await people.enqueue(pulls);
    await world.clock.finish(people.control((lane) => lane.settled()));

    expect(told('failed')).toMatchObject([
      { pr: pulls[place].pr, kind: 'refused', reason: expect.stringContaining('banned file') },
    ]);
    expect([merged().length, told('blocked'), told('stalled')]).toEqual([7, [], []]);
    expect(told('gate').length).toBeLessThanOrEqual(name === 'serialized' ? 9 : 8);
    await end();
  });

  test('a freeze fails nobody, blocks the lane with the remedy, and ends by itself', async () => {
    const { people, site, told, merged, until, end } = story(setup);
    const mend = site.beginOutage('freeze');
    await people.enqueue(Array.from({ length: 4 }, () => people.open()));
    await until(() => told('blocked').length > 0);
    expect(told('blocked')).toMatchObject([
      {
        cause: 'rules',
        reason: expect.stringContaining('frozen'),
        remedy: expect.stringContaining('dequeue'),
      },
    ]);
    mend();
    await end();
    expect([merged().length, told('failed'), told('unblocked').length]).toEqual([4, [], 1]);
  });
});

test('a lone refused PR blocks the lane until another PR shows whose fault it is', async () => {
  const { people, told, merged, until, end } = story({ forge: {} });
  await people.enqueue([people.open(['secret'])]);
  await until(() => told('blocked').length > 0);
  await people.enqueue([people.open()]);
  await end();
  expect([merged(), told('failed').map(({ pr }) => pr)]).toEqual([[2], [1]]);
});

test("a push that is tried again stops when an earlier push of the lane's own arrives late", async () => {
  const { world, people, site, record, merged, at, until, end } = story({ policy: { batchSize: 1 } });
  world.force('lost request', 'lost request');
  await people.enqueue([people.open(), people.open()]);
  await until(() => record().all('answered').length === 2);
  const { write } = record().all('sent')[0]!;
  world.force('rejected push');
  at('after push', () => write.call === 'push' && site.move('main', write.to, write));
  await end();
  expect(merged()).toEqual(['pr-1', 'pr-2']);
});

test('a row is not blamed while a push that would land it with its fix may still arrive', async () => {
  const { world, people, site, record, told, merged, until, end } = story();
  const broken = site.suite.newTest();
  world.force('lost request', 'lost request');
  await people.enqueue([people.open([`bad/${broken}`]), people.open([`fix/${broken}`])]);
  await until(() => told('gate').filter(({ result }) => result === 'red').length === 3);
  const { write } = record().all('sent')[0]!;
  if (write.call === 'push') site.move('main', write.to, write);
  await end();
  expect(merged()).toEqual(['pr-1', 'pr-2']);
});

test('a long freeze opens few batch PRs, and a refused row does not keep the others back after it', async () => {
  const { world, people, site, merged, end } = story(MODES.batch_pr);
  const mend = site.beginOutage('freeze');
  await people.enqueue([people.open(['secret']), people.open()]);
  await world.clock.advance(60 * 60_000);
  expect([...site.pulls.values()].filter((pull) => pull.openedByLane).length).toBeLessThan(20);
  mend();
  await end();
  expect(merged()).toEqual([2]);
});

test('an ungated PR that is always refused does not keep a red branch from being run again', async () => {
  const { world, people, site, told, merged, until } = story({ forge: {}, layout: 'ungated' });
  const [ungated, gated] = [people.open([], { alwaysRefused: true }), people.open(['src'])];
  const mend = site.beginOutage('suite');
  await people.enqueue([ungated, gated]);
  await until(() => told('develop_red').length > 0 && told('blocked').length > 0);
  await world.clock.advance(600_000);
  mend();
  await until(() => merged().length > 0);
  expect(merged()).toEqual([gated.pr]);
});
