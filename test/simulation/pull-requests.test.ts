import { expect, test } from 'vitest';
import { story } from './story.ts';

const MINUTE_MS = 60_000;

function dependent(options = {}, paths: string[] = []) {
  const tale = story({ forge: {}, ...options });
  const first = tale.people.open(paths);
  return { ...tale, first, second: tale.people.open([], { dependsOn: [Number(first.pr)] }) };
}

test.for(['adaptive', 'bisect'] as const)(
  '%s never tests a PR without the culprit that it depends on',
  async (strategy) => {
    const { people, site, first, second, told, until, merged, end } = dependent(
      { k: 4, policy: { strategy } },
      ['bad/1'],
    );
    site.suite.newTest();
    const other = people.open();
    await people.enqueue([second, first, other]);
    await until(() => told('not_ready').at(-1)?.reason === 'it depends on #1, which failed');

    expect(told('gate').filter(({ prs }) => prs.includes(second.pr) && !prs.includes(first.pr))).toEqual([]);
    people.push(first.branch, 'fix/1');
    await people.enqueue([first]);
    await end();
    expect(merged().filter((pr) => pr !== other.pr)).toEqual([first.pr, second.pr]);
  },
);

test.for([
  ['is urgent', { policy: {} }, { urgent: true }],
  ['lands one at a time', { policy: { strategy: 'serialized' } }, {}],
  ['has a higher priority', { policy: { batchSize: 1 } }, { priority: 9 }],
] as const)('a PR that %s still lands after the one that it depends on', async ([, options, request]) => {
  const { people, first, second, merged, end } = dependent(options);
  await people.enqueue([second], request);
  await people.enqueue([first]);
  await end();
  expect(merged()).toEqual([first.pr, second.pr]);
});

test('a `Depends-On` that is added during the run stops the landing', async () => {
  const { people, first, second, record, told, until, merged, end } = dependent();
  second.dependsOn = [];
  await people.enqueue([second]);
  await until(() => record().runs.length > 0);
  second.dependsOn = [Number(first.pr)];
  await end();
  expect([merged(), told('not_ready').at(-1)?.reason]).toEqual([[], 'it depends on #1, which is not queued']);
});

test('a stacked PR that names its parent is collapsed all the same', async () => {
  const { people, merged, end } = story({ forge: {} });
  const parent = people.open();
  const child = people.open([], { target: parent.branch, dependsOn: [Number(parent.pr)] }, parent.head);
  await people.enqueue([parent, child]);
  await end();
  expect(merged()).toEqual([parent.pr, child.pr]);
});

function counting(tale: ReturnType<typeof story>) {
  const calls: string[] = [];
  tale.world.onPoint = (point) => {
    if (point.startsWith('before ')) calls.push(point.slice('before '.length));
  };
  return (kind: string) => calls.filter((call) => call === kind).length;
}

test('a webhook brings a label in within a second, and a flood of them costs few polls', async () => {
  const tale = story({ forge: {}, policy: { label: 'lane', pollIntervalMs: 5 * MINUTE_MS } });
  const { world, people, told } = tale;
  await world.clock.advance(MINUTE_MS);
  const hint = () => people.control((lane) => lane.hint({ about: 'pulls', pr: null }));
  people.label(people.open([], { approved: false }));
  await hint();
  await world.clock.advance(1000);
  expect(told('queued')).toHaveLength(1);

  await world.clock.advance(20 * MINUTE_MS);
  const count = counting(tale);
  for (let sent = 0; sent < 6000; sent++) {
    await hint();
    await world.clock.advance(100);
  }
  expect(count('list')).toSatisfy((lists) => lists > 30 && lists <= 20 + 4 * 10);
});

test('with 200 PRs that wait for review, an approval is seen at the next poll, and nothing is rewritten', async () => {
  const tale = story({ forge: {}, policy: { statusComment: true, postStatus: true } });
  const { world, people, daemon, told } = tale;
  const pulls = Array.from({ length: 200 }, () => people.open([], { approved: false }));
  await people.enqueue(pulls);
  await world.clock.advance(20 * MINUTE_MS);
  daemon.stop();
  await world.clock.advance(2 * MINUTE_MS);
  const count = counting(tale);

  await world.clock.advance(MINUTE_MS);
  expect([count('notice'), tale.site.statusComments.size]).toEqual([0, 200]);
  pulls[170].approved = true;
  await world.clock.advance(35_000);
  expect(told('candidate')).toMatchObject([{ prs: [pulls[170].pr] }]);
});

test('a long queue that moves costs a bounded number of rewrites', async () => {
  const tale = story({ forge: {}, policy: { statusComment: true, batchSize: 2 } });
  const count = counting(tale);
  const beganAtMs = tale.world.clock.nowMs();
  await tale.people.enqueue(Array.from({ length: 100 }, () => tale.people.open()));
  await tale.until(() => tale.site.statusComments.get(100)?.includes('Landed'));

  const allowed = 120 + (tale.world.clock.nowMs() - beganAtMs) / 12_000;
  expect(count('notice')).toSatisfy((writes) => writes > 300 && writes <= 2 * 100 + allowed);
});

test('a crash just after a label has queued a PR does not turn that into a retry', async () => {
  const { people, site, daemon, told, merged, until, end } = story({
    forge: {},
    policy: { label: 'lane' },
  });
  const kept = site.tip;
  people.push('main');
  await people.enqueue([people.open()]);
  await until(() => merged().length === 1);
  const onPurged = people.open();
  site.move('main', people.commit(kept));
  daemon.engine?.events.subscribe(({ type }) => type === 'queued' && daemon.crash());
  people.label(onPurged);
  await end();
  expect(told('not_ready').at(-1)?.reason).toContain('force-pushed');
  expect(merged()).not.toContain(onPurged.pr);
});
