import { CandidateFault } from '../../../domain/errors.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import { LIMITS } from '../../../domain/limits.ts';
import { cutShort } from '../../../domain/sentences.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import type { Report } from './protocol.ts';

const LONGEST_TEXT = 2000;

/** The daemon knows secrets that the node does not, and keeps no more of a report than a run here could give. */
export function verdictOf(report: Report, commit: CommitSha, secrets: Secrets): Verdict | CandidateFault {
  const clean = (text: string): string => cutShort(secrets.redact(text), LONGEST_TEXT);
  const list = (texts: readonly string[]): string[] => texts.slice(0, LIMITS.idsPerEvent).map(clean);
  const excerpt = (text: string): string => cutShort(secrets.redact(text), LIMITS.excerptBytes);
  switch (report.result) {
    case 'green':
      return report.commit === commit
        ? report
        : { result: 'error', reason: 'The worker judged another commit' };
    case 'error':
      return { result: 'error', reason: clean(report.reason) };
    case 'fault':
      return new CandidateFault(clean(report.message), clean(report.remedy), list(report.paths), report.kind);
    case 'red': {
      const { tests, testsTotal, packages, failureExcerpt, timedOut } = report.failure;
      const failure = {
        tests: list(tests),
        testsTotal: Math.max(testsTotal, tests.length),
        ...(packages && { packages: list(packages) }),
        excerpt: excerpt(report.failure.excerpt),
        ...(failureExcerpt && { failureExcerpt: excerpt(failureExcerpt) }),
        timedOut,
        url: null,
      };
      return { result: 'red', failure };
    }
  }
}
