import { expect, test } from 'vitest';
import { LandingLock } from '../../../src/lane/branch/lock.ts';
import { VirtualClock } from '../../support/sim/clock.ts';

const { signal } = new AbortController();

test('others get the lock while its holder sleeps, and the holder then waits for them', async () => {
  const clock = new VirtualClock();
  const lock = new LandingLock(clock);
  const steps = [];
  const sleeper = lock.hold(async (held) => {
    steps.push('first sleeps');
    await held.releaseFor(100, signal);
    steps.push('first goes on');
  });
  const slowCall = (name) => async () => {
    steps.push(`${name} begins`);
    await clock.sleep(80);
    steps.push(`${name} ends`);
  };
  await clock.finish(Promise.all([sleeper, lock.hold(slowCall('second')), lock.hold(slowCall('third'))]));
  expect(steps).toEqual([
    'first sleeps',
    'second begins',
    'second ends',
    'third begins',
    'third ends',
    'first goes on',
  ]);
});

test('a holder that throws gives the lock back, also after a sleep', async () => {
  const clock = new VirtualClock();
  const lock = new LandingLock(clock);
  const failing = lock.hold(async (held) => {
    await held.releaseFor(100, signal);
    throw new Error('down');
  });
  await expect(clock.finish(failing)).rejects.toThrow('down');
  expect(await clock.finish(lock.hold(async () => 'next'))).toBe('next');
});

test.each([false, true])(
  'during a write that fails (%s), only a reading for a batch gets the lock',
  async (fails) => {
    const clock = new VirtualClock();
    const lock = new LandingLock(clock);
    const steps = [];
    const writer = lock.hold(async (held) => {
      const write = clock.sleep(100).then(() => (fails ? Promise.reject(new Error('down')) : null));
      await held.shareWhile(write).catch(() => {});
      steps.push('writer goes on');
    });
    const poll = lock.hold(async () => void steps.push('poll'));
    const reading = lock.holdBesideWrite(async () => {
      steps.push('reading begins');
      await clock.sleep(200);
      steps.push('reading ends');
    });
    await clock.finish(Promise.all([writer, poll, reading]));
    expect(steps).toEqual(['reading begins', 'reading ends', 'writer goes on', 'poll']);
  },
);
