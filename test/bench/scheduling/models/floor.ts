import type { Outcome } from '../measures.ts';
import { type Pr, type Scenario, TIMEOUT } from '../scenario.ts';

export interface Run {
  readonly tree: readonly Pr[];
  readonly done: (green: boolean) => void;
  startedAt: number;
  endsAt: number;
  green: boolean;
}

/** The gates and the branch, as a model sees them. */
export interface Floor {
  readonly k: number;
  now(): number;
  free(): number;
  /** Gates the branch plus these PRs. */
  start(prs: readonly Pr[], done: (green: boolean) => void): Run;
  cancel(run: Run | undefined): void;
  land(prs: readonly Pr[]): void;
  reject(pr: Pr): void;
}

/** `step` is called after each arrival and each result, to start what it can. */
export type Model = (floor: Floor) => { arrive(pr: Pr): void; step(): void };

/** A landing takes no slot, and a push from outside starts each run again at once. */
export function runModel(model: Model, { k, prs, suite, landingPerPr, pushes }: Scenario): Outcome {
  const verdicts: Outcome['verdicts'][number][] = [];
  const runs = new Set<Run>();
  let [now, gateTime, arrived, pushed, landedAt] = [0, 0, 0, 0, 0];

  function fateOf(tree: readonly Pr[]) {
    const { duration, tests } = suite.run(tree, now);
    const green = tests.length === 0 && duration < TIMEOUT;
    return { startedAt: now, endsAt: now + Math.min(duration, TIMEOUT), green };
  }

  function stop(run: Run | undefined): void {
    if (run && runs.delete(run)) gateTime += now - run.startedAt;
  }

  const policy = model({
    k,
    now: () => now,
    free: () => k - runs.size,
    start(tree, done) {
      if (runs.size >= k) throw new Error('a model took more than k slots');
      const run = { tree, done, ...fateOf(tree) };
      runs.add(run);
      return run;
    },
    cancel: stop,
    land(landed) {
      landedAt = Math.max(now, landedAt) + landingPerPr * landed.length;
      for (const pr of landed) suite.landed(pr, landedAt);
      verdicts.push(...landed.map((pr) => ({ pr, at: landedAt, landed: true })));
    },
    reject: (pr) => verdicts.push({ pr, at: now, landed: false }),
  });

  while (verdicts.length < prs.length) {
    const [first] = [...runs].sort((a, b) => a.endsAt - b.endsAt);
    now = Math.min(first?.endsAt ?? Infinity, prs[arrived]?.at ?? Infinity, pushes[pushed] ?? Infinity);
    if (now === Infinity) throw new Error('a model stalled');
    for (let pr = prs[arrived]; pr && pr.at <= now; pr = prs[++arrived]) policy.arrive(pr);
    if (first?.endsAt === now) {
      stop(first);
      first.done(first.green);
    } else if (pushes[pushed] === now) {
      pushed += 1;
      for (const run of runs) {
        gateTime += now - run.startedAt;
        Object.assign(run, fateOf(run.tree));
      }
    }
    policy.step();
  }
  for (const run of runs) stop(run);
  return { verdicts, gateTime };
}
