import { type Check, LANE_STATUS, type Readiness } from '../../domain/pulls.ts';
import { firstOf } from '../../domain/sentences.ts';

export const READY: Readiness = { kind: 'ready' };

export function unmet(reason: string): Readiness {
  return { kind: 'unmet', reason };
}

/** Only for a wait whose end is sure to change the PR's `revision`. */
export function unmetInList(reason: string): Readiness {
  return { kind: 'unmet', reason, showsInList: true };
}

/** Not `unknown`, which promises that all else is met: until the forge has caught up, it hides some rules. */
export function catchingUp(reason: string): Readiness {
  return { kind: 'pending', reason, started: true, briefly: true };
}

/**
 * Every required name needs a check, and every check of that name must have passed. Forges accept a skipped
 * check on a PR. The lane's own status never counts.
 */
export function checksReadiness(
  required: readonly string[],
  checks: readonly Pick<Check, 'name' | 'state'>[],
  matches: (wanted: string, name: string) => boolean,
): Readiness {
  const others = checks.filter((check) => check.name !== LANE_STATUS);
  const wanted = required.filter((name) => name !== LANE_STATUS);
  const counted = others.filter((check) => wanted.some((name) => matches(name, check.name)));
  const named = (...states: Check['state'][]): string[] =>
    counted.filter((check) => states.includes(check.state)).map((check) => check.name);

  const failed = named('failed', 'aborted');
  if (failed.length > 0) return unmet(`required checks did not pass: ${listed(failed)}`);
  const running = named('pending');
  if (running.length > 0) {
    return { kind: 'pending', reason: `required checks are running: ${listed(running)}`, started: true };
  }
  const missing = wanted.filter((name) => !others.some((check) => matches(name, check.name)));
  if (missing.length > 0) {
    return {
      kind: 'pending',
      reason: `required checks have not reported: ${listed(missing)}`,
      started: false,
    };
  }
  return READY;
}

const GRAVEST_FIRST = ['conflict', 'unmet', 'pending', 'unknown'] as const;

/** The finding that stands most in the way; of equals, the first. */
export function gravest(findings: readonly Readiness[]): Readiness {
  return GRAVEST_FIRST.flatMap((kind) => findings.filter((finding) => finding.kind === kind))[0] ?? READY;
}

export function listed(names: readonly string[]): string {
  return firstOf(5, [...new Set(names)]);
}
