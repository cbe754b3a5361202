import { createWorld } from '../../support/sim/world.ts';
import type { Outcome } from './measures.ts';
import { type Scenario, TIMEOUT } from './scenario.ts';

export const UNIT_MS = 600_000;

/** What a red run tells the lane: nothing, the tests that failed, or those and a way to run them alone. */
export const MODES = ['no names', 'names', 'probes'] as const;
export type Mode = (typeof MODES)[number];

interface Options {
  readonly mode: Mode;
  readonly timeout?: 'auto' | 'fixed';
  /** Gets the time that each PR was told when it was queued. */
  readonly estimates?: Map<number, number>;
}

/** Plays a scenario on the product's own engine, from an empty history. No failure names a file. */
export async function runLane(scenario: Scenario, options: Options): Promise<Outcome> {
  const { k, prs, suite, landingPerPr, pushes } = scenario;
  const { mode, timeout = 'auto', estimates } = options;
  const byName = new Map(prs.map((pr) => [`pr-${pr.id}`, pr]));
  const open = new Set<string>();
  const now = () => (clock.nowMs() - startMs) / UNIT_MS;
  const world = await createWorld({
    k,
    // The lane is told of each push, so polls would only cost the simulation time.
    policy: { strategy: 'adaptive', pollIntervalMs: 1000 * UNIT_MS },
    timeout: timeout === 'auto' ? timeout : TIMEOUT * UNIT_MS,
    probes: mode === 'probes',
    gate({ holds, probe }) {
      const held = [...open].filter(holds).map((name) => byName.get(name)!);
      const { duration, tests } = suite.run(held, now(), probe ?? undefined);
      const named = mode === 'no names' && tests.length > 0 ? ['gate'] : tests;
      return { durationMs: duration * UNIT_MS, tests: named };
    },
  });
  const { clock, graph, branches } = world;
  const startMs = clock.nowMs();

  const { forge, remote } = world.adapters;
  const [readPulls, push] = [forge.readPulls.bind(forge), remote.push.bind(remote)];
  forge.readPulls = async (...args) => {
    const pulls = await readPulls(...args);
    for (const [name, pull] of pulls) {
      const login = byName.get(String(name))!.author;
      pulls.set(name, { ...pull, author: { login, name: login, email: null } });
    }
    return pulls;
  };
  remote.push = async (write) => {
    const brought = [...open].filter((name) => graph.holds(graph.node(write.to!).tree, name));
    if (landingPerPr > 0) await clock.sleep(brought.length * landingPerPr * UNIT_MS);
    return push(write);
  };
  for (const at of pushes) {
    clock.after(at * UNIT_MS, () => {
      branches.set('main', graph.edit(branches.get('main')!, `push-${at}`));
      world.lane.wake();
    });
  }

  const verdicts: Outcome['verdicts'][number][] = [];
  world.engine.events.subscribe((event) => {
    if (event.type !== 'merged' && event.type !== 'failed') return;
    const pr = byName.get(String(event.pr))!;
    open.delete(String(event.pr));
    if (event.type === 'merged') suite.landed(pr, now());
    verdicts.push({ pr, at: now(), landed: event.type === 'merged' });
  });

  for (const at of new Set(prs.map((pr) => pr.at))) {
    const names = prs.filter((pr) => pr.at === at).map((pr) => `pr-${pr.id}`);
    await clock.advance(startMs + at * UNIT_MS - clock.nowMs());
    for (const name of names) {
      world.branch(name);
      open.add(name);
    }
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
  const usedMs = [...world.runs, ...world.probes].reduce((sum, run) => sum + run.usedMs, 0);
  return { verdicts, gateTime: usedMs / UNIT_MS };
}
