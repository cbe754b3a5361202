import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matchesPattern } from '../../../src/domain/patterns.ts';
import { matchesGlob } from '../../../src/forges/gitea/readiness.ts';
import { checksReadiness } from '../../../src/forges/shared/required-checks.ts';

test('a star matches as it does in a regular expression', () => {
  const text = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  fc.assert(
    fc.property(text('a', 'b', '*'), text('a', 'b'), (pattern, name) => {
      expect(matchesPattern(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name));
    }),
    { numRuns: 1000 },
  );
});

test.for([
  ['ci / * (push)', 'ci / test (push)', true],
  ['ci / {lint,test} (*)', 'ci / test (push)', true],
  ['ci / {lint,test} (*)', 'ci / docs (push)', false],
  ['node-2?', 'node-20', true],
  ['node-[0-2]', 'node-3', false],
  ['node-[!0-2]', 'node-3', true],
  ['a.b?', 'axbc', false],
  ['\\[x\\], y', '[x], y', true],
  ['{open', '{open', false],
] as const)("Gitea's pattern %j", ([pattern, name, matches]) => {
  expect(matchesGlob(pattern, name)).toBe(matches);
});

test("one red check of a required name is enough, and the lane's status satisfies no pattern", () => {
  const two = [
    { name: 'test', state: 'passed' },
    { name: 'test', state: 'failed' },
  ] as const;
  expect(checksReadiness(['test'], two, matchesGlob).kind).toBe('unmet');
  expect(checksReadiness([], two, matchesGlob).kind).toBe('ready');
  expect(checksReadiness(['*'], [{ name: 'merge-lane', state: 'passed' }], matchesGlob).kind).toBe('pending');
});
