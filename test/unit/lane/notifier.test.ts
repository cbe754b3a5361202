import { expect, test } from 'vitest';
import { LaneFault } from '../../../src/domain/errors.ts';
import { ForgeNotifier } from '../../../src/lane/sync/notifier.ts';
import { memoryNotes, recordingLogger } from '../../support/basics.ts';
import { VirtualClock } from '../../support/sim/clock.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

function refuse(retryAfterMs = 0) {
  throw new LaneFault('remote', 'The forge answered 403.', 'Wait.', retryAfterMs);
}

/** Each event asks for one comment. `forge.answer` may refuse it, or take its time. */
function setUp() {
  const clock = new VirtualClock();
  const notes = memoryNotes();
  const logger = recordingLogger();
  const log = [];
  const forge = { calls: [], taken: [], answer: (_pr): unknown => null };
  const events = { lastSeq: () => log.length, read: ({ after, limit }) => log.slice(after, after + limit) };
  const writesFor = ({ pr, text }) => [
    {
      key: `comment/${pr}`,
      what: `the comment on #${pr}`,
      async send() {
        forge.calls.push(pr);
        await forge.answer(pr);
        forge.taken.push(text);
      },
    },
  ];
  let notifier;
  let stop;
  function boot(offsetMs = 0) {
    stop = new AbortController();
    notifier = new ForgeNotifier({
      config: { name: 'app', label: null, pollIntervalMs: 30_000 },
      store: { events, notes },
      writesFor,
      progress: { outdated: () => [], writeFor: () => [] },
      checkForge: async () => {},
      backoff: { blocked: null, rateLimitedUntilMs: 0 },
      clock: { nowMs: () => clock.nowMs() + offsetMs, after: clock.after.bind(clock), sleep: clock.sleep },
      logger,
      stopping: stop.signal,
      changed: () => notifier.wake(),
    });
    notifier.wake();
  }
  boot();
  return {
    clock,
    notes,
    forge,
    said: (text) => logger.lines.filter(({ message }) => message.includes(text)),
    stored: () => notes.list('unsent/').size,
    comment: (pr, text = pr) => {
      log.push({ seq: log.length + 1, pr, text });
      notifier.wake();
    },
    /** How long `run` would wait. */
    rest: async () => {
      const beganMs = clock.nowMs();
      await clock.runUntil(() => notifier.work === null);
      return clock.nowMs() - beganMs;
    },
    restart: async (offsetMs = 0) => {
      stop.abort();
      await clock.finish(Promise.resolve(notifier.work));
      boot(offsetMs);
    },
  };
}

test.for([
  [MINUTE_MS, 0],
  [HOUR_MS, HOUR_MS],
  [HOUR_MS, -HOUR_MS],
])(
  'writes refused for %i ms arrive once, through a restart that moves the clock by %i',
  async ([outageMs, stepMs]) => {
    const { clock, forge, comment, restart, stored } = setUp();
    const prs = Array.from({ length: 50 }, (_, index) => index + 1);
    forge.answer = () => refuse();
    for (const pr of prs) comment(pr);
    await clock.advance(outageMs / 2);
    await restart(stepMs);
    await clock.advance(outageMs / 2);
    expect(forge.calls.length).toBeLessThan(2 * prs.length + 30 + (10 * outageMs) / MINUTE_MS);

    forge.answer = () => null;
    await clock.advance(outageMs / 8 + 30_000);
    await restart();
    await clock.advance(HOUR_MS);
    expect([forge.taken.toSorted((a, b) => a - b), stored()]).toEqual([prs, 0]);
  },
);

test('a write that is refused for good holds up no other, and is given up after a day', async () => {
  const { clock, forge, comment, said, stored } = setUp();
  forge.answer = (pr) => pr === 1 && refuse();
  comment(1);
  comment(2);
  await clock.advance(0);
  expect(forge.taken).toEqual([2]);

  expect(await clock.runUntil(() => false, 48 * HOUR_MS)).toBe(false);
  expect([said('gave up the comment on #1').length, stored()]).toEqual([1, 0]);
  expect(forge.calls.length).toBeLessThan(150);
});

test('a newer write replaces one that waits', async () => {
  const { clock, forge, comment, stored } = setUp();
  forge.answer = () => refuse();
  for (const text of ['first', 'second']) comment(1, text);
  await clock.advance(MINUTE_MS);
  expect(stored()).toBe(1);
  forge.answer = () => null;
  comment(1, 'third');
  await clock.advance(HOUR_MS);
  expect([forge.taken, stored()]).toEqual([['third'], 0]);
});

test('no more than 10,000 writes wait, and the oldest goes', async () => {
  const { forge, comment, rest, said, stored } = setUp();
  forge.answer = () => refuse();
  for (let pr = 1; pr <= 10_001; pr++) comment(pr);
  await rest();
  expect([stored(), said('gave up').map(({ fields }) => fields.seq)]).toEqual([10_000, [1]]);
});

test('a rate limit is waited out by every write', async () => {
  const { clock, forge, comment } = setUp();
  forge.answer = () => forge.calls.length === 1 && refuse(HOUR_MS);
  comment(1);
  comment(2);
  await clock.advance(HOUR_MS - 1);
  expect(forge.calls).toEqual([1]);
  await clock.advance(2);
  expect(forge.taken).toEqual([2, 1]);
});

test('`work` rides out a blip', async () => {
  const { forge, comment, rest } = setUp();
  forge.answer = () => forge.calls.length < 3 && refuse();
  comment(1);
  await rest();
  expect(forge.taken).toEqual([1]);
});

test.for([
  ['refuses', () => refuse(), 2000],
  ['limits the rate', () => refuse(HOUR_MS), 0],
  ['hangs', (clock) => clock.sleep(MINUTE_MS).then(() => refuse()), 10_000],
] as const)(
  'on a forge that %s, `work` ends soon, and a process a week later delivers',
  async ([, answer, ms]) => {
    const { clock, forge, comment, rest, restart, said } = setUp();
    forge.answer = () => answer(clock);
    comment(1);
    comment(2);
    expect(await rest()).toBeLessThanOrEqual(ms);

    forge.answer = () => null;
    await restart(7 * 24 * HOUR_MS);
    expect(said('Not delivered')).toMatchObject([{ message: expect.stringMatching(/#1, .*#2/) }]);
    await rest();
    expect(forge.taken.toSorted((a, b) => a - b)).toEqual([1, 2]);
  },
);

test('a full disk neither repeats a write nor loses one', async () => {
  const { clock, notes, forge, comment, stored } = setUp();
  const working = { ...notes };
  const full = () => expect.unreachable('the disk is full');
  Object.assign(notes, { set: full, delete: full });
  forge.answer = (pr) => pr === 2 && refuse();
  comment(1);
  comment(2);
  await clock.advance(HOUR_MS);
  Object.assign(notes, working);
  await clock.advance(MINUTE_MS);
  expect([forge.taken, stored()]).toEqual([[1], 1]);
  forge.answer = () => null;
  await clock.advance(HOUR_MS);
  expect([forge.taken, stored()]).toEqual([[1, 2], 0]);
});
