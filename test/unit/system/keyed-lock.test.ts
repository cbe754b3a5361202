import { expect, test } from 'vitest';
import { createKeyedLock } from '../../../src/system/keyed-lock.ts';

test('work waits only for earlier work with its key, even if that fails', async () => {
  const withLock = createKeyedLock();
  const done: string[] = [];
  let fail = (_error: Error) => {};
  const first = withLock('a', () => new Promise((_, reject) => (fail = reject)));
  const second = withLock('a', async () => done.push('second'));
  await withLock('b', async () => done.push('other'));
  expect(done).toEqual(['other']);

  fail(new Error('broken'));
  await expect(first).rejects.toThrow('broken');
  await second;
  await withLock('a', async () => done.push('third'));
  expect(done).toEqual(['other', 'second', 'third']);
});
