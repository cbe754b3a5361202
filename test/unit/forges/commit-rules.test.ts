import { expect, test } from 'vitest';
import { findsRe2 } from '../../../src/forges/shared/commit-rules.ts';

test.for([
  ['(?i)^FIX', 'fix: totals', '', true],
  ['^Head', 'fix\nHead', 'm', true],
  ['(?-m)^Head', 'fix\nHead', 'm', false],
  ['\\AHead', 'fix\nHead', 'm', false],
  ['fix\\z', 'fix\nHead', 'm', false],
  ['a\\\\z', 'a\\z', '', true],
  ['(unclosed', 'unclosed', '', null],
  ['[[:alpha:]]+', 'fix', '', null],
  ['\\pL', 'fix', '', null],
] as const)('%j in %j, with the flags %j: %s', ([pattern, text, flags, found]) => {
  expect(findsRe2(pattern, text, flags)).toBe(found);
});
