import { matchesPattern } from '../../../domain/patterns.ts';
import { type Check, LANE_STATUS } from '../../../domain/pulls.ts';
import type { ChecksGateSettings } from '../../../domain/settings.ts';

/** Each list holds names, or patterns with `*`. */
export interface CheckPolicy {
  readonly expected: readonly string[];
  readonly ignored: readonly string[];
  readonly maySkip: readonly string[];
}

export interface Deadlines {
  /** The run's time is up, for the checks that are running. */
  readonly timedOut: boolean;
  /** The gate's own `timeout` is up too. A learned or shortened limit is no reason to give up on a check that may yet start. */
  readonly overdue: boolean;
  /** No check has started or ended for `start_timeout`. */
  readonly quiet: boolean;
}

export type Judgement =
  | { readonly kind: 'green' }
  | { readonly kind: 'waiting'; readonly on: readonly string[] }
  /** `unrun`: expected checks that were skipped or never came. `failed` is then the likely cause, if any. */
  | { readonly kind: 'red'; readonly failed: readonly Check[]; readonly unrun: readonly string[] }
  | { readonly kind: 'timed-out'; readonly running: readonly Check[] }
  | { readonly kind: 'aborted'; readonly aborted: readonly Check[] }
  | { readonly kind: 'never-started'; readonly missing: readonly string[] };

function listed(name: string, patterns: readonly string[]): boolean {
  return patterns.some((pattern) => matchesPattern(pattern, name));
}

/** Whether a check has any say on a candidate. The lane never takes its own word as evidence. */
export function counts(name: string, ignored: readonly string[]): boolean {
  return name !== LANE_STATUS && !listed(name, ignored);
}

export function policyOf(
  { ignoreChecks, allowSkipped }: ChecksGateSettings,
  expected: readonly string[],
): CheckPolicy {
  return { expected, ignored: ignoreChecks, maySkip: allowSkipped };
}

/** For one reading alone. A pattern does not say how many checks to expect, so with one, none may still be running. */
export function havePassed(checks: readonly Check[], policy: CheckPolicy): boolean {
  const mayGrow =
    policy.expected.some((name) => name.includes('*')) &&
    checks.some(({ name, state }) => state === 'pending' && counts(name, policy.ignored));
  return (
    !mayGrow && judge(checks, policy, { timedOut: false, overdue: false, quiet: false }).kind === 'green'
  );
}

/** What one reading of a commit's checks amounts to. Only a full set of passes is green. */
export function judge(checks: readonly Check[], policy: CheckPolicy, deadlines: Deadlines): Judgement {
  const all = checks.filter((check) => counts(check.name, policy.ignored));
  const expected = all.filter((check) => listed(check.name, policy.expected));
  const inState = (among: readonly Check[], state: Check['state']): Check[] =>
    among.filter((check) => check.state === state);
  const namesOf = (among: readonly Check[]): string[] => [...new Set(among.map((check) => check.name))];

  const failed = inState(expected, 'failed');
  if (failed.length > 0) return { kind: 'red', failed, unrun: [] };

  // A summary job is skipped when a job that it needs has failed, and that job is seldom required itself.
  const skipped = namesOf(inState(expected, 'skipped')).filter((name) => !listed(name, policy.maySkip));
  const failedElsewhere = inState(all, 'failed');
  if (skipped.length > 0 && failedElsewhere.length > 0) {
    return { kind: 'red', failed: failedElsewhere, unrun: skipped };
  }

  const running = inState(expected, 'pending');
  if (running.length > 0 && !deadlines.timedOut) return { kind: 'waiting', on: namesOf(running) };
  const aborted = inState(expected, 'aborted');
  if (aborted.length > 0) return { kind: 'aborted', aborted };
  if (running.length > 0) return { kind: 'timed-out', running };

  const missing = policy.expected.filter(
    (pattern) => !expected.some((check) => matchesPattern(pattern, check.name)),
  );
  if (missing.length === 0 && skipped.length === 0) {
    return expected.length > 0 ? { kind: 'green' } : { kind: 'never-started', missing };
  }

  // While any check runs, a missing one may be waiting for it, and a skip may yet be explained.
  const runningElsewhere = namesOf(inState(all, 'pending'));
  const mayChange = runningElsewhere.length > 0 || (missing.length > 0 && !deadlines.quiet);
  if (mayChange && !deadlines.overdue) return { kind: 'waiting', on: [...missing, ...runningElsewhere] };

  // Some CI never creates a job that comes after a failed one. One broken PR must not block the lane so.
  if (failedElsewhere.length > 0) return { kind: 'red', failed: failedElsewhere, unrun: missing };
  const abortedElsewhere = inState(all, 'aborted');
  if (abortedElsewhere.length > 0) return { kind: 'aborted', aborted: abortedElsewhere };
  if (missing.length > 0) return { kind: 'never-started', missing };

  // A PR can cause a skip, by editing a workflow, so this too is a red and not a fault of the lane. Where the
  // set-up causes it, the bare base is as red, and without a green run nobody can be blamed.
  return { kind: 'red', failed: [], unrun: skipped };
}
