import { expect, test } from 'vitest';
import { judgeDemo } from '../../src/cli/demo/judge.ts';

const story = [
  {
    intro: '',
    branches: [{ name: 'good' }, { name: 'bad', breaks: 'totals' }],
    flakes: ['cache'],
    resolved: ['NEWS'],
  },
];
const facts = { merged: ['main', 'good'], trees: ['t1'] };
const events = [
  { type: 'gate', result: 'green', tree: 't1' },
  { type: 'flake', test: 'cache' },
  { type: 'resolved', pr: 'good', paths: ['NEWS'] },
  { type: 'merged', pr: 'good', final: true },
  { type: 'certified', tree: 't1' },
  { type: 'failed', pr: 'bad', final: true, kind: 'tests', tests: ['totals'], paths: [] },
];

test('the right outcome has no faults', () => {
  expect(judgeDemo(story, events as never, facts)).toEqual([]);
});

test.each(events)('a lost $type event is a fault', (lost) => {
  expect(judgeDemo(story, events.filter((event) => event !== lost) as never, facts)).toHaveLength(1);
});

test.each([
  [{ merged: ['good', 'bad'] }, 'bad in git'],
  [{ merged: [] }, 'good in git'],
  [{ trees: ['t0', 't1'] }, 'never passed'],
])('git outweighs the events: %j', (change, fault) => {
  expect(judgeDemo(story, events as never, { ...facts, ...change })).toEqual([
    expect.stringContaining(fault),
  ]);
});
