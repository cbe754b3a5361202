import { expect, test } from 'vitest';
import { createWorld } from '../support/sim/world.ts';
import { story } from './story.ts';

test('a run on CI whose base moved to the same tree during a crash goes on, and counts', async () => {
  const { people, site, daemon, told, until, end } = story({ forge: {}, gate: 'checks' });
  await people.enqueue([people.open([`bad/${site.suite.newTest()}`])]);
  await until(() => site.branches.size > 3);
  daemon.crash();
  site.move('main', site.graph.graft([site.tip], site.tip, 'An empty commit'));
  await end();
  expect(told('gate').map(({ result }) => result)).toEqual(['red', 'red', 'green', 'red']);
});

test('a run that is called off after a crash does not count as the red that confirms a suspect', async () => {
  const { people, site, daemon, record, told, until, end } = story({ forge: {}, gate: 'checks' });
  await people.enqueue([people.open([`bad/${site.suite.newTest()}`])]);
  await until(() => record().runs.length === 4);
  daemon.crash();
  people.push('main');
  await end();
  const results = told('gate').map(({ result }) => result);
  expect(results.slice(0, 5)).toEqual(['red', 'red', 'green', 'cancelled', 'red']);
  expect(told('failed')[0].seq).toBeGreaterThan(told('gate')[4].seq);
});

test('a run on CI is resumed after a crash while its candidate is current', async () => {
  const { people, site, daemon, told, merged, until, end } = story({ forge: {}, gate: 'checks' });
  await people.enqueue([people.open(), people.open()]);
  await until(() => site.branches.size > 4);
  daemon.crash();
  await end();
  expect(told('gate').map(({ result }) => result)).toEqual(['green']);
  expect(merged()).toEqual([1, 2]);
});

test('an urgent row takes the front of a serialized lane, and does not share it', async () => {
  const { people, record, merged, until, end } = story({ k: 2, policy: { strategy: 'serialized' } });
  await people.enqueue([people.open()]);
  await until(() => record().runs.length === 1);
  await people.enqueue([people.open()], { urgent: true });
  await end();
  expect(merged()).toEqual(['pr-2', 'pr-1']);
});

test('a no from the authorizer does not fail a row whose earlier push has just landed', async () => {
  const world = await createWorld({
    policy: { strategy: 'serialized' },
    gate: () => ({ durationMs: 1000, tests: [] }),
  });
  const unanswered = [];
  world.adapters.remote.push = async ({ to }) => {
    unanswered.push(to);
    return { kind: 'unconfirmed', reason: 'the connection broke' };
  };
  const request = { pr: 'a', head_sha: world.branch('a'), path: 'sweep' };
  const ask = async () => {
    if (unanswered.length > 0) world.branches.set('main', unanswered[0]);
    return { authorized: unanswered.length === 0 };
  };
  await world.clock.finish(world.lane.requestMerge(request, ask));
  await world.settle();
  expect(world.lane.row('a').state).toBe('merged');
});

test('an urgent row does not wait for the authorizer of another row', async () => {
  const { world, people, told, merged, until, end } = story({ policy: { strategy: 'serialized' } });
  world.force('authorizer is silent');
  void people.requestMerge(people.open());
  await until(() => told('gate').length === 1);
  await world.clock.advance(20_000);
  await people.enqueue([people.open()], { urgent: true });
  await world.clock.advance(120_000);
  expect(merged()).toEqual(['pr-2', 'pr-1']);
  await end();
});

test('a PR does not land on top of work that is dequeued a moment before the push', async () => {
  async function begin() {
    const tale = story({ policy: { batchSize: 1 } });
    const { people } = tale;
    const [under, bystander] = [people.open(), people.open()];
    await people.enqueue([people.open([], {}, under.head), under, bystander]);
    await people.dequeue(bystander);
    return { ...tale, under };
  }
  const rehearsal = await begin();
  await rehearsal.end();
  const pushAtMs = rehearsal.record().all('sent')[0]!.atMs;

  const { world, people, under, merged, end } = await begin();
  world.clock.after(pushAtMs - 1 - world.clock.nowMs(), () => void people.dequeue(under));
  await end();
  expect(merged()).toEqual([]);
});

test("the lane's own update of a branch is known for its own, even when it arrives after a second one", async () => {
  const { world, people, site, record, merged, at, until, end } = story({
    policy: { strategy: 'serialized' },
  });
  const pull = people.open();
  people.push('main');
  world.force('lost request');
  await people.enqueue([pull]);
  await until(() => record().all('answered').length === 1);
  people.push('main');
  const { write } = record().all('sent')[0]!;
  at('before push', () => write.call === 'push' && site.move(pull.branch, write.to, write));
  await end();
  expect(merged()).toEqual(['pr-1']);
});

test('a batch PR is read again after the lane has waited for one of its rows', async () => {
  const { world, people, site, told, merged, at, until, end } = story({
    forge: {},
    policy: { landing: 'batch_pr' },
  });
  const pull = people.open();
  await people.enqueue([pull]);
  await until(() => site.pulls.get(2)?.approved);
  await until(() => told('candidate').length === 2);
  const batchPull = site.pulls.get(2)!;
  const reads = () =>
    world.journal.filter((entry) => entry.kind === 'read pull' && entry.shown.pr === 2).length;
  const before = reads();
  await until(() => reads() > before);
  pull.unknownUntilMs = world.clock.nowMs() + 5000;
  at('after fetch', () => batchPull.labels.add('hold'));
  await world.clock.advance(60_000);
  expect(merged()).toEqual([]);
  batchPull.labels.clear();
  await end();
  expect(merged()).toEqual([1]);
});

