import { expect, test } from 'vitest';
import { until } from '../../support/basics.ts';
import { type Stage, start } from './start.ts';

/** What each further PR in a green batch costs, as docs/benchmarks.md states it. */
const CALLS_PER_PR = {
  gitea: { per_pr: 11, batch_pr: 17, push: 15 },
  github: { per_pr: 6, batch_pr: 1, push: 1 },
  gitlab: { per_pr: 9, batch_pr: 6, push: 5 },
  azure: { per_pr: 22, batch_pr: 28, push: 24 },
};

/** Far enough apart that a call or two which the forge made the lane repeat rounds away, and one more per PR does not. */
const STEP = 5;

/**
 * In the background, Gitea checks the open PRs again after each merge, and learns of a pushed branch, for which
 * it opens no PR until then. How often the lane meets either is a matter of timing.
 */
function unlessBusy(call, reply) {
  const checking = /try again later|"mergeable":false,"merged":false/.test(String(reply.body));
  const branchUnknown = call.method === 'POST' && call.path.endsWith('/pulls') && reply.status === 404;
  return !checking && !branchUnknown && reply;
}

export function callScenarios(stage: Stage) {
  async function callsToLand(count: number, landing) {
    const { world, lane, clock, open } = await start(stage, { landing });
    // With time standing still no poll comes due, so the count does not depend on how long the landing takes.
    const nowMs = clock.nowMs();
    clock.nowMs = () => nowMs;
    if (stage.name === 'gitea')
      world.api.intercept(
        'any',
        (call, proceed) => until(async () => unlessBusy(call, await proceed())),
        Infinity,
      );
    const prs = await open(...Array.from({ length: count }, (_, n) => `pr-${n}`));
    await lane.settle();
    world.api.calls.length = 0;
    await lane.queue(...prs);
    await until(() => lane.merged().length === count);
    await lane.settle();
    expect(lane.runs()).toEqual(['green']);
    return world.api.calls.length;
  }

  test.each(['per_pr', 'batch_pr', 'push'])(
    'the calls for a green batch are linear in its size: %s',
    { timeout: 900_000 },
    async (landing) => {
      const small = await callsToLand(2, landing);
      const middle = await callsToLand(2 + STEP, landing);
      const large = await callsToLand(2 + 2 * STEP, landing);
      const perPr = [middle - small, large - middle].map((added) => Math.round(added / STEP));
      expect(perPr, `from ${small}, ${middle} and ${large} calls`).toEqual(
        Array(2).fill(CALLS_PER_PR[stage.name][landing]),
      );
    },
  );
}
