import { CandidateFault } from '../../../domain/errors.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import { LIMITS } from '../../../domain/limits.ts';
import type { Check } from '../../../domain/pulls.ts';
import { firstOf } from '../../../domain/sentences.ts';
import type { ChecksGateSettings } from '../../../domain/settings.ts';
import { durationText } from '../../../domain/time.ts';
import { longestMs } from '../../../domain/time-limits.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import { excerptOf } from '../../output/excerpt.ts';
import { plainText } from '../../output/plain-text.ts';
import { createScanner } from '../../output/scanner.ts';
import { createTestIds, orGate } from '../../output/test-ids.ts';
import type { Judgement } from './judge.ts';

const NAMES_SHOWN = 10;

export interface Judged {
  readonly commit: CommitSha;
  readonly branch: string;
  readonly settings: ChecksGateSettings;
  readonly timeoutMs: number;
  readonly secrets: Secrets;
}

export function listOf(names: readonly string[]): string {
  return firstOf(NAMES_SHOWN, names);
}

/** A PR's own CI wrote all of this. */
export function cleaned(check: Check, secrets: Secrets): Check {
  const clean = (text: string): string => secrets.redact(plainText(text));
  const url = clean(check.url ?? '');
  return {
    name: clean(check.name).replace(/[\r\n]+/g, ' '),
    state: check.state,
    summary: clean(check.summary).trimEnd(),
    url: /^https?:\/\/[^\s<>"`]{1,2000}$/.test(url) ? url : null,
  };
}

interface ScannedCheck extends Check {
  readonly tests: readonly string[];
  readonly failureExcerpt: string | null;
}

/** A check whose summary names no test stands for one itself. */
function scanned(check: Check): ScannedCheck {
  const scanner = createScanner(Number.POSITIVE_INFINITY);
  scanner.push(`${check.summary}\n`);
  scanner.end();
  const { tests } = scanner.tests();
  return {
    ...check,
    tests: tests.length > 0 ? tests : [check.name],
    failureExcerpt: scanner.failureExcerpt(),
  };
}

/** The conclusion comes last, because an excerpt that is too long loses its start. */
function red(
  checks: readonly ScannedCheck[],
  names: readonly string[],
  conclusion: string,
  timedOut: boolean,
): Verdict {
  const ids = createTestIds(LIMITS.idsPerEvent);
  for (const name of names) ids.add(name);
  const { tests, total } = orGate(ids.list());
  const summaries = checks
    .filter((check) => check.summary)
    .map((check) => `${check.name}:\n${check.summary}`);
  const excerpt = excerptOf([...summaries, conclusion].join('\n\n'));
  const url = checks.find((check) => check.url)?.url ?? null;
  const failureExcerpt = checks.map((check) => check.failureExcerpt).find(Boolean);
  const namesChecks = checks.length === 0 || checks.some(({ name }) => names.includes(name));
  return {
    result: 'red',
    failure: {
      tests,
      testsTotal: total,
      ...(namesChecks && { namesChecks }),
      excerpt,
      ...(failureExcerpt && { failureExcerpt }),
      timedOut,
      url,
    },
  };
}

/** Throws a `CandidateFault` for a check that never started, since a PR can change what CI runs. */
export function verdictOf(judgement: Exclude<Judgement, { kind: 'waiting' }>, judged: Judged): Verdict {
  const { settings, secrets } = judged;
  const clean = (checks: readonly Check[]): Check[] => checks.map((check) => cleaned(check, secrets));
  const named = (checks: readonly Check[]): string => listOf([...new Set(checks.map((check) => check.name))]);

  switch (judgement.kind) {
    case 'green':
      return { result: 'green', commit: judged.commit };
    case 'red': {
      const failed = clean(judgement.failed).map(scanned);
      const unrun = judgement.unrun.map((name) => secrets.redact(plainText(name)));
      if (failed.length === 0) {
        const advice =
          'A skipped check is not a pass. If it may be skipped, list it under gate.allow_skipped.';
        return red([], unrun, `Skipped on the candidate: ${listOf(unrun)}. ${advice}`, false);
      }
      const also = unrun.length > 0 ? ` Required, and did not run: ${listOf(unrun)}.` : '';
      return red(
        failed,
        failed.flatMap((check) => check.tests),
        `Failed: ${named(failed)}.${also}`,
        false,
      );
    }
    case 'timed-out': {
      const running = clean(judgement.running).map(scanned);
      const names = running.map((check) => check.name);
      return red(
        running,
        names,
        `Timed out after ${durationText(judged.timeoutMs)}, waiting for ${named(running)}.`,
        true,
      );
    }
    case 'aborted':
      return { result: 'error', reason: `CI cancelled or could not run ${named(clean(judgement.aborted))}` };
    case 'never-started': {
      const waited = durationText(Math.min(settings.startTimeoutMs, longestMs(settings.timeout)));
      throw new CandidateFault(
        `the check ${listOf(judgement.missing)} did not start on ${judged.branch} within ${waited}`,
        'Make CI run on pushes to candidate branches, under that very name. If the check runs only on PRs, ' +
          'list it under gate.ignore_checks; if CI is only slow to start, raise gate.start_timeout.',
      );
    }
  }
}
