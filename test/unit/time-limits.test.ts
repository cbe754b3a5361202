import { expect, test } from 'vitest';
import { timeLimits, withLength } from '../../src/domain/time-limits.ts';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const times = (count: number, ms: number) => Array<number>(count).fill(ms);
const usualMs = (greensMs: number[]) => timeLimits('auto', greensMs).usual.ms;

test('`auto` is two hours until ten runs have passed, then twice their p95, and at least 30 seconds', () => {
  expect(usualMs(times(9, MINUTE))).toBe(2 * HOUR);
  expect(usualMs(times(10, MINUTE))).toBe(2 * MINUTE);
  expect(usualMs([...times(38, MINUTE), ...times(2, 90 * SECOND)])).toBe(2 * MINUTE);
  expect(usualMs([...times(37, MINUTE), ...times(3, 90 * SECOND)])).toBe(3 * MINUTE);
  expect(usualMs(times(10, SECOND))).toBe(30 * SECOND);
});

test('one green run that outlasts the limit raises it at once, and old lengths are forgotten', () => {
  expect(usualMs(withLength(times(40, MINUTE), 5 * MINUTE))).toBe(10 * MINUTE);
  expect(usualMs(times(40, MINUTE).reduce(withLength, times(40, HOUR)))).toBe(2 * MINUTE);
});

test('a fixed timeout is never exceeded, and only the search gets less', () => {
  const { search, ...others } = timeLimits(HOUR, times(3, 10 * MINUTE));
  expect(search).toEqual({ kind: 'shortened', ms: 12 * MINUTE });
  expect(Object.values(others)).toEqual(Array(4).fill({ kind: 'full', ms: HOUR }));
  expect(timeLimits(HOUR, times(3, 55 * MINUTE)).search).toEqual({ kind: 'full', ms: HOUR });
  expect(timeLimits(HOUR, []).search).toEqual({ kind: 'full', ms: HOUR });
});
