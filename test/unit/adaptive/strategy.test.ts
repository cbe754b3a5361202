import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { proofAgainst } from '../../../src/domain/evidence.ts';
import type { Facts, Running, Trial } from '../../../src/domain/facts.ts';
import { NEW_TEST, NO_HISTORY, NO_ROWS } from '../../../src/domain/history.ts';
import { adaptive } from '../../../src/strategies/adaptive/strategy.ts';

const RUN_MS = 60_000;
const upTo = (last: number, first = 1) =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);
const queued = (ids: number[], options = {}) =>
  ids.map((id) => ({ id, priority: 0, alone: false, queuedAtMs: 0, byAuthor: NO_ROWS, ...options }));
const seasoned = (bad: number, flake: number) => ({
  ...NO_HISTORY,
  merged: 300 * (1 - bad),
  blamed: 300 * bad,
  innocentRuns: 300,
  flakyRuns: 300 * flake,
  runMs: RUN_MS,
});

/** Runs that followed one another. A green here is of an older base, so it lands nothing. */
function trials(...runs: [result: Trial['result'], rows: number[], more?: Partial<Trial>][]) {
  return runs.map(([result, rows, more], index) => ({
    result,
    rows,
    tree: `tree-${index}`,
    exact: result === 'red',
    passed: result === 'green',
    tainted: false,
    onPassedTree: rows.length === 1,
    hinted: [],
    builtOn: [],
    tests: [],
    namedAll: (more?.tests?.length ?? 0) > 0,
    timedOut: null,
    startedSeq: index,
    endedSeq: index + 1,
    startedAtMs: 0,
    endedAtMs: 0,
    ...more,
  })) as Trial[];
}

function running(rows: number[], more: Partial<Running> = {}) {
  return { batchId: `batch-${rows.join('-')}`, rows, exact: true, startedSeq: 0, startedAtMs: 0, ...more };
}

function factsOf(facts: Partial<Facts>): Facts {
  const usual = {
    nowMs: 0,
    rows: [],
    trials: [],
    probes: [],
    canProbe: false,
    tests: new Map(),
    running: [],
    freeSlots: 1,
    batchSize: 32,
    basePassed: true,
  };
  return { ...usual, history: NO_HISTORY, ...facts };
}

function decide(facts: Partial<Facts>) {
  return adaptive(factsOf(facts)).map((decision) => {
    if (decision.kind === 'test') return decision.rows;
    return `${decision.kind} ${'row' in decision ? decision.row : 'batchId' in decision ? decision.batchId : ''}`;
  });
}

const FLAKY = new Map([['timing', { ...NEW_TEST, hasFlaked: true }]]);

describe('the size of a batch', () => {
  test.each([
    [0.005, 32, 32],
    [0.05, 10, 18],
    [0.2, 2, 4],
  ])('at a failure rate of %d is from %i to %i', (bad, least, most) => {
    const [rows] = decide({ rows: queued(upTo(100)), history: seasoned(bad, 0.02) });
    expect(rows).toEqual(upTo(rows.length));
    expect(rows.length).toBeGreaterThanOrEqual(least);
    expect(rows.length).toBeLessThanOrEqual(most);
  });

  test('bounds what a candidate adds to the one that it is built on', () => {
    expect(decide({ rows: queued(upTo(9)), batchSize: 2, freeSlots: 3 })).toEqual([
      upTo(2),
      upTo(4),
      upTo(6),
    ]);
  });
});

