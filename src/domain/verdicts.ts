import type { CommitSha } from './ids.ts';

/** What a red run leaves behind. All of it is redacted. */
export interface Failure {
  /** Never empty: `gate` stands in when no test is named. */
  readonly tests: readonly string[];
  /** How many failed, where `tests` was cut short. */
  readonly testsTotal: number;
  /** Some of `tests` are the names of whole checks. */
  readonly namesChecks?: true;
  /** In a monorepo, the packages that the failures are in, each as `name (folder)`, or its folder alone. */
  readonly packages?: readonly string[];
  /** The end of the log. */
  readonly excerpt: string;
  /** The log around its first failure, where one was found. */
  readonly failureExcerpt?: string;
  readonly timedOut: boolean;
  /** The failing check's page. */
  readonly url: string | null;
}

/** False for the id `gate`, which stands in where the output names no test. */
export function namesTests(tests: readonly string[]): boolean {
  return tests.length !== 1 || tests[0] !== 'gate';
}

/** The ids of a failure, if they are those of single tests. */
export function namedTests({ tests, namesChecks }: Failure): readonly string[] {
  return namesChecks || !namesTests(tests) ? [] : tests;
}

export type Verdict =
  /** `commit` is the very commit that was judged. */
  | { readonly result: 'green'; readonly commit: CommitSha }
  | { readonly result: 'red'; readonly failure: Failure }
  /** The gate could not start or was killed from outside, so nothing is known about the tree. */
  | { readonly result: 'error'; readonly reason: string }
  | { readonly result: 'cancelled' };
