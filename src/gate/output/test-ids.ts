import { createHash } from 'node:crypto';
import { LIMITS } from '../../domain/limits.ts';
import { cutShort } from '../../domain/sentences.ts';
import { plainText } from './plain-text.ts';

const LONGEST_ID = 2000;
// Past this many, repeats are no longer noticed and the total may run high; memory stays flat.
const MOST_REMEMBERED = 100_000;

export interface FailedTests {
  readonly tests: string[];
  /** How many failed, where `tests` was cut short. */
  readonly total: number;
}

export interface TestIds {
  add(id: string): void;
  /** False if it was not there. */
  remove(id: string): boolean;
  include(others: FailedTests): void;
  clear(): void;
  isEmpty(): boolean;
  list(): FailedTests;
}

/** A red run always names something: `gate`, when no runner named a test. */
export function orGate(found: FailedTests): FailedTests {
  return found.tests.length > 0 ? found : { tests: ['gate'], total: 1 };
}

/** On one line, and of bounded length. The copy lets go of the chunk that the id was sliced from. */
export function tidyId(raw: string): string {
  const id = plainText(raw)
    .replace(/[\r\n]+/g, ' ')
    .trim();
  return Buffer.from(cutShort(id, LONGEST_ID)).toString();
}

function digestOf(id: string): string {
  return createHash('sha256').update(id).digest().toString('latin1', 0, 12);
}

/** Collects ids in order, each once. */
export function createTestIds(limit: number = LIMITS.idsPerEvent): TestIds {
  const tests = new Set<string>();
  const seen = new Set<string>();
  let total = 0;

  function add(raw: string): void {
    const id = tidyId(raw);
    const digest = digestOf(id);
    if (id === '' || seen.has(digest)) return;
    if (seen.size < MOST_REMEMBERED) seen.add(digest);
    total += 1;
    if (tests.size < limit) tests.add(id);
  }

  return {
    add,
    remove(raw) {
      const id = tidyId(raw);
      if (!seen.delete(digestOf(id))) return false;
      tests.delete(id);
      total -= 1;
      return true;
    },
    include(others) {
      others.tests.forEach(add);
      total += others.total - others.tests.length;
    },
    clear() {
      tests.clear();
      seen.clear();
      total = 0;
    },
    isEmpty: () => total === 0,
    list: () => ({ tests: [...tests], total }),
  };
}
