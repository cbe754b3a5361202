import { createWorld } from '../../support/sim/world.ts';
import { UNIT_MS } from './lane.ts';
import type { Outcome } from './measures.ts';
import { random } from './random.ts';
import { scenario } from './scenario.ts';
import { WORKLOADS } from './workloads.ts';

/** Of all packages together, so that more of them do not mean more load. */
const SUITE_LENGTH = 4;
const FLEET = WORKLOADS.find(({ name }) => name === 'fleet')!;

export interface Monorepo {
  readonly packages: number;
  /** The share of PRs that change the library. The others change one package, two, or only docs, as 70 : 15 : 10. */
  readonly library: number;
  readonly prs: number;
  /** The chance that one package's tests flake. */
  readonly flake: number;
  readonly names: boolean;
}

/** Plays `fleet` on the product's own engine, with a gate for each package, or with one that runs them all in turn. */
export async function runMonorepo(repo: Monorepo, seed: number, gates: 'named' | 'one'): Promise<Outcome> {
  const [shape, draw] = [random(3 * seed), random(3 * seed + 1)];
  const packages = Array.from({ length: repo.packages }, (_, index) => `p${index}`);
  const anyPackage = () => packages[Math.floor(shape(0, packages.length))]!;
  const prs = scenario({ ...FLEET, prs: repo.prs }, seed).prs.map((pr) => {
    const [kind, first] = [shape() < repo.library ? -1 : shape(0, 95), anyPackage()];
    const second =
      packages[(packages.indexOf(first) + Math.floor(shape(1, packages.length))) % packages.length]!;
    const folders = kind < 0 ? ['lib'] : kind < 70 ? [first] : kind < 85 ? [first, second] : ['docs'];
    // A bad PR fails one test, in one of the packages that it reaches. One that changes only docs can break none.
    const bad = pr.bad && folders[0] !== 'docs';
    return { ...pr, bad, breaks: bad ? first : null, paths: folders.map((folder) => `${folder}/${pr.id}`) };
  });
  const open = new Map<string, (typeof prs)[number]>();

  const world = await createWorld({
    k: FLEET.k,
    timeout: 'auto',
    policy: {
      pollIntervalMs: 1000 * UNIT_MS,
      ...(gates === 'named' && {
        gates: packages.map((name) => ({ name, inputs: [`/${name}/`, '/lib/'] })),
        ungated: ['/docs/'],
      }),
    },
    gate({ gate, holds }) {
      const run = gate === undefined ? packages : [gate];
      const tests = [
        ...[...open.values()]
          .filter(({ breaks, paths }) => run.includes(breaks!) && holds(paths[0]!))
          .map(({ id }) => `test-${id}`),
        ...run.filter(() => draw() < repo.flake).map((name) => `flaky-${name}`),
      ];
      const durationMs = (run.length / packages.length) * SUITE_LENGTH * draw(0.8, 1.2) * UNIT_MS;
      return { durationMs, tests: repo.names || tests.length === 0 ? tests : ['gate'] };
    },
  });
  const { clock } = world;
  const startMs = clock.nowMs();
  const verdicts: Outcome['verdicts'][number][] = [];
  world.engine.events.subscribe((event) => {
    if (event.type !== 'merged' && event.type !== 'failed') return;
    verdicts.push({
      pr: open.get(String(event.pr))!,
      at: (clock.nowMs() - startMs) / UNIT_MS,
      landed: event.type === 'merged',
    });
    open.delete(String(event.pr));
  });
  for (const pr of prs) {
    await clock.advance(startMs + pr.at * UNIT_MS - clock.nowMs());
    world.branch(`pr-${pr.id}`, pr.paths);
    open.set(`pr-${pr.id}`, pr);
    await clock.finish(world.queue(`pr-${pr.id}`));
  }
  const decided = await clock.runUntil(() => open.size === 0, 100 * prs.length * UNIT_MS);
  await clock.finish(world.engine.stop());
  if (!decided || world.problems.length > 0)
    throw new Error(`${open.size} PRs got no verdict`, { cause: world.problems });
  return { verdicts, gateTime: world.runs.reduce((sum, run) => sum + run.usedMs, 0) / UNIT_MS };
}
