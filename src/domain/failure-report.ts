import assert from 'node:assert/strict';
import { prsOf, type Unresolved } from './candidates.ts';
import type { EventOf, RowEventDraft } from './events.ts';
import { type CommitSha, type PrId, prName, shortSha } from './ids.ts';
import { gateField, gateLabel, type GateName, inGate } from './inputs.ts';
import { LIMITS } from './limits.ts';
import type { Row } from './rows.ts';
import { type EndedRun, failureOf } from './runs.ts';
import { firstOf } from './sentences.ts';
import { durationText } from './time.ts';
import { type Failure, namesTests } from './verdicts.ts';

export type FailedDraft = Extract<RowEventDraft, { type: 'failed' }>;

const NOTHING = { tests: [], tests_total: 0, paths: [], excerpt: '' };

/** Leads with the tests that failed in every red run with the row, so that a flake cannot mislead its author. */
export function testFailure(row: Row, confirmation: EndedRun, reds: readonly EndedRun[]): FailedDraft {
  const failure = confirmedFailure(confirmation);
  const gate = confirmation.scope?.gate;
  const { missingInputs } = confirmation.end;
  const lists = reds.flatMap((red) => failureOf(red) ?? []);
  const limitMs = failure.timedOut ? confirmation.limit?.ms : undefined;
  const timedOut = `${gateLabel(gate)} timed out with it${limitMs ? `, after ${durationText(limitMs)}` : ''}`;
  // A list that was cut short cannot show that a test passed.
  const whole = lists.filter((list) => list.testsTotal <= list.tests.length);
  const common = failure.tests.filter((test) => whole.every((list) => list.tests.includes(test)));
  const tests = common.length > 0 ? common : [...failure.tests];
  const others = new Set(lists.flatMap((list) => list.tests).filter((test) => !tests.includes(test)));
  const total = tests.length + Math.max(0, failure.testsTotal - failure.tests.length);
  const failsWith =
    confirmation.candidate.steps.at(-1)?.row === row.id ? confirmation.end.failsWith : undefined;
  const together =
    failsWith === undefined ? '' : `, together with ${prName(failsWith)}, which landed before it`;
  return {
    type: 'failed',
    kind: failure.timedOut ? 'timeout' : 'tests',
    reason: (failure.timedOut ? timedOut : `it fails ${whatFailed(tests, total, gate)}`) + together,
    ...gateField(gate),
    ...(missingInputs?.length && { missing_inputs: [...missingInputs] }),
    tests,
    tests_total: total,
    ...(limitMs && { timeout_ms: limitMs }),
    other_tests: [...others].slice(0, LIMITS.idsPerEvent),
    paths: [],
    excerpt: failure.excerpt,
    failure_excerpt: failure.failureExcerpt ?? failure.excerpt,
    ...(failsWith !== undefined && { fails_with: failsWith }),
    run_id: confirmation.id,
    tree: confirmation.candidate.tree,
    base: confirmation.candidate.base,
    tested_with: [...new Set(reds.flatMap((red) => prsOf(red.candidate)))].filter((pr) => pr !== row.pr),
    ...(failure.packages && { packages: [...failure.packages] }),
    ...(failure.url === null ? {} : { url: failure.url }),
  };
}

/** A probe that names no test has still shown which one fails, if it was asked for only one. */
function confirmedFailure(confirmation: EndedRun): Failure {
  const failure = failureOf(confirmation);
  assert(failure, 'only a red run confirms a suspect');
  const { probe } = confirmation;
  return probe?.length === 1 && !namesTests(failure.tests) ? { ...failure, tests: probe } : failure;
}

export function conflictFailure(
  { paths, why, output, squashed }: Unresolved,
  { base, branch, landedRivals }: { base: CommitSha; branch: string; landedRivals: readonly PrId[] },
): FailedDraft {
  const isUnrelated = paths.length === 0 && why === null;
  let what = `it conflicts with ${branch} in ${firstOf(3, paths)}`;
  if (isUnrelated) what = `it shares no history with ${branch}`;
  else if (paths.length === 0) what = `it is built on a squashed PR, and the forge would merge it wrongly`;
  // Merging the branch would leave in whatever the squashed PR added and this one removes.
  let remedy = `merge ${branch} into it`;
  if (squashed)
    remedy = `rebase it with \`git rebase --onto ${shortSha(base)} ${shortSha(squashed)}\`, which leaves out what ${branch} has squashed`;
  else if (isUnrelated) remedy = `start it again from ${branch}`;
  const excerpt = [why, output].filter(Boolean).join('\n');
  return {
    ...NOTHING,
    type: 'failed',
    kind: 'conflict',
    reason: `${what}${why === null ? '' : ` (${why})`}; ${remedy}`,
    remedy,
    paths: paths.slice(0, LIMITS.idsPerEvent),
    excerpt,
    failure_excerpt: excerpt,
    base,
    conflicts_with: [...landedRivals],
  };
}

export function refusalFailure(reason: string): FailedDraft {
  return { ...NOTHING, type: 'failed', kind: 'refused', reason, excerpt: reason, failure_excerpt: reason };
}

/** What to show of the log. Where there is room for only a part, `keep` says which end holds the cause. */
export function shownExcerpt({
  excerpt,
  failure_excerpt: around = excerpt,
}: Pick<EventOf<'failed'>, 'excerpt' | 'failure_excerpt'>): { text: string; keep: 'start' | 'end' } {
  return { text: around, keep: around === excerpt ? 'end' : 'start' };
}

export function whatFailed(tests: readonly string[], total: number, gate: GateName): string {
  if (!namesTests(tests)) return gateLabel(gate);
  return firstOf(3, tests, total) + inGate(gate);
}
