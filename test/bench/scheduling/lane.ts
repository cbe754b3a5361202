import { createWorld } from '../../support/sim/world.ts';
import type { Outcome } from './measures.ts';
import type { Scenario } from './workloads.ts';

const UNIT_MS = 600_000;

/**
 * Plays a scenario on the product's own engine, from an empty history. A red names no test and no file. `estimates` gets
 * the time that each PR was told when it was queued.
 */
export async function runLane({ k, prs, draw }: Scenario, estimates?: Map<number, number>): Promise<Outcome> {
  const bad = prs.filter((pr) => pr.bad).map((pr) => `pr-${pr.id}`);
  const world = await createWorld({
    k,
    // Nothing but the lane moves this branch, so polls would only cost the simulation time.
    policy: { strategy: 'adaptive', pollIntervalMs: 1000 * UNIT_MS },
    gate({ holds }) {
      const { duration, flakes } = draw();
      return { durationMs: duration * UNIT_MS, tests: flakes || bad.some(holds) ? ['gate'] : [] };
    },
  });
  const { clock } = world;
  const startMs = clock.nowMs();

  const verdicts: Outcome['verdicts'][number][] = [];
  const byName = new Map(prs.map((pr) => [`pr-${pr.id}`, pr]));
  world.engine.events.subscribe((event) => {
    if (event.type !== 'merged' && event.type !== 'failed') return;
    const pr = byName.get(String(event.pr));
    if (pr) verdicts.push({ pr, at: (clock.nowMs() - startMs) / UNIT_MS, landed: event.type === 'merged' });
  });

  for (const at of new Set(prs.map((pr) => pr.at))) {
    const names = prs.filter((pr) => pr.at === at).map((pr) => `pr-${pr.id}`);
    await clock.advance(startMs + at * UNIT_MS - clock.nowMs());
    for (const name of names) world.branch(name);
    await clock.finish(world.queue(...names));
    for (const name of estimates ? names : []) {
      const { eta } = world.lane.row(name);
      if (eta !== null) estimates?.set(byName.get(name)!.id, (Date.parse(eta) - startMs) / UNIT_MS);
    }
  }
  const decided = await clock.runUntil(() => verdicts.length === prs.length, 10 * prs.length * UNIT_MS);
  await clock.finish(world.engine.stop());
  if (!decided || world.problems.length > 0) {
    throw new Error(`${prs.length - verdicts.length} PRs got no verdict`, { cause: world.problems });
  }
  return { verdicts, gateTime: world.runs.reduce((sum, run) => sum + run.usedMs, 0) / UNIT_MS };
}
