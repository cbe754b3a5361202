import fc from 'fast-check';
import { expect, test } from 'vitest';
import { infer } from '../../../src/strategies/adaptive/inference.ts';
import { computePosterior } from '../../../src/strategies/adaptive/posterior.ts';
import { drawSamples, SAMPLE_COUNT } from '../../../src/strategies/adaptive/samples.ts';

const ROWS = [1, 2, 3, 4, 5, 6, 7];
const RATES = { bad: 0.05, flake: { any: 0.02, hidden: 0.05 } };
const chance = fc.integer({ min: 1, max: 60 }).map((percent) => percent / 100);
const someRows = fc.subarray(ROWS, { minLength: 1 });

function posteriorOf(reds: number[][], hinted: number[] = [], prior = RATES.bad) {
  const clues = reds.map((rows) => ({ rows, hinted, flakeChance: RATES.flake.any }));
  return computePosterior({ reds: [], clues, cleared: new Set(), screened: new Set() }, RATES, () => prior);
}

test('the risks are those found by going through every case', () => {
  const constraints = fc.array(fc.record({ rows: someRows, flakeChance: chance }), { maxLength: 6 });
  fc.assert(
    fc.property(constraints, fc.array(chance, { minLength: 8, maxLength: 8 }), (reds, odds) => {
      const cases = Array.from({ length: 2 ** ROWS.length }, (_, bits) => {
        const bad = ROWS.filter((row) => bits & (1 << (row - 1)));
        const flakes = reds.filter(({ rows }) => !rows.some((row) => bad.includes(row)));
        const factors = [...bad.map((row) => odds[row]), ...flakes.map(({ flakeChance }) => flakeChance)];
        return { bad, weight: factors.reduce((all, factor) => all * factor, 1) };
      });
      const weightOf = (some: typeof cases) => some.reduce((sum, { weight }) => sum + weight, 0);

      const diagrams = infer(reds, (row) => odds[row]);
      expect(new Set(diagrams.flatMap(({ rows }) => rows))).toEqual(
        new Set(reds.flatMap(({ rows }) => rows)),
      );
      for (const { rows, risks } of diagrams) {
        for (const [index, row] of rows.entries()) {
          const share = weightOf(cases.filter(({ bad }) => bad.includes(row))) / weightOf(cases);
          expect(risks[index]).toBeCloseTo(share, 9);
        }
      }
    }),
    { seed: 1 },
  );
});

test('each row is bad in its share of the samples', () => {
  fc.assert(
    fc.property(fc.array(someRows, { maxLength: 5 }), (reds) => {
      const posterior = posteriorOf(reds);
      const samples = drawSamples(posterior);
      for (const row of ROWS) {
        const share = new Set(samples.badIn(row)).size / SAMPLE_COUNT;
        expect(Math.abs(share - posterior.risk(row))).toBeLessThan(0.03);
      }
    }),
    { seed: 1 },
  );
});

test('a repeated red counts, however many other reds it overlaps', () => {
  const tangle = Array.from({ length: 60 }, (_, index) => [index + 1, index + 2, index + 30]);
  const repeated = [1, 20, 40, 60, 80, 100];
  const samples = drawSamples(posteriorOf([...tangle, repeated, repeated, repeated]));

  expect(new Set(repeated.flatMap(samples.badIn)).size).toBeGreaterThan(0.95 * SAMPLE_COUNT);
  // A red that a row only shared is no ground for a verdict.
  expect(Math.min(...repeated.map(samples.posterior.chanceGood))).toBeCloseTo(1 - RATES.bad);
});

test('a hint or a careless author raises the risk of a row, and never lowers the chance that it is good', () => {
  const reds = [ROWS, [3]];
  for (const marked of [posteriorOf(reds, [3]), posteriorOf(reds, [], 0.3)]) {
    expect(marked.risk(3)).toBeGreaterThan(posteriorOf(reds).risk(3));
    expect(marked.chanceGood(3)).toBe(posteriorOf(reds).chanceGood(3));
  }
});
