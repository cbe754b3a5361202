import { expect, test } from 'vitest';
import { evidenceAgainst, probeEvidenceAgainst } from '../../src/domain/evidence.ts';
import { flakyTestsOf } from '../../src/domain/flakes.ts';
import { hintedRows } from '../../src/domain/hints.ts';
import { isSafeToProbe } from '../../src/domain/probes.ts';
import { relevanceOf } from '../../src/domain/trials.ts';

const X = 1;
const trial = (result, rows, startedSeq, endedSeq, more = {}) => ({
  result,
  rows,
  tree: rows.toSorted().join(),
  startedSeq,
  endedSeq,
  passed: result === 'green',
  tainted: false,
  onPassedTree: true,
  ...more,
});
const [red, green] = [trial('red', [2, X], 0, 1), trial('green', [], 1, 2)];

test.for([
  ['red, green, red', [red, green, trial('red', [X], 2, 3)], 'proved'],
  ['no red', [green], 'none'],
  [
    'a first red that another row may have caused',
    [trial('red', [X, 2], 0, 1), green, trial('red', [X], 2, 3)],
    'needs-green',
  ],
  [
    'a first red on a base that never passed',
    [trial('red', [X], 0, 1, { onPassedTree: false, tree: 'old' }), green, trial('red', [X], 2, 3)],
    'needs-green',
  ],
  [
    'a first red with the row in the middle, and the same tree as the last',
    [trial('red', [X, 2], 0, 1), trial('green', [2], 1, 2), trial('red', [X], 2, 3, { tree: '1,2' })],
    'proved',
  ],
  ['reds alone', [red, trial('red', [X], 1, 2), trial('red', [X], 2, 3)], 'needs-green'],
  [
    'a green begun before the red ended',
    [red, trial('green', [], 0, 2), trial('red', [X], 2, 3)],
    'needs-green',
  ],
  ['a green with the row', [red, trial('green', [X, 3], 1, 2), trial('red', [X], 2, 3)], 'needs-green'],
  ['a last red begun before the green ended', [red, green, trial('red', [X], 1, 3)], 'needs-red'],
  ['a last red with another row', [red, green, trial('red', [3, X], 2, 3)], 'needs-red'],
  [
    'a last red on a tree that never passed',
    [red, green, trial('red', [X], 2, 3, { onPassedTree: false })],
    'needs-red',
  ],
  [
    'a last red beside a row that has left',
    [red, green, trial('red', [X], 2, 3, { tainted: true })],
    'needs-red',
  ],
  [
    'a last red on a tree that then passed',
    [red, green, trial('red', [X], 2, 3, { passed: true })],
    'needs-red',
  ],
  ['a first red that was cut short', [{ ...red, timedOut: 'shortened' }, green], 'none'],
  [
    'a last red that was cut short',
    [red, green, trial('red', [X], 2, 3, { timedOut: 'shortened' })],
    'needs-red',
  ],
  [
    'a last red at the usual limit',
    [red, green, trial('red', [X], 2, 3, { timedOut: 'usual' })],
    'needs-red',
  ],
  [
    'timeouts, the last at the full limit',
    [{ ...red, timedOut: 'usual' }, green, trial('red', [X], 2, 3, { timedOut: 'full' })],
    'proved',
  ],
])('blame: %s', ([, trials, stage]) => {
  expect(evidenceAgainst(X, trials).stage).toBe(stage);
});

/** Probes of the test `t`, one after the other, on the passed tree `base`. */
const probes = (...runs) =>
  runs.map(([result, rows, more], index) =>
    trial(result, rows, index + 1, index + 2, {
      asked: ['t'],
      tests: result === 'red' ? ['t'] : [],
      tree: ['base', ...rows].join(),
      treeBefore: 'base',
      ...more,
    }),
  );
const [WITH, WITHOUT] = [
  ['red', [X]],
  ['green', []],
];

