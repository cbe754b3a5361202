import { createHash } from 'node:crypto';
import type { Check } from '../../../domain/pulls.ts';
import type { ChecksGateSettings } from '../../../domain/settings.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import { counts, judge, type Judgement, policyOf } from './judge.ts';
import type { Poller } from './poller.ts';
import type { Watch } from './run-notes.ts';
import { cleaned, listOf } from './verdict.ts';

/** A pattern does not say how many checks to expect, so a green list must stand still this long. */
const SETTLE_MS = 5000;

function linesOf(checks: readonly Check[], secrets: Secrets): string[] {
  return checks
    .map((check) => cleaned(check, secrets))
    .map(({ name, state, url }) => `${name}: ${state}${url ? ` ${url}` : ''}`);
}

function digestOf(checks: readonly Check[]): string {
  if (checks.length === 0) return '';
  const states = checks.map((check) => `${check.state} ${check.name}`).sort();
  return createHash('sha256').update(states.join('\n')).digest('hex');
}

/** Follows a published commit's checks until they amount to something. Null once aborted. */
export async function watchChecks(parts: {
  watch: Watch;
  expected: readonly string[];
  settings: ChecksGateSettings;
  /** When a check that is still running has timed out. */
  limitMs: number;
  /** When all waiting ends, also for a check that has not started. */
  deadlineMs: number;
  poller: Poller;
  clock: Clock;
  secrets: Secrets;
  save: (watch: Watch) => void;
  say: (line: string) => Promise<void>;
}): Promise<Exclude<Judgement, { kind: 'waiting' }> | null> {
  const { expected, settings, limitMs, deadlineMs, poller, clock, say } = parts;
  const policy = policyOf(settings, expected);
  const settleMs = expected.some((name) => name.includes('*')) ? SETTLE_MS : 0;
  let { watch } = parts;
  let told = new Set<string>();
  let dueMs = Math.min(limitMs, watch.changedMs + settings.startTimeoutMs);

  for (;;) {
    const read = await poller.next(dueMs);
    if (read === null) return null;
    const nowMs = clock.nowMs();
    const checks = read.filter((check) => counts(check.name, policy.ignored));
    const seen = digestOf(checks);
    if (seen !== watch.seen) {
      watch = { ...watch, seen, changedMs: nowMs };
      parts.save(watch);
    }

    const quietMs = watch.changedMs + settings.startTimeoutMs;
    const judgement = judge(checks, policy, {
      timedOut: nowMs >= limitMs,
      overdue: nowMs >= deadlineMs,
      quiet: nowMs >= quietMs,
    });
    const lines = linesOf(checks, parts.secrets);
    if (judgement.kind === 'waiting') lines.push(`Waiting for ${listOf(judgement.on)}`);
    for (const line of lines) if (!told.has(line)) await say(line);
    told = new Set(lines);

    const settledMs = Math.min(watch.changedMs + settleMs, deadlineMs);
    if (judgement.kind === 'green' && nowMs < settledMs) dueMs = settledMs;
    else if (judgement.kind !== 'waiting') return judgement;
    else dueMs = Math.min(deadlineMs, ...[quietMs, limitMs].filter((atMs) => atMs > nowMs));
  }
}
