import { expect, test } from 'vitest';
import { CommandLog } from '../../../src/lane/sync/command-log.ts';
import { memoryNotes } from '../../support/basics.ts';

const HOUR_MS = 3_600_000;

test('a comment stays handled when the store fails while old ones are forgotten', () => {
  const notes = memoryNotes();
  const failing = {
    ...notes,
    delete(key: string) {
      notes.delete(key);
      throw new Error('the disk is full');
    },
  };
  const log = new CommandLog(failing, 'store');
  const comment = { pr: 1, id: 'c1', createdAtMs: 1000 };
  log.advance(0);
  log.noteHandled(comment);

  expect(() => log.advance(HOUR_MS)).toThrow('the disk is full');
  expect([log, new CommandLog(notes, 'store')].map((each) => each.isNew(comment, HOUR_MS))).toEqual([
    false,
    false,
  ]);
});
