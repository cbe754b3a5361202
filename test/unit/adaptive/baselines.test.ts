import { expect, test } from 'vitest';
import { measure } from '../../bench/scheduling/measures.ts';
import { BASELINES } from '../../bench/scheduling/models/baselines.ts';
import { plainBisect } from '../../bench/scheduling/models/bisecting.ts';
import { chained } from '../../bench/scheduling/models/chained.ts';
import { runModel } from '../../bench/scheduling/models/floor.ts';

function eightPrs(k: number, { culprit = 0, flakyRun = -1 }) {
  let run = 0;
  const prs = [1, 2, 3, 4, 5, 6, 7, 8].map((id) => ({ id, at: 0, bad: id === culprit }));
  const suite = {
    run: (tree) => ({ duration: 1, tests: run++ === flakyRun || tree.some(({ bad }) => bad) ? ['a'] : [] }),
    landed() {},
  };
  return { k, prs, suite, landingPerPr: 0, pushes: [] };
}

test('plain bisect spends 11 runs on one culprit among 8', () => {
  expect(runModel(plainBisect(8), eightPrs(1, { culprit: 3 })).gateTime).toBe(11);
});

test.each(BASELINES)('$name rejects the culprit and nobody else', ({ settings }) => {
  for (const { model } of settings) {
    for (const k of [1, 4]) {
      const { verdicts } = runModel(model, eightPrs(k, { culprit: 3 }));
      expect(verdicts.filter(({ landed }) => !landed).map(({ pr }) => pr.id)).toEqual([3]);
    }
  }
});

test.each(BASELINES.filter(({ kind }) => kind === 'fair'))(
  '$name blames nobody for one flake',
  ({ settings }) => {
    for (const { model } of settings) {
      expect(measure(runModel(model, eightPrs(4, { flakyRun: 0 }))).blamedPer1000).toBe(0);
    }
  },
);

const endings = (tricks, scenario) =>
  runModel(chained(2, 'suspect', tricks), scenario).verdicts.map(({ pr, at }) => `${pr.id} at ${at}`);

test('a suspect that steps aside is retried after the others have landed', () => {
  const three = () => ({ ...eightPrs(1, {}), prs: [1, 2, 3].map((id) => ({ id, at: 0, bad: id === 2 })) });
  expect(endings({}, three())).toEqual(['1 at 2', '2 at 3', '3 at 4']);
  expect(endings({ aside: true }, three())).toEqual(['1 at 2', '3 at 3', '2 at 4']);
});

test('only a run that has barely begun is restarted for a newcomer', () => {
  const secondAt = (at) => ({
    ...eightPrs(1, {}),
    prs: [
      { id: 1, at: 0 },
      { id: 2, at },
    ],
  });
  expect(endings({ restart: true }, secondAt(0.2))).toEqual(['1 at 1.2', '2 at 1.2']);
  expect(endings({ restart: true }, secondAt(0.3))).toEqual(['1 at 1', '2 at 2']);
  expect(endings({}, secondAt(0.2))).toEqual(['1 at 1', '2 at 2']);
});