test('an urgent row keeps the front while its update waits for a review', async () => {
  const { people, record, told, merged, until, end } = story({
    forge: { dismissesReviews: true },
    policy: { strategy: 'serialized' },
  });
  const hotfix = people.open();
  people.push('main');
  const other = people.open();
  await people.enqueue([other]);
  await until(() => record().runs.length === 1);
  await people.enqueue([hotfix], { urgent: true });
  await end();
  expect(merged()).toEqual([hotfix.pr, other.pr]);
  const beforeHotfix = told('candidate').filter(({ index }) => index < told('merged')[0]!.index);
  expect(beforeHotfix.filter(({ prs }) => prs.includes(other.pr))).toHaveLength(1);
});

test('an idle lane notices a push that arrives after the ten minutes of doubt', async () => {
  const { world, people, site, told, at, end } = story();
  const pull = people.open();
  world.force('very late write');
  at('after push', () => site.move(pull.branch, null));
  await people.enqueue([pull]);
  await world.clock.advance(15 * 60_000);
  expect(told('certified')).toHaveLength(1);
  await end();
});

test("a landing stops when the lane's own late update moves a pin under it", async () => {
  const { world, daemon, people, site, record, merged, at, until, end } = story({
    forge: { upToDate: true, upToDateReadable: false },
  });
  const pull = people.open();
  people.push('main');
  await people.enqueue([pull]);
  await until(() => record().told('requeue').length > 0);
  world.force('lost request');
  const update = () =>
    record()
      .all('sent')
      .find(({ write }) => write.call === 'push')?.write;
  await until(update);
  const write = update();
  await until(() => record().all('answered').length === 2);
  daemon.crash();
  // The next process has forgotten the rule, and the update arrives between two of its merge calls.
  site.setup.forge!.upToDate = false;
  world.force('busy forge');
  at('after merge', () => write?.call === 'push' && site.move(pull.branch, write.to, write));
  await end();
  expect(merged()).toEqual([pull.pr]);
});

test('a red base is tried again while the only passed row keeps being rejected', async () => {
  const { people, site, told, merged, until, end } = story();
  const mend = site.beginOutage('suite');
  await people.enqueue([people.open()]);
  await until(() => told('develop_red').length === 1 && told('gate').at(-1)?.prs.length === 1);
  mend();
  await people.enqueue([people.open(['secret'])]);
  await end();
  expect(merged()).toEqual(['pr-1']);
});

test('a merge whose reply was lost, and which the forge made as a squash, gets the branch checked', async () => {
  const { world, people, site, record, told, until, end } = story({ forge: {} });
  const pull = people.open();
  world.force('lost request');
  await people.enqueue([pull]);
  await until(() => record().all('answered').length === 1);
  pull.state = 'merged';
  site.move('main', site.graph.graft([site.tip], pull.head, 'Squash'), record().all('sent')[0]!.write);
  await end();
  expect(told('certified')).toMatchObject([{ commit: site.tip }]);
});

test('a head that moves under a merge call is superseded, however long the API lags', async () => {
  const { world, people, site, told, at, end } = story({ forge: {} });
  const pull = people.open();
  const { head } = pull;
  at('before merge', () => {
    site.move(pull.branch, site.graph.edit(head, 'late'));
    pull.lag = { head, untilMs: world.clock.nowMs() + 45_000 };
  });
  await people.enqueue([pull]);
  await end();
  expect([told('superseded').length, told('failed')]).toEqual([1, []]);
});

test('a PR that is retargeted under its merge call is closed for that, and holds nobody up', async () => {
  const { world, people, site, told, merged, at, end } = story({ forge: {} });
  const [astray, other] = [people.open(), people.open()];
  at('before merge', () => {
    astray.target = 'release';
  });
  await people.enqueue([astray, other]);
  await world.clock.advance(4 * 60_000);
  expect(site.graph.contains(site.branches.get('release'), astray.head)).toBe(true);
  expect(told('closed')).toMatchObject([
    { pr: astray.pr, on_branch: false, reason: expect.stringMatching(/retargeted.*merged into release/) },
  ]);
  expect(merged()).toEqual([other.pr]);
  await end();
});

test('a request is answered while a batch waits for the forge to make up its mind', async () => {
  const { world, people, told, merged, until, end } = story({
    forge: {},
    policy: { strategy: 'serialized' },
  });
  const [slow, other] = [people.open(), people.open()];
  await people.enqueue([slow]);
  await until(() => told('gate').length === 1);
  slow.unknownUntilMs = world.clock.nowMs() + 15_000;
  await world.clock.advance(2000);
  const askedAtMs = world.clock.nowMs();
  await world.clock.finish(people.requestMerge(other));
  expect([merged(), world.clock.nowMs() - askedAtMs < 5000]).toEqual([[], true]);
  await end();
  expect(merged()).toEqual([slow.pr, other.pr]);
});

test('rows whose batch PR someone has pushed to land through another branch when sent again', async () => {
  const { people, site, told, merged, until, end } = story({ forge: {}, policy: { landing: 'batch_pr' } });
  const pull = people.open();
  await people.enqueue([pull]);
  await until(() => site.pulls.has(2));
  people.push(site.pulls.get(2)!.branch);
  await until(() => told('not_ready').length > 0);
  await people.enqueue([pull], { retry: true });
  await end();
  expect(merged()).toEqual([1]);
  expect(told('blocked')).toEqual([]);
});

test("a squash onto a base that has just moved is the lane's own, even under another message", async () => {
  const { world, people, at, told, merged, end } = story({ forge: {}, policy: { mergeMethod: 'squash' } });
  const pull = people.open();
  world.force('replaced message');
  at('before merge', () => people.push('main'));
  await people.enqueue([pull]);
  await end();
  expect([merged(), told('tree_mismatch').length]).toEqual([[pull.pr], 1]);
});