describe('after a red', () => {
  const rows = queued(upTo(8));

  test('it tests half, and says why', () => {
    expect(adaptive(factsOf({ rows, trials: trials(['red', upTo(8)]) }))).toEqual([
      {
        kind: 'test',
        rows: upTo(4),
        why: expect.stringMatching(/^part of a red batch.*; \d+% likely to pass$/),
      },
    ]);
  });

  test('it leaves out the row that the failure names', () => {
    expect(decide({ rows, trials: trials(['red', upTo(8), { hinted: [1] }]) })).toEqual([upTo(8, 2)]);
  });

  test('of a test known to flake, it runs the whole batch again, unless another test failed too', () => {
    const after = (...failed: string[]) =>
      decide({ rows, tests: FLAKY, trials: trials(['red', upTo(8), { tests: failed }]) });
    expect([after('timing'), after('timing', 'totals')]).toEqual([[upTo(8)], [upTo(4)]]);
  });

  test('it halves the rows of each failing test in the same run', () => {
    const reds = trials(
      ['red', upTo(16), { tests: ['a'] }],
      ['red', upTo(32, 17), { tests: ['b'] }],
      ['red', upTo(48, 33), { tests: ['c'] }],
    );
    const history = { ...seasoned(0.05, 0.02), redsWithSeveralTests: 5 };
    const [next] = decide({ rows: queued(upTo(48)), trials: reds, history });
    const taken = [1, 2, 3].map((red) => next.filter((row) => Math.ceil(row / 16) === red).length);
    expect(Math.min(...taken)).toBeGreaterThanOrEqual(4);
    expect(Math.max(...taken)).toBe(8);
  });

  test('it keeps newcomers out of the run that would make the red count against the last row', () => {
    const facts = { rows: queued([1, 2, 3]), trials: trials(['red', [1, 2]]), history: seasoned(0.05, 0.02) };
    expect(decide(facts)).toEqual([[1]]);
  });

  test('and five more that all timed out, only the base runs', () => {
    const after = (timedOut) => {
      const reds = trials(...upTo(6).map((row) => ['red', [row, row + 6], { timedOut }]));
      return decide({ rows: queued(upTo(20)), trials: reds, freeSlots: 3 });
    };
    expect([after('usual'), after(null).length]).toEqual([[[]], 3]);
  });

  test('a run built on a suspect is cancelled, and its other rows go on', () => {
    const facts = { rows: queued([1, 2]), trials: trials(['red', [1]], ['red', [1]]), freeSlots: 0 };
    const history = { ...NO_HISTORY, runMs: RUN_MS };
    expect(decide({ ...facts, history, running: [running([1, 2])] })).toEqual(['cancel batch-1-2', [2]]);
  });
});

function redsNeeded(history: Facts['history'], tests: string[] = []) {
  const red = ['red', [1], { tests }];
  return upTo(20, 2).find((reds) => {
    const runs = trials(red, ['green', []], ...Array(reds - 1).fill(red));
    return decide({ rows: queued([1]), trials: runs, tests: FLAKY, history })[0] === 'blame 1';
  });
}

describe("an author's record", () => {
  const next = (byAuthor: object, nowMs = 0) =>
    decide({
      rows: [...queued([1], { byAuthor }), ...queued(upTo(40, 2))],
      history: seasoned(0.05, 0.02),
      nowMs,
    })[0];

  test('has PRs that often fail wait for a later batch, for up to three run lengths', () => {
    expect(next({ merged: 20, blamed: 12 })).not.toContain(1);
    expect(next({ merged: 20, blamed: 12 }, 3 * RUN_MS)).toContain(1);
  });

  test('counts for nothing while it could be chance', () => {
    expect(next({ merged: 1, blamed: 1 })).toEqual(next(NO_ROWS));
  });
});

describe('a suspect', () => {
  const twiceRed = trials(['red', [1]], ['red', [1]], ['green', []]);
  const facts = { rows: queued([1, 2]), trials: twiceRed, history: seasoned(0.05, 0.02) };

  const isFirst = (others: number, runLengths: number, priority = 0) => {
    const rows = [...queued([1], { priority }), ...queued(upTo(others + 1, 2))];
    return decide({ ...facts, rows, nowMs: runLengths * RUN_MS })[0].includes(1);
  };

  test('waits for other rows, the longer the more of them there are', () => {
    expect([isFirst(3, 0), isFirst(3, 3), isFirst(30, 3), isFirst(30, 20)]).toEqual([
      false,
      true,
      false,
      true,
    ]);
    expect(decide({ ...facts, rows: queued([1, 2]), freeSlots: 2 })).toContainEqual([1]);
  });

  test('goes before any number of them once it has waited 40 runs, or if it outranks them', () => {
    expect([isFirst(200, 39), isFirst(200, 40), isFirst(200, 0, 1)]).toEqual([false, true, true]);
  });

  test('is not blamed while a row that it is built on waits ahead of it', () => {
    const blames = (builtOn: number[]) => {
      const runs = trials(['red', [2]], ['green', []], ['red', [2]], ['red', [2], { builtOn }]);
      return decide({ ...facts, trials: runs })[0] === 'blame 2';
    };
    expect([blames([]), blames([1])]).toEqual([true, false]);
  });

  test('needs more reds where flakes are common, but never more than eight', () => {
    expect([0.001, 0.02, 0.15, 0.6].map((flake) => redsNeeded(seasoned(0.05, flake)))).toEqual([2, 2, 4, 8]);
  });

  test('needs more where one flake is often followed by another', () => {
    const withRepeats = (repeatedFlakes: number) => redsNeeded({ ...seasoned(0.05, 0.1), repeatedFlakes });
    expect(withRepeats(18)).toBeGreaterThan(withRepeats(3) + 2);
  });

  test('needs few for a test that has never flaked, and the most for one that has', () => {
    expect([['totals'], ['timing']].map((tests) => redsNeeded(seasoned(0.05, 0.15), tests))).toEqual([2, 8]);
  });
});

