import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createUser, jsonLines } from '../support/command.ts';
import { createOrigin, type Files } from '../support/origin.ts';
import { search, upTo } from '../support/sim/numbered.ts';

/** Runs the built command on real git, from an empty history. */
async function land(changes: Files[], gate: string, ...more: string[]) {
  const origin = createOrigin();
  const prs = changes.map((files, index) => {
    origin.branch(`pr-${index + 1}`, files);
    return `pr-${index + 1}`;
  });
  const args = ['run', '--repo', origin.path, '--gate', gate, '--sandbox', 'none', '--json', ...more];
  const events = jsonLines((await createUser().run([...args, ...prs])).stdout);
  const of = (type: string) => events.filter((event) => event.type === type);
  const failed = of('failed').map(({ pr }) => String(pr));
  return { runs: of('gate').length, merged: of('merged').length, failed: failed.sort() };
}

const NAMING = `! ls BROKEN* >/dev/null 2>&1 || { echo "GATE_RESULT failed=$(ls BROKEN* | paste -sd,)"; exit 1; }`;
const PROBE = `failed=$(ls | grep -xFf "$MERGE_LANE_TESTS_FILE" | paste -sd,); echo "GATE_RESULT failed=$failed"; [ -z "$failed" ]`;

test.each([
  ['no names', 28, ['! ls BROKEN* >/dev/null 2>&1']],
  ['names', 20, [NAMING]],
  ['probes', 6, [NAMING, '--probe', PROBE]],
] as const)(
  'on real git with %s, 64 PRs with 3 culprits take at most %i whole runs',
  async (_, most, [gate, ...more]) => {
    const changes = upTo(64).map((pr) => ({
      [[14, 28, 61].includes(pr) ? `BROKEN-${pr}` : `file-${pr}`]: 'x\n',
    }));
    const result = await land(changes, gate, ...more);
    expect(result).toMatchObject({ merged: 61, failed: ['pr-14', 'pr-28', 'pr-61'] });
    expect(result.runs).toBeLessThanOrEqual(most);
  },
);

test.each(upTo(8))('with node --test, culprit %i of 8 takes at most 4 runs', async (culprit) => {
  const changes = upTo(8).map((pr) => ({
    [`sum-${pr}.test.mjs`]: `import assert from 'node:assert';
      import test from 'node:test';
      test('adds ${pr}', () => assert.equal(${pr} + 1, ${pr === culprit ? 0 : pr + 1}));`,
  }));
  const result = await land(changes, 'node --test');
  expect(result).toMatchObject({ merged: 7, failed: [`pr-${culprit}`] });
  expect(result.runs).toBeLessThanOrEqual(4);
});

test('wherever 3 culprits sit among 64, they take at most 28 runs, and 0.6 of the time at k = 4', () =>
  fc.assert(
    fc.asyncProperty(fc.subarray(upTo(64), { minLength: 3, maxLength: 3 }), async (culprits) => {
      const [one, four] = [await search(64, culprits, 1), await search(64, culprits, 4)];
      expect(one.runs).toBeLessThanOrEqual(28);
      expect(four.time).toBeLessThanOrEqual(0.6 * one.time);
    }),
    { seed: 1, numRuns: 20 },
  ));
