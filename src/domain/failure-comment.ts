import {
  howToQueue,
  howToRetry,
  LIST_CHARS,
  linkTo,
  list,
  names,
  paragraphs,
  type Setting,
} from './comment-parts.ts';
import type { EventOf } from './events.ts';
import { shownExcerpt } from './failure-report.ts';
import { shortSha } from './ids.ts';
import { codeBlock, codeSpan, prose } from './markdown.ts';
import { missingInputsAdvice } from './missing-inputs.ts';
import { durationText } from './time.ts';
import { namesTests } from './verdicts.ts';

type Failed = EventOf<'failed'>;

const OTHER_TEXT_CHARS = 2 * LIST_CHARS + 8000;
const NAMED_PACKAGES = 8;

const REMEDIES = {
  tests: 'push a fix',
  timeout: 'push a fix',
  conflict: 'merge the target branch into this one',
  refused: 'remove the cause',
} as const;

/** What failed comes first, then what to do, then the evidence. `isBehind`: the tree that failed is not the PR's own. */
export function failureComment(
  event: Failed,
  setting: Setting,
  { isBehind, bodyLimit }: { isBehind: boolean; bodyLimit: number },
): string {
  const rivals = event.conflicts_with ?? [];
  const { text, keep } = shownExcerpt(event);
  const log = text && codeBlock(text, Math.max(500, bodyLimit - OTHER_TEXT_CHARS), keep);
  const logTitle = keep === 'start' ? 'The log at the first failure' : 'The end of the log';
  return paragraphs(
    `**merge-lane did not land ${codeSpan(shortSha(event.head_sha))}: ${headlineOf(event, setting)}${event.gate === undefined ? '' : `, in the gate ${codeSpan(event.gate)}`}.**`,
    list(failedWhere(event), namesTests(event.tests) ? event.tests : [], event.tests_total),
    event.fails_with === undefined
      ? ''
      : `It fails together with ${names([event.fails_with])}, which landed before it.`,
    event.missing_inputs ? missingInputsAdvice(event.gate, event.missing_inputs, codeSpan) : '',
    list('Conflicting paths', event.paths),
    rivals.length > 0 ? `They were changed by ${names(rivals)}.` : '',
    event.kind === 'refused' ? log : '',
    `**What to do:** ${nextSteps(event, setting, isBehind)}`,
    list('These failed only sometimes, so they may be unrelated', event.other_tests ?? []),
    event.kind !== 'refused' && log ? folded(event.run_id ? logTitle : 'Details', log) : '',
    evidenceFor(event, setting),
  );
}

function headlineOf(
  { kind, tests, tests_total: total, timeout_ms: limitMs }: Failed,
  { branch }: Setting,
): string {
  if (kind === 'timeout')
    return `the tests timed out with it${limitMs ? `, after ${durationText(limitMs)}` : ''}`;
  if (kind === 'conflict') return `it conflicts with ${codeSpan(branch)}`;
  if (kind === 'refused') return 'it was refused';
  if (!namesTests(tests)) return 'the tests fail with it';
  return `${total === 1 ? 'a test fails' : `${total} tests fail`} with it`;
}

function failedWhere({ packages = [] }: Failed): string {
  const shown = packages.slice(0, NAMED_PACKAGES).map(codeSpan).join(', ');
  if (packages.length === 0) return 'Failed';
  return `Failed in ${shown}${packages.length > NAMED_PACKAGES ? ' and other packages' : ''}`;
}

function nextSteps(event: Failed, setting: Setting, isBehind: boolean): string {
  const { pr, kind, run_id: runId } = event;
  const remedy = event.remedy ? prose(event.remedy, setting.mention) : REMEDIES[kind];
  const branch = codeSpan(setting.branch);
  const again = kind === 'refused' ? howToRetry : howToQueue;
  return [
    setting.followsHead && kind !== 'refused'
      ? `${remedy}. The label stays, so the new head is queued by itself.`
      : `${remedy}, and then ${again(pr, setting)}.`,
    runId &&
      isBehind &&
      `It was tested together with the latest ${branch}, so merge ${branch} into your branch to reproduce this.`,
    runId &&
      (setting.commands || setting.label !== null) &&
      `If this PR is not at fault, ${howToRetry(pr, setting)}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function evidenceFor(
  { run_id: run, base, url, tested_with: companions = [] }: Failed,
  setting: Setting,
): string {
  if (!run) return '';
  const page = linkTo(setting, { run });
  return [
    `It failed alone on ${codeSpan(setting.branch)}${base ? ` at ${codeSpan(shortSha(base))}` : ''}, which passes without it.`,
    companions.length > 0 && `Before that it was tested with ${names(companions)}.`,
    url && /^https?:\/\/[^\s<>]+$/.test(url) && `The failing check: <${url}>`,
    page ? `[The whole log](${page})` : `The whole log: ${codeSpan(`merge-lane logs ${run}`)}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function folded(summary: string, block: string): string {
  return paragraphs(`<details><summary>${summary}</summary>`, block, '</details>');
}
