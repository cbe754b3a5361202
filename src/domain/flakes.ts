import { asSeen, rowsOf } from './candidates.ts';
import { type EndedRun, failureOf } from './runs.ts';

// How to read the reds whose rows have all landed in the end.

/** Whether an earlier one of `innocent` had already failed in the same way, with some of the same rows. */
export function repeatsFlake(red: EndedRun, innocent: readonly EndedRun[]): boolean {
  const [rows, tests] = [rowsOf(red.candidate), new Set(failureOf(red)?.tests)];
  return innocent.some(
    (earlier) =>
      earlier.end.seq <= red.startedSeq &&
      earlier.candidate.steps.some(({ row }) => rows.includes(row)) &&
      failureOf(earlier)?.tests.some((test) => tests.has(test)),
  );
}

/** The tests that flaked. One that failed whenever that tree was run, twice or more, was more likely mended by a later PR. */
export function flakyTestsOf(red: EndedRun, innocent: readonly EndedRun[]): readonly string[] {
  const { tree } = asSeen(red);
  const onTree = innocent.filter((run) => asSeen(run).tree === tree);
  const failedEachTime = (test: string): boolean =>
    onTree.length > 1 && onTree.every((run) => failureOf(run)?.tests.includes(test));
  return failureOf(red)?.tests.filter((test) => !failedEachTime(test)) ?? [];
}
