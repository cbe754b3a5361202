import type { CandidateStep } from './candidates.ts';
import { pathsNamedIn } from './hints.ts';
import type { Run } from './runs.ts';
import type { Failure } from './verdicts.ts';

// The evidence that a row is sound by itself, and breaks only together with another PR.

const LOCATION = /[\p{L}\p{N}_@+./-]{1,1000}(?=:\d|\(\d+,\d|", line \d)/gu;

/** Whether this same head passed on the tree that `previous` was added to. */
export function passedWithout(previous: CandidateStep, own: CandidateStep, runs: readonly Run[]): boolean {
  return runs.some(({ candidate, end }) => {
    const last = candidate.steps.at(-1);
    return (
      end?.verdict.result === 'green' && last?.head === own.head && last.treeBefore === previous.treeBefore
    );
  });
}

/** The texts that must each name a file of the other PR: every test's id, or else a lone failure's stack trace. */
export type Traces = readonly (readonly string[])[];

export function tracesOf({ tests, testsTotal, failureExcerpt, excerpt }: Failure): Traces {
  if (testsTotal > tests.length) return [];
  if (tests.length > 1) return tests.map((test) => [test]);
  return [[...tests, ...((failureExcerpt ?? excerpt).match(LOCATION) ?? [])]];
}

export function liesIn(paths: ReadonlySet<string>, traces: Traces): boolean {
  return traces.length > 0 && traces.every((trace) => pathsNamedIn(trace, paths).length > 0);
}

/** The texts that may name a test's own file: its id, and for a lone failure the test files in its stack trace. */
export function testFileTextOf(test: string, failure: Failure): readonly string[] {
  const trace = failure.tests.length === 1 ? (tracesOf(failure)[0] ?? []) : [];
  return [
    test,
    ...trace.filter((path) => /(^|[^a-z])(tests?|specs?)([^a-z]|$)|[a-z](Tests?|Spec)\./.test(path)),
  ];
}