test.for<[string, unknown[], string]>([
  ['red, green, red', [WITH, WITHOUT, WITH], 'proved'],
  ['no green', [WITH, WITH], 'needs-green'],
  ['a green before the first red', [WITHOUT, WITH, WITH], 'needs-green'],
  ['no last red', [WITH, WITHOUT], 'needs-red'],
  ['a green of other rows', [WITH, ['green', [2]], WITH], 'needs-green'],
  ['a green of other tests', [WITH, ['green', [], { asked: ['u'] }], WITH], 'needs-green'],
  ['a red on the base too', [WITH, WITHOUT, ['red', []], WITH], 'none'],
  ['a green with the row too', [WITH, WITHOUT, ['green', [X]], WITH], 'none'],
  ['a red of another test', [WITH, WITHOUT, ['red', [X], { tests: [] }]], 'none'],
  [
    'a last red on another base',
    [WITH, WITHOUT, ['red', [X], { tree: 'new,1', treeBefore: 'new' }]],
    'needs-green',
  ],
  ['reds with another row', [['red', [2, X]], WITHOUT, ['red', [2, X]]], 'none'],
  [
    'a base that has not passed',
    [['red', [X], { onPassedTree: false }], WITHOUT, ['red', [X], { onPassedTree: false }]],
    'none',
  ],
  ['a tree that has passed', [WITH, WITHOUT, ['red', [X], { passed: true }]], 'none'],
])('blame by probes: %s', ([, runs, stage]) => {
  const trials = [trial('red', [X, 2], 0, 1, { tests: ['t'] })];
  expect(probeEvidenceAgainst(X, 't', { trials, probes: probes(...runs) }).stage).toBe(stage);
});

test.for([
  ['named another test', trial('red', [X], 0, 1, { tests: ['u'] })],
  ['did not hold the row', trial('red', [2], 0, 1, { tests: ['t'] })],
  ['ended after the first probe began', trial('red', [X], 0, 2, { tests: ['t'] })],
])('probes prove nothing if the whole run %s', ([, whole]) => {
  const facts = { trials: [whole], probes: probes(WITH, WITHOUT, WITH) };
  expect(probeEvidenceAgainst(X, 't', facts).stage).not.toBe('proved');
});

test('an id that could be taken for an option, or for two ids, is not probed', () => {
  const unsafe = ['-x', '--collect-only', ' -k', '"-x"', '@args', 'a --pdb', 'a @file', 'a\nb', 'a\0', ' '];
  const safe = ['t.py::test_rate[a - b]', 'handles -1', 'a.test.js > sign-up', '$(reboot)', '税 adds up'];
  expect([...unsafe, ...safe].filter(isSafeToProbe)).toEqual(safe);
});

test('a test that failed in each of several runs of a tree was mended by a later PR, and is no flake', () => {
  const redOn = (tree, ...tests) => ({
    candidate: { tree },
    end: { verdict: { result: 'red', failure: { tests } } },
  });
  const first = redOn('a', 'totals', 'timing');
  expect(flakyTestsOf(first, [first, redOn('b', 'totals')])).toEqual(['totals', 'timing']);
  expect(flakyTestsOf(first, [first, redOn('a', 'totals')])).toEqual(['timing']);
});

const candidate = {
  tree: 't3',
  steps: [1, 2, 3].map((row) => ({ row, treeBefore: `t${row - 1}`, treeAfter: `t${row}`, carried: false })),
};

test.for([
  ['nothing has moved', 't0', 'eligible eligible eligible', { rows: [1, 2, 3], exact: true }],
  ['its first row landed', 't1', 'landed eligible eligible', { rows: [2, 3], exact: true }],
  ['something else landed too', 'other', 'landed eligible eligible', { rows: [2, 3], exact: false }],
  ['a later row landed first', 't0', 'eligible landed eligible', { rows: [1, 3], exact: false }],
  ['a row is not ready', 't0', 'eligible held eligible', { rows: [1, 2, 3], exact: false, tainted: false }],
  ['a row has left', 't0', 'eligible eligible gone', { rows: [1, 2], exact: false, tainted: true }],
  ['a row must now go alone', 't0', 'eligible alone eligible', { exact: false, tainted: true }],
] as const)('a candidate of three, when %s', ([, baseTree, statuses, relevance]) => {
  const present = { baseTree, statusOf: (row) => statuses.split(' ')[row - 1], passed: () => false };
  expect(relevanceOf(candidate, present)).toMatchObject(relevance);
});

test.for([
  ['a test id', ['test/b.test.js > adds'], '', [2]],
  ['a test id before the output', ['test/b.test.js::adds'], 'at src/a.js:3', [2]],
  ['an absolute path in a stack', ['adds'], '    at sum (file:///tmp/slot-0/src/a.js:3:9)', [1]],
  ['a file that two rows touched', ['adds'], 'at shared.js:1', []],
  ['a file that passed', ['adds'], ' ✓ test/b.test.js (3 tests)', []],
  ['a longer name', ['adds'], 'at src/data.js:1 and src/a.json', []],
] as const)('a hint from %s', ([, tests, excerpt, rows]) => {
  const touched = new Map([
    [1, ['src/a.js', 'shared.js']],
    [2, ['test/b.test.js', 'shared.js']],
  ]);
  expect(hintedRows({ tests, excerpt }, touched)).toEqual(rows);
});
