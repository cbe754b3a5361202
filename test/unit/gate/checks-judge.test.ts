import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Check } from '../../../src/domain/pulls.ts';
import { judge } from '../../../src/gate/executors/checks/judge.ts';
import { check } from '../../support/checks-gate.ts';

const EARLY = { timedOut: false, overdue: false, quiet: false };
const QUIET = { timedOut: false, overdue: false, quiet: true };
const LATE = { timedOut: true, overdue: true, quiet: true };
const STATES = ['pending', 'passed', 'failed', 'skipped', 'aborted'] as const;

const checksOf = (text: string) =>
  [...text.matchAll(/(\S+)=(\w+)/g)].map(([, name = '', state]) => check(name, state as Check['state']));

test.each([
  // Expected checks, what the forge shows, then the judgement early, after start_timeout, and after timeout.
  ['a b', 'a=passed b=passed other=failed', 'green green green'],
  ['a b', '', 'waiting never-started never-started'],
  ['a b', 'a=passed', 'waiting never-started never-started'],
  ['a b', 'a=pending', 'waiting waiting timed-out'],
  ['a b', 'a=failed b=pending', 'red red red'],
  ['a', 'a=passed a=failed', 'red red red'],
  ['a', 'a=passed a=pending', 'waiting waiting timed-out'],
  ['a', 'a=passed a=aborted', 'aborted aborted aborted'],
  ['a b', 'a=aborted b=pending', 'waiting waiting aborted'],
  ['a b', 'a=aborted b=failed', 'red red red'],
  ['a', 'build=pending', 'waiting waiting never-started'],
  ['a', 'build=failed', 'waiting red red'],
  ['a', 'build=aborted', 'waiting aborted aborted'],
  ['a', 'a=skipped', 'red red red'],
  ['a', 'a=skipped unit=failed', 'red red red'],
  ['a', 'a=skipped unit=pending', 'waiting waiting red'],
  ['a', 'a=skipped unit=aborted', 'aborted aborted aborted'],
  ['a docs', 'a=passed docs=skipped', 'green green green'],
  ['a docs', 'a=passed', 'waiting never-started never-started'],
  ['ci/*', 'ci/a=passed ci/b/c=passed cd/a=failed', 'green green green'],
  ['ci/*', 'ci/a=passed ci/b=failed', 'red red red'],
  ['a.b a*a', 'axb=passed a=passed', 'waiting never-started never-started'],
  ['*', 'a=passed cla=pending merge-lane=failed', 'green green green'],
  ['*', 'cla=passed merge-lane=passed', 'waiting never-started never-started'],
  ['', 'a=passed', 'never-started never-started never-started'],
])('expecting [%s] and seeing [%s]: %s', (expected, shown, kinds) => {
  const policy = { expected: expected.split(' ').filter(Boolean), ignored: ['cla'], maySkip: ['docs'] };
  const judgements = [EARLY, QUIET, LATE].map((deadlines) => judge(checksOf(shown), policy, deadlines).kind);
  expect(judgements.join(' ')).toBe(kinds);
});

test('green means that every expected check is there and has passed, and nothing waits past the timeout', () => {
  const name = fc.constantFrom('a', 'b', 'c');
  const checks = fc.array(fc.tuple(name, fc.constantFrom(...STATES)), { maxLength: 5 });
  fc.assert(
    fc.property(
      checks,
      fc.uniqueArray(name),
      fc.constantFrom(EARLY, QUIET, LATE),
      (shown, expected, deadlines) => {
        const policy = { expected, ignored: [], maySkip: [] };
        const { kind } = judge(
          shown.map(([n, state]) => check(n, state)),
          policy,
          deadlines,
        );
        const statesOf = (wanted: string) =>
          new Set(shown.filter(([n]) => n === wanted).map(([, state]) => state));
        const passed = expected.length > 0 && expected.every((n) => [...statesOf(n)].join() === 'passed');
        expect(kind === 'green').toBe(passed);
        expect(kind === 'waiting' && deadlines.overdue).toBe(false);
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
});

test('a learned limit ends a check that is running, but does not give up on one that may yet start', () => {
  const policy = { expected: ['a'], ignored: [], maySkip: [] };
  const kindFor = (seen: string) => judge(checksOf(seen), policy, { ...EARLY, timedOut: true }).kind;
  expect(['a=pending', '', 'build=pending'].map(kindFor)).toEqual(['timed-out', 'waiting', 'waiting']);
});
