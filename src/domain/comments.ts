import { type Candidate, prsOf } from './candidates.ts';
import type { EventOf } from './events.ts';
import { type CommitSha, type PrId, prName, shortSha } from './ids.ts';
import { codeBlock, codeSpan, plainLine } from './markdown.ts';
import { howResolved } from './resolution.ts';
import type { FlakeView } from './views.ts';

// All that the lane writes on a forge. Whatever came from a PR, a log or the forge goes in as code.

const LISTED = 30;
const LIST_CHARS = 6000;
const OTHER_TEXT_CHARS = 2 * LIST_CHARS + 3000;

/** How a PR comes to be queued: by the path that asked for its merge, by the lane's label, or else by hand. */
export interface Route {
  readonly path: string | null;
  readonly label: string | null;
}

const HEADLINES = {
  tests: 'it fails the gate',
  timeout: 'the gate timed out with it',
  conflict: 'it conflicts with the target branch',
  refused: 'it was refused',
} as const;

const REMEDIES = {
  tests: 'push a fix',
  timeout: 'push a fix',
  conflict: 'merge the target branch into this one',
  refused: 'remove the cause',
} as const;

export function failureComment(event: EventOf<'failed'>, route: Route, bodyLimit: number): string {
  const others = event.other_tests ?? [];
  const rivals = event.conflicts_with ?? [];
  const companions = event.tested_with ?? [];
  const ranOn = event.base ? `on top of ${codeSpan(shortSha(event.base))}` : '';
  const link =
    event.url && /^https?:\/\/[^\s<>]+$/.test(event.url) ? `The failing check: <${event.url}>` : '';
  return paragraphs(
    `**merge-lane did not land ${codeSpan(shortSha(event.head_sha))}: ${HEADLINES[event.kind]}.**`,
    list('Failed in every red run with this PR', event.tests, event.tests_total),
    list('Failed in only some of those runs, so perhaps unrelated', others, others.length),
    list('Conflicting paths', event.paths, event.paths.length),
    rivals.length > 0 ? `They were changed by ${names(rivals)}.` : '',
    event.run_id
      ? `It was confirmed alone ${ranOn}, which passes without it.${companions.length > 0 ? ` Before that it was tested with ${names(companions)}.` : ''} The whole log: ${codeSpan(`merge-lane logs ${event.run_id}`)}.`
      : '',
    link,
    event.excerpt ? codeBlock(event.excerpt, Math.max(500, bodyLimit - OTHER_TEXT_CHARS)) : '',
    `To try again, ${event.remedy ? plainLine(event.remedy, 500) : REMEDIES[event.kind]} and ${howToQueue(event.pr, route)}.`,
  );
}

export function notQueuedComment(reason: string): string {
  return paragraphs('**merge-lane did not queue this PR.**', codeBlock(reason, 2000));
}

export function supersededComment(event: EventOf<'superseded'>, route: Route): string {
  const [before, now] = [event.head_sha, event.current_sha].map((sha) => codeSpan(shortSha(sha)));
  return `**merge-lane dropped this PR**, because its head moved from ${before} to ${now}. To land the new head, ${howToQueue(event.pr, route)}.`;
}

export function resolvedComment({ how }: EventOf<'resolved'>): string {
  return paragraphs(
    '**merge-lane resolved conflicts between this PR and its target branch.** The result lands only if it passes the gate.',
    ...how.map((resolution) =>
      list(`Resolved ${howResolved(resolution, codeSpan)}`, resolution.paths, resolution.paths.length),
    ),
  );
}

export function landedComment(commit: CommitSha): string {
  return `**merge-lane landed this PR** in ${commit}. The forge cannot show it as merged, so it is closed.`;
}

export function batchPullText(candidate: Candidate): { title: string; body: string } {
  const prs = prsOf(candidate);
  return {
    title: plainLine(`Land ${prs.map(prName).join(', ')}`, 120),
    body: paragraphs(
      `merge-lane opened this PR to land ${names(prs)} in one step. Its tree, ${codeSpan(candidate.tree)}, has passed the gate.`,
      'The lane merges it once it has the checks and approvals that the branch requires. Please do not push to it.',
    ),
  };
}

export function flakeIssue(flake: FlakeView): { title: string; body: string } {
  return {
    title: `Flaky test: ${plainLine(flake.test, 150)}`,
    body: paragraphs(
      'This test failed, and then passed on the very same tree. Each time costs a gate run.',
      codeBlock(flake.test, 2000),
      `Sightings: ${flake.count}, the last at ${flake.last_seen}. The latest trees:`,
      flake.trees.map((tree) => `- ${codeSpan(tree)}`).join('\n'),
    ),
  };
}

function howToQueue(pr: PrId, { label, path }: Route): string {
  if (path !== null) return `have ${codeSpan(path)} ask for its merge again`;
  return label === null
    ? `queue it again (${codeSpan(`merge-lane enqueue ${pr} --retry`)})`
    : `have the label ${codeSpan(label)} set again`;
}

function list(heading: string, items: readonly string[], total: number): string {
  if (items.length === 0) return '';
  const shown = items.slice(0, LISTED).map((item) => plainLine(item, LIST_CHARS / LISTED - 10));
  const more = total > shown.length ? `\n\n…and ${total - shown.length} more.` : '';
  return `${heading}:\n\n${codeBlock(shown.join('\n'), LIST_CHARS)}${more}`;
}

/** As code, because on some forges `#12` would link an issue of that number and not the PR. */
function names(prs: readonly PrId[]): string {
  const shown = prs.slice(0, 2 * LISTED).map((pr) => codeSpan(prName(pr)));
  return prs.length > shown.length ? `${shown.join(', ')} and others` : shown.join(', ');
}

function paragraphs(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('\n\n');
}
