import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromStored, isUnproven, nextHealth, SOUND, toStored } from '../../../src/lane/branch/health.ts';

const failed = (tree, { isTip = true, digest = 'gate', sinceMs = 0 } = {}) => ({
  type: 'failed',
  red: { tree, digest, tests: ['a test'], sinceMs },
  isTip,
});
const PASSED = { type: 'passed' };
const UNPROVEN = { type: 'landed-unproven' };
const MISMATCHED = { type: 'mismatched', mismatch: { expected: 'a', actual: 'b', sinceMs: 0 } };
const after = (events) => events.reduce(nextHealth, SOUND);

test.for([
  ['one red', [failed('a')], 'suspect'],
  ['two reds of the tip', [failed('a'), failed('a')], 'red'],
  ['reds of two trees', [failed('a'), failed('b')], 'suspect'],
  [
    'a second red of a tree that the branch has left',
    [failed('a'), failed('a', { isTip: false })],
    'suspect',
  ],
  ['a red under new settings', [failed('a'), failed('a'), failed('a', { digest: 'new' })], 'suspect'],
  ['one red after a partial landing', [UNPROVEN, failed('a')], 'unproven'],
  ['a partial landing after a mismatch', [MISMATCHED, UNPROVEN], 'mismatched'],
  ['two reds after a mismatch', [MISMATCHED, failed('b'), failed('b')], 'red'],
  ['a pass after every kind of doubt', [failed('a'), failed('a'), MISMATCHED, failed('b'), PASSED], 'sound'],
])('after %s', ([, events, kind]) => {
  expect(after(events).kind).toBe(kind);
});

test('a branch is red since its first red tree, whatever came between', () => {
  const later = failed('b', { sinceMs: 9 });
  expect(after([failed('a'), failed('a', { sinceMs: 1 }), UNPROVEN, later, later]).red).toMatchObject({
    tree: 'b',
    sinceMs: 1,
  });
});

const histories = fc.array(
  fc.constantFrom(PASSED, UNPROVEN, MISMATCHED, failed('a'), failed('b'), failed('a', { isTip: false })),
);

test('every state is stored whole', () => {
  fc.assert(
    fc.property(histories, (events) => {
      expect(fromStored(toStored(after(events)))).toEqual(after(events));
    }),
  );
});

test('only a verdict on the branch ends the doubt that a landing left', () => {
  fc.assert(
    fc.property(
      histories,
      fc.array(fc.constantFrom(UNPROVEN, MISMATCHED), { minLength: 1 }),
      (past, writes) => isUnproven(after([...past, ...writes])),
    ),
  );
});
