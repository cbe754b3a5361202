import { expect, test } from 'vitest';
import { EventFollower } from '../../../src/lane/sync/follower.ts';
import { createRetrier } from '../../../src/lane/sync/retry.ts';
import { memoryNotes, recordingLogger } from '../../support/basics.ts';
import { VirtualClock } from '../../support/sim/clock.ts';

/** A log of 250 events, which is several pages. Each call of `catchUp` is a new process. */
function setUp() {
  const clock = new VirtualClock();
  const notes = memoryNotes();
  const log = Array.from({ length: 250 }, (_, index) => ({ seq: index + 1 }));
  const events = { lastSeq: () => log.length, read: ({ after, limit }) => log.slice(after, after + limit) };
  async function catchUp(answer = (_seq) => 'delivered') {
    const offered = [];
    const follower = new EventFollower({
      events,
      notes,
      cursorKey: 'cursor',
      firstAfter: 10,
      deliver: async ({ seq }) => (offered.push(seq), answer(seq)),
      retrier: createRetrier('deliver', clock, recordingLogger()),
      stopping: new AbortController().signal,
      onIdle: () => {},
    });
    follower.wake();
    await clock.finish(follower.work);
    return offered;
  }
  return { notes, catchUp };
}

const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);

test('a failed delivery is repeated before any later event', async () => {
  let failures = 2;
  const offered = await setUp().catchUp((seq) => {
    if (seq === 12 && failures-- > 0) throw new Error('down');
    return 'delivered';
  });
  expect(offered).toEqual([11, 12, 12, ...range(12, 250)]);
});

test('the next process begins at an event that was deferred', async () => {
  const { catchUp } = setUp();
  expect(await catchUp((seq) => (seq === 20 ? 'deferred' : 'delivered'))).toEqual(range(11, 20));
  expect(await catchUp()).toEqual(range(20, 250));
  expect(await catchUp()).toEqual([]);
});

test('an event is not sent twice because its cursor could not be stored', async () => {
  const { notes, catchUp } = setUp();
  const set = notes.set.bind(notes);
  let failures = 2;
  notes.set = (key, seq) => {
    if (seq === 250 && failures-- > 0) throw new Error('the disk is full');
    set(key, seq);
  };
  expect(await catchUp()).toEqual(range(11, 250));
  expect(notes.get('cursor')).toBe(250);
});
