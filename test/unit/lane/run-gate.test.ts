import { expect, test, vi } from 'vitest';
import { LiveRuns } from '../../../src/lane/batch/live-runs.ts';
import { GateRunner } from '../../../src/lane/batch/run-gate.ts';

/** Tries a candidate again after an error, while another batch's run passes the same tree. */
async function retryWhileTreePasses(steps: object[]) {
  let certificate: object | null = null;
  const start = vi.fn(async () => ({ result: 'green' }));
  const gate = {
    adapter: { preflight: async () => {}, start },
    evidence: { begin: () => ({ id: 'run-1', limit: {}, candidate: { steps } }) },
    certificates: { get: () => certificate, requiredChecks: [] },
  };
  const runner = new GateRunner({
    gates: { named: () => gate },
    limitOf() {},
    liveRuns: new LiveRuns(),
    isDraining: () => false,
    logger: { info() {} },
    journal: { changed() {} },
    clock: { nowMs: () => 0, sleep: async () => void (certificate = {}) },
  } as never);
  const request = { candidate: { tree: 't1', steps }, slot: 0, errorsInARow: 1, onStarted() {} };
  await runner.run({ id: 'batch-1', signal: new AbortController().signal }, request as never);
  return start.mock.calls.length;
}

test('a tree that passes during the wait after an error is not run again, unless it is the base', async () => {
  expect(await retryWhileTreePasses([{ row: 1 }])).toBe(0);
  expect(await retryWhileTreePasses([])).toBe(1);
});
