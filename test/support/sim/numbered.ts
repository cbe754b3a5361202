import { expect } from 'vitest';
import type { RowRequest } from '../../../src/domain/requests.ts';
import { createWorld, type Script, type WorldOptions } from './world.ts';

export const RUN_MS = 60_000;

export const upTo = (last: number, first = 1) =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);

interface Options extends Omit<WorldOptions, 'gate'> {
  /** What the gate does, beyond passing in about RUN_MS. `run` counts from 0. `probe`: the only tests to run. */
  gate: (holds: (pr: number) => boolean, run: number, probe: readonly string[] | null) => Partial<Script>;
}

export const redIf = (broken: boolean) => ({ tests: broken ? ['gate'] : [] });

/** A gate on which each culprit fails a test of its own. */
export const failing =
  (...culprits: number[]): Options['gate'] =>
  (holds, _run, probe) => ({
    tests: culprits
      .filter(holds)
      .map((pr) => `test ${pr}`)
      .filter((test) => probe?.includes(test) ?? true),
  });

/** A world whose PRs are known by number: PR 3 is the branch `pr-3`, which edits `src/3.js`. */
export async function numberedWorld({ gate, ...options }: Options) {
  let started = 0;
  const world = await createWorld({
    ...options,
    policy: { pollIntervalMs: 1000 * RUN_MS, ...options.policy },
    gate: ({ holds, probe }) => ({
      // Runs that start together do not end in that order.
      durationMs: (RUN_MS + ((started * 7) % 5) * 500) / (probe ? 10 : 1),
      tests: [],
      ...gate((pr) => holds(`src/${pr}.js`), started++, probe),
    }),
  });
  const startMs = world.clock.nowMs();
  const numbers = (type: 'merged' | 'failed') =>
    world.eventsOf(type).map(({ pr }) => Number(String(pr).slice(3)));

  async function send(prs: number[], more: (pr: number) => Partial<RowRequest> = () => ({})) {
    const rows = prs.map((pr) => ({
      pr: `pr-${pr}`,
      head_sha: world.branch(`pr-${pr}`, [`src/${pr}.js`]),
      ...more(pr),
    }));
    await world.clock.finish(world.queue(...rows));
  }

  return Object.assign(world, {
    send,
    async work(...args: Parameters<typeof send>) {
      await send(...args);
      await world.settle(1000 * RUN_MS);
      expect(world.problems).toEqual([]);
    },
    merged: () => numbers('merged'),
    failed: () => numbers('failed').sort((a, b) => a - b),
    elapsedRuns: () => (world.clock.nowMs() - startMs) / RUN_MS,
  });
}

/** Queues PRs 1 to `count` together, on an empty history, and waits for every verdict. */
export async function search(count: number, culprits: number[], k: number, options: Partial<Options> = {}) {
  const world = await numberedWorld({ k, gate: (holds) => redIf(culprits.some(holds)), ...options });
  await world.work(upTo(count));
  expect(world.failed()).toEqual(culprits.toSorted((a, b) => a - b));
  expect(world.merged()).toHaveLength(count - culprits.length);
  return { runs: world.runs.length, time: world.elapsedRuns(), world };
}
