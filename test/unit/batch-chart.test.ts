import { expect, test } from 'vitest';
import { createActor, fromPromise, waitFor } from 'xstate';
import { batchMachine, GATE_TRIES } from '../../machines/batch.ts';

const assignment = { purpose: 'test', rows: [1, 2], why: 'a test' };
const built = { candidate: { base: 'b', commit: 'c', tree: 't', steps: [] }, epoch: 0, digest: 'd' };
const verdicts = (...results) => ({ runGate: async () => ({ verdict: { result: results.shift() } }) });

const RERUN = { type: 'rerun', assignment };
const LAND = { type: 'land' };
const bisect = (...rows) => ({ type: 'bisect', assignment: { ...assignment, rows } });

function start(overrides = {}) {
  const work = {
    readRows: async ({ input }) => input,
    buildCandidate: async () => ({ built, conflicts: [], hasPassed: false }),
    landCandidate: async () => true,
    verifyBranch: async () => {},
    ...verdicts('green'),
    ...overrides,
  };
  const [states, faults, aborts] = [[], [], []];
  const machine = batchMachine.provide({
    actors: Object.fromEntries(Object.entries(work).map(([name, act]) => [name, fromPromise(act)])),
    actions: {
      reportFault: (_args, { error }) => void faults.push(error),
      abortWork: ({ context }) => void aborts.push(context.stopped),
    },
  });
  const actor = createActor(machine, { input: { batchId: 'batch-1', slot: 0, startedAtMs: 0, assignment } });
  actor.subscribe(({ value }) => states.at(-1) === value || states.push(value));
  actor.start();
  const idle = () => waitFor(actor, ({ value }) => value === 'judge' || value === 'settled');
  return {
    actor,
    faults,
    aborts,
    idle,
    /** Sends each event once the batch waits in `judge`, and gives the states that it went through. */
    async pathWith(...events) {
      for (const event of [...events, { type: 'settle' }]) {
        if ((await idle()).status === 'active') actor.send(event);
      }
      return states.join(' ');
    },
  };
}

test('a red candidate is rerun and split, and its green half lands', async () => {
  expect(await start(verdicts('red', 'red', 'green')).pathWith(RERUN, bisect(1), LAND)).toBe(
    'fetch merge gate judge rerun judge bisect merge gate judge land verify judge settled',
  );
});

test('a tree with a certificate goes to land without the gate', async () => {
  const batch = start({ buildCandidate: async () => ({ built, conflicts: [], hasPassed: true }) });
  expect(await batch.pathWith(LAND)).toBe('fetch merge judge land verify judge settled');
});

test('a batch with no rows left settles at once', async () => {
  expect(await start({ readRows: async () => null }).pathWith()).toBe('fetch settled');
});

test.for([
  ['red', verdicts('red')],
  ['an error', verdicts('error')],
  ['cancelled', { runGate: async () => null }],
  ['never built', { buildCandidate: async () => ({ built: null, conflicts: [], hasPassed: false }) }],
])('a candidate that was %s cannot be told to land', async ([, overrides]) => {
  expect(await start(overrides).pathWith(LAND)).toMatch(/(gate|merge) judge settled$/);
});

test('a pass lands once, and is not run again', async () => {
  expect(await start().pathWith(RERUN, LAND, LAND)).toBe('fetch merge gate judge land verify judge settled');
});

test('a gate that ends in errors is tried only so often', async () => {
  const path = await start(verdicts(...Array(9).fill('error'))).pathWith(...Array(8).fill(RERUN));
  expect(path.match(/gate|rerun/g)).toHaveLength(GATE_TRIES);
});

test("a batch takes no other batch's rows", async () => {
  expect(await start(verdicts('red')).pathWith(bisect(1, 3))).toBe('fetch merge gate judge settled');
});

test.for([
  ['cancel', 'cancelled'],
  ['stale', 'cancelled'],
  ['shutdown', 'shutdown'],
])('after `%s` the gate may finish, but its pass does not land', async ([type, cause]) => {
  let finish;
  const batch = start({ runGate: () => new Promise((resolve) => (finish = resolve)) });
  await waitFor(batch.actor, ({ value }) => value === 'gate');
  batch.actor.send({ type, reason: 'a test' });
  expect([batch.actor.getSnapshot().value, batch.aborts]).toEqual(['gate', [cause]]);
  finish({ verdict: { result: 'green' } });
  expect(await batch.pathWith(LAND, bisect(1))).toBe('fetch merge gate judge settled');
});

test.for(['readRows', 'buildCandidate', 'runGate', 'landCandidate', 'verifyBranch'])(
  'a fault in %s is reported once, and the batch settles',
  async (name) => {
    const fault = new Error('down');
    const batch = start({ [name]: () => Promise.reject(fault) });
    expect(await batch.pathWith(LAND)).toMatch(/ settled$/);
    expect(batch.faults).toEqual([fault]);
  },
);
