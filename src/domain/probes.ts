import { type Failure, namedTests } from './verdicts.ts';

// A PR chooses the names of its tests. `@` makes several runners read options from a file, and `xargs` drops quotes
// and may split at spaces.
const LIKE_AN_OPTION = /^[\s'"\\]*[-@]|\s['"\\]*(--?|@)\p{L}/u;

/** Whether an id may be handed to a probe. */
export function isSafeToProbe(test: string): boolean {
  return test.trim() !== '' && !LIKE_AN_OPTION.test(test) && !/\p{Cc}/u.test(test);
}

/** Which of the tests that a red probe was asked for have failed. If it names no test, it is taken at its word. */
export function reproducedBy(failure: Failure, asked: readonly string[]): readonly string[] {
  if (failure.timedOut) return [];
  const named = new Set(namedTests(failure));
  return named.size === 0 ? asked : asked.filter((test) => named.has(test));
}
