import { expect, test } from 'vitest';
import { troubleIn } from '../../../src/lane/schedule/shared-gate.ts';

/** The runs are given in the order in which they ran, as `red 1 2`. */
function trouble(rows: number[], ...runs: string[]) {
  const trials = runs.map((run, at) => {
    const [result, ...ids] = run.split(' ');
    const passed = result === 'green';
    return {
      result,
      passed,
      rows: ids.map(Number),
      exact: true,
      builtOn: [],
      startedSeq: at,
      endedSeq: at + 1,
    };
  });
  const facts = { rows: rows.map((id) => ({ id })), trials, probes: [], running: [] };
  const { held, search } = troubleIn({ facts, base: 'fine', errorSuspects: null });
  return { held: [...new Set(held)], suspects: search?.facts.rows.map(({ id }) => id) };
}

test('one red of rows that have each passed may be a flake, and holds nothing', () => {
  expect(trouble([1, 2], 'red 1 2', 'green 1', 'green 2')).toEqual({ held: [], suspects: undefined });
});

test('rows that fail together twice are kept apart, however many such sets there are', () => {
  const twice = (a: number, b: number) => [`red ${a} ${b}`, `green ${a}`, `green ${b}`, `red ${a} ${b}`];
  expect(trouble([1, 2, 3, 4], ...twice(1, 2), ...twice(3, 4)).held).toEqual([2, 4]);
});

test('a green with another row clears a row, until that row is run by itself again and fails', () => {
  expect(trouble([5, 6], 'red 5', 'green 5 6').suspects).toBeUndefined();
  expect(trouble([5, 6], 'red 5', 'green 5 6', 'red 5').suspects).toEqual([5]);
});