describe('a row that arrives while the only slot is taken', () => {
  const arrival = (afterMs: number, more: Partial<Facts> = {}) =>
    decide({
      rows: [...queued([1]), ...queued([2], { queuedAtMs: afterMs })],
      running: [running([1])],
      freeSlots: 0,
      nowMs: afterMs,
      history: seasoned(0.02, 0.02),
      ...more,
    });

  test('joins a run that has barely begun', () => {
    expect(arrival(0.05 * RUN_MS)).toEqual(['cancel batch-1', [1, 2]]);
  });

  test('waits for one that is well on its way, or whose length is unknown', () => {
    expect(arrival(0.6 * RUN_MS)).toEqual([]);
    expect(arrival(0.05 * RUN_MS, { history: NO_HISTORY })).toEqual([]);
  });

  test('takes the slot from a check of the base', () => {
    const checking = {
      trials: trials(['red', [1]], ['red', [1]]),
      running: [running([], { startedSeq: 2 })],
    };
    expect(arrival(0.9 * RUN_MS, checking)).toEqual(['cancel batch-', [2]]);
  });
});

test('whatever the facts, its decisions are sound, and with nothing running it does something', () => {
  const ids = fc.subarray(upTo(12));
  const row = fc.record({
    priority: fc.nat(2),
    alone: fc.nat(7).map((n) => n === 0),
    queuedAtMs: fc.nat(9),
    byAuthor: fc.record({ merged: fc.nat(30), blamed: fc.nat(9) }),
  });
  const names = fc.subarray(['timing', 'totals', 'tax']);
  const trial = fc.tuple(
    fc.constantFrom('red', 'red', 'green'),
    fc.oneof(ids, fc.subarray(upTo(12), { maxLength: 1 })),
    fc.record(
      {
        tainted: fc.boolean(),
        tests: names,
        timedOut: fc.constantFrom('shortened', 'usual', 'full'),
        hinted: ids,
      },
      { requiredKeys: [] },
    ),
  );
  const anyFacts = fc.record({
    rows: fc
      .array(row, { minLength: 12, maxLength: 12 })
      .map((rows) => rows.map((one, id) => ({ ...one, id: id + 1 })).sort((a, b) => b.priority - a.priority)),
    trials: fc.array(trial, { maxLength: 25, size: 'max' }).map((runs) => trials(...runs)),
    probes: fc
      .array(trial, { maxLength: 4 })
      .map((runs) => trials(...runs).map((run) => ({ ...run, asked: ['totals', 'tax'], startedSeq: 30 }))),
    canProbe: fc.boolean(),
    tests: fc.constant(FLAKY),
    running: fc
      .uniqueArray(ids, { maxLength: 4, selector: String })
      .map((runs) => runs.map((rows) => running(rows))),
    history: fc.constantFrom(NO_HISTORY, seasoned(0, 0), seasoned(0.05, 0.02), seasoned(1, 1), {
      ...NO_HISTORY,
      redsWithSeveralTests: 3,
    }),
    freeSlots: fc.nat(4),
    batchSize: fc.constantFrom(1, 3, 32),
    basePassed: fc.boolean(),
    nowMs: fc.constantFrom(10, RUN_MS / 2, 100 * RUN_MS),
  });

  fc.assert(
    fc.property(anyFacts, (facts) => {
      const decisions = adaptive(facts);
      const tests = decisions.filter(({ kind }) => kind === 'test');
      const probes = decisions.filter(({ kind }) => kind === 'probe');
      const cancels = decisions.filter(({ kind }) => kind === 'cancel');
      expect(adaptive(facts)).toEqual(decisions);
      if (facts.running.length === 0) expect(decisions).not.toEqual([]);
      else expect(tests.length + probes.length).toBeLessThanOrEqual(facts.freeSlots + cancels.length);

      const flying = [...facts.running, ...tests];
      for (const { rows, why } of tests) {
        expect(why).not.toMatch(/NaN|^$/);
        expect(new Set(rows).size).toBe(rows.length);
        if (facts.rows.some(({ id, alone }) => alone && rows.includes(id))) expect(rows).toHaveLength(1);
        const stems = flying.filter(
          (run) => run.rows !== rows && run.rows.every((id, at) => rows[at] === id),
        );
        const added = rows.length - Math.max(0, ...stems.map((stem) => stem.rows.length));
        expect(added).toBeLessThanOrEqual(facts.batchSize);
      }
      for (const { row: blamed } of decisions.filter(({ kind }) => kind === 'blame')) {
        expect(proofAgainst(blamed, facts)).not.toBeNull();
      }
    }),
    { seed: 1, numRuns: 250 },
  );
});
