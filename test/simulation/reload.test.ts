import { expect, test } from 'vitest';
import { story } from './story.ts';

type Story = ReturnType<typeof story>;

const endings = ({ told }: Story) => told('gate', 'probe').map(({ run_id, result }) => `${run_id} ${result}`);
const inFlight = ({ daemon }: Story) =>
  daemon.engine
    ?.lane()
    .status()
    .batches.flatMap(({ run_id }) => run_id ?? []) ?? [];

const INTERRUPTIONS = [
  ['a reload', 'scripted', 'reload'],
  ['a reload', 'checks', 'reload'],
  ['a stop', 'checks', 'stop'],
  ['a crash', 'checks', 'crash'],
] as const;

test.for(INTERRUPTIONS)(
  'after %s, each %s run in flight ends as it would have, and none is repeated',
  async ([, gate, act]) => {
    for (const layout of ['plain', 'named'] as const) {
      const told = story({ k: 4, forge: {}, gate, layout, policy: { strategy: 'adaptive' } });
      const { people, daemon, record, until, end } = told;
      await people.enqueue([people.open(), people.open()]);
      await until(() => inFlight(told).length > 0 && record().runs.length === inFlight(told).length);
      const runs = inFlight(told);
      daemon[act]();
      await end();
      expect(endings(told)).toEqual(expect.arrayContaining(runs.map((run) => `${run} green`)));
      const tested = record().runs.map((run) => `${run.gate} ${run.inputs}`);
      expect(tested).toEqual([...new Set(tested)]);
      expect(told.merged()).toHaveLength(2);
    }
  },
);

test.for(INTERRUPTIONS)(
  'after %s, a %s run goes on although its first rows have landed since it began',
  async ([, gate, act]) => {
    const told = story({ k: 2, forge: {}, gate, policy: { strategy: 'adaptive', batchSize: 1 } });
    const { people, daemon, record, merged, until, end } = told;
    await people.enqueue(Array.from({ length: 6 }, () => people.open()));
    const isAhead = ({ result, base }) => result === null && base !== told.site.tip;
    await until(() => record().runs.some(isAhead));
    const { run } = record().runs.find(isAhead)!;
    daemon[act]();
    await end();
    expect(endings(told)).toContain(`${run} green`);
    expect(merged()).toHaveLength(6);
  },
);

test('a probe that lasts through a reload is still a probe, and certifies nothing', async () => {
  const told = story({ suite: { probe: 'honest' } });
  const { people, site, daemon, record, until, end } = told;
  await people.enqueue([people.open(), people.open([`bad/${site.suite.newTest()}`])]);
  await until(() => record().probes.length === 1);
  daemon.reload();
  await end();
  expect(told.told('probe')[0]).toMatchObject({
    run_id: record().probes[0].run,
    result: record().probes[0].result,
  });
  expect(told.told('probe')[0].result).not.toBe('cancelled');
});

test('a reload cancels the runs of the gate that changed, and no other', async () => {
  const told = story({ k: 4, layout: 'named', policy: { strategy: 'adaptive' } });
  const { people, daemon, record, until, end } = told;
  await people.enqueue([people.open()]);
  await until(() => record().runs.length > 1);
  const [changed, ...others] = record().runs;
  daemon.reload([changed.gate]);
  await end();
  expect(endings(told)).toEqual(
    expect.arrayContaining([`${changed.run} cancelled`, ...others.map(({ run }) => `${run} green`)]),
  );
});

test('a run goes on through a reload in a pause, and lands after it with no other', async () => {
  const told = story();
  const { people, daemon, record, merged, until, end } = told;
  await people.enqueue([people.open()]);
  await until(() => record().runs.length === 1);
  await people.control((lane) => lane.pause());
  daemon.reload();
  await until(() => endings(told).length === 1);
  await end();
  expect(endings(told)).toEqual(['run-1 green']);
  expect(merged()).toHaveLength(1);
});

test.for(['push', 'per_pr', 'batch_pr'] as const)(
  'a drain lands what passes by %s, and keeps a hotfix that came late',
  async (landing) => {
    const told = story({
      k: 2,
      forge: { requiredChecks: landing !== 'push' },
      policy: { landing, strategy: 'adaptive' },
    });
    const { people, daemon, world, record, merged, until, end } = told;
    const [early, late] = [people.open(), people.open()];
    await people.enqueue([early]);
    await until(() => record().runs.length === 1);
    daemon.drain();
    await people.enqueue([late], { urgent: true });
    await until(() => world.journal.some(({ kind }) => kind === 'stopped'));
    expect(merged()).toEqual([early.pr]);
    expect(endings(told)).toEqual(['run-1 green']);
    await end();
    expect(merged()).toEqual([early.pr, late.pr]);
  },
);

test('a drain does not begin the search after a red, and the next start does not repeat that run', async () => {
  const told = story();
  const { people, site, daemon, world, record, until, end } = told;
  await people.enqueue([people.open([`bad/${site.suite.newTest()}`])]);
  await until(() => record().runs.length === 1);
  daemon.drain();
  await until(() => world.journal.some(({ kind }) => kind === 'stopped'));
  expect(endings(told)).toEqual(['run-1 red']);
  await end();
  expect(told.told('gate').map(({ result }) => result)).toEqual(['red', 'red', 'green', 'red']);
});
