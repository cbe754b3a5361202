import type { Random } from './random.ts';
import type { Pr } from './scenario.ts';
import type { Workload } from './workloads.ts';

const OLD_FLAKY_TESTS = 5;
const MENDED_AFTER = 20;
const PROBE_SHARE = 0.1;

interface Outage {
  readonly from: number;
  readonly to: number;
  readonly chance: number;
}

export interface Suite {
  /** How a run of the branch plus these PRs will go. With `only`, it is a probe of those tests. */
  run(prs: readonly Pr[], now: number, only?: readonly string[]): { duration: number; tests: string[] };
  landed(pr: Pr, now: number): void;
}

/** Each bad PR fails a test of its own, a flake is one of a few tests, and each outage fails another. */
export function createSuite({ flake, trouble }: Workload, outages: readonly Outage[], draw: Random): Suite {
  let newlyFlaky: { pr: Pr; until: number }[] = [];
  return {
    run(prs, now, only) {
      const share = only ? PROBE_SHARE : 1;
      const duration = share * draw(0.8, 1.2);
      if (!only && prs.some((pr) => pr.hangs)) return { duration: Infinity, tests: [] };

      newlyFlaky = newlyFlaky.filter(({ until }) => now < until);
      const outage = outages.findIndex(({ from, to }) => from <= now && now < to);
      const tests = [
        ...[...prs, ...newlyFlaky.map(({ pr }) => pr)]
          .filter((pr) => (pr.bad && !pr.hangs) || (pr.flakiness > 0 && draw() < pr.flakiness))
          // A suite's order has nothing to do with the queue's.
          .map((pr) => `${(pr.id * 7919) % 1000}-test-${pr.id}`),
        ...(draw() < flake ? [`flaky-${Math.floor(draw(0, OLD_FLAKY_TESTS))}`] : []),
        ...(outage >= 0 && draw() < outages[outage]!.chance ? [`outage-${outage}`] : []),
      ].filter((test) => only?.includes(test) ?? true);
      if (trouble !== 'fail-fast' || tests.length === 0) return { duration, tests };
      return { duration: share * draw(0.1, 0.5), tests: tests.sort().slice(0, 1) };
    },
    landed(pr, now) {
      if (pr.flakiness > 0) newlyFlaky.push({ pr, until: now + MENDED_AFTER });
    },
  };
}
