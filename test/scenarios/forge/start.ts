import { existsSync, readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import type { ChecksGateSettings, StrategyName } from '../../../src/domain/settings.ts';
import { until } from '../../support/basics.ts';
import { startCi } from '../../support/forges/ci.ts';
import { connectTo, MERGE_COMMIT } from '../../support/forges/connect-world.ts';
import type { FakeWorld, ForgeWorld, NewPull, Protection } from '../../support/forges/world.ts';
import { hurriedClock } from '../../support/hurried-clock.ts';
import { type LaneSetup, NO_BROKEN_FILES, startLane } from '../../support/lane.ts';
import { readBare } from '../../support/bare-repo.ts';
import { git } from '../../support/origin.ts';

/** Where a set of scenarios runs. */
export interface Stage {
  readonly name: ForgeWorld['name'];
  readonly createWorld: () => Promise<ForgeWorld>;
  readonly strategy?: StrategyName;
}

export interface Setup extends LaneSetup {
  rules?: Protection;
  /** Starts the stand-in CI. `checks` also makes it the gate. */
  ci?: boolean;
  checks?: Partial<ChecksGateSettings>;
}

/** For scenarios that wait for a poll. The others keep the usual interval, so that no poll hides a missing re-check. */
export const POLLING = { pollIntervalMs: 600 };

const CHECKS_GATE = {
  kind: 'checks',
  checks: ['test'],
  ignoreChecks: [],
  allowSkipped: [],
  trustForks: false,
  timeout: 7_200_000,
  startTimeoutMs: 3_600_000,
} as const;

export const refusal = (message: string, status = 405) => ({ status, body: { message } });
export const mergeOf = (pr: number) => (call) => call.kind === 'merge' && call.pr === pr;

/** A lane on a forge. The test fails if a merge call ever names a head that no passed commit held. */
export async function start(stage: Stage, { rules, ci: withCi, checks, ...setup }: Setup = {}) {
  const world = (await stage.createWorld()) as FakeWorld;
  if (rules) await world.protect(rules);
  const ci = withCi || checks ? startCi(world) : null;
  // A real forge needs real time to catch up.
  const clock = hurriedClock(stage.name === 'gitea' ? {} : { speed: 20, skipsIdleTime: true });
  const lane = await startLane(world.access, {
    clock,
    strategy: stage.strategy ?? 'adaptive',
    ...(checks && { gate: { ...CHECKS_GATE, ...checks } }),
    ...setup,
    check: `(${setup.check ?? NO_BROKEN_FILES}) && git log --format='%H %B' >> $OUTSIDE/commits`,
  });

  const passedTrees = () => (checks ? ci.passed.map((commit) => world.tree(commit)) : lane.passedTrees());
  const passedCommits = () =>
    checks
      ? ci.passed.map((commit) => git(world.path, 'log', '--format=%H %B', commit)).join()
      : existsSync(lane.file('commits'))
        ? readFileSync(lane.file('commits'), 'utf8')
        : '';
  /** The merges of these need no passed candidate: they are stacked, or merged by hand. */
  const excused = new Set<number>();
  const unproven: number[] = [];
  world.api.before(
    'merge',
    ({ pr, pin }) => {
      const isUpdate = () =>
        lane.eventsOf('candidate').some(({ prs }) => prs.includes(pr)) &&
        lane.control.row(pr).requested_sha !== pin &&
        passedCommits().includes(lane.control.row(pr).requested_sha);
      const proven =
        pin && (passedCommits().includes(pin) || passedTrees().includes(world.tree(pin)) || isUpdate());
      if (!proven && !(pin && excused.has(pr))) unproven.push(pr);
    },
    Infinity,
  );
  onTestFinished(() => expect(unproven, 'merge calls without a passed candidate').toEqual([]));

  /** A name opens a PR that adds a file of that name. One that begins with `bad` breaks a test. */
  async function open(...pulls: (string | NewPull)[]) {
    const prs: number[] = [];
    for (const pull of pulls) {
      const wanted =
        typeof pull === 'string'
          ? { branch: pull, files: { [pull.startsWith('bad') ? `BROKEN-${pull}` : pull]: pull } }
          : pull;
      prs.push((await world.open(wanted)).pr);
      if (wanted.target) excused.add(prs.at(-1));
    }
    return prs;
  }

  return {
    world,
    lane,
    clock,
    ci,
    open,
    /** For a PR that needs no candidate of its own. */
    excuse: (pr: number) => excused.add(pr),
    repo: readBare(world.path),
    /** GitLab's list of merge requests may hide a note or an approval for a minute. */
    outwaitCache: () => {
      if (stage.name === 'gitlab') world.state.aheadMs += 70_000;
    },
    mergeByHand: async (pr: number) => {
      const { merges, read } = await connectTo(world);
      excused.add(pr);
      await until(async () => (await merges.merge(pr, (await read(pr)).head, MERGE_COMMIT)).kind !== 'busy');
    },
    forgeStates: (...prs: number[]) => Promise.all(prs.map(async (pr) => (await world.pull(pr)).state)),
    /** The PRs that a merge was asked for, each once however often the forge was busy. */
    askedToMerge: () => [...new Set(world.api.merges().map(({ pr }) => pr))],
    candidateBranches: () => world.branches().filter((branch) => branch.startsWith('lane/')),
    /** The branch holds just these files, on a tree that passed and that the lane has certified. */
    expectLanded: (...files: string[]) => {
      expect(world.files()).toEqual(['README', ...files].toSorted());
      expect(passedTrees()).toContain(world.tree());
      expect(lane.eventsOf('certified').at(-1)).toMatchObject({ tree: world.tree(), commit: world.tip() });
      expect(lane.alerts()).toEqual([]);
    },
  };
}
