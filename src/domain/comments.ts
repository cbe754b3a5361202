import { type Candidate, prsOf } from './candidates.ts';
import { howToQueue, list, names, paragraphs, type Setting } from './comment-parts.ts';
import type { EventOf } from './events.ts';
import { type CommitSha, prName, shortSha } from './ids.ts';
import { codeBlock, codeSpan, plainLine, prose } from './markdown.ts';
import { howResolved } from './resolution.ts';
import { asSentence } from './sentences.ts';
import type { FlakeView } from './views.ts';

// The lane's shorter texts on a forge. Whatever came from a PR, a log or the forge goes in as code, or escaped.

export function notQueuedComment(reason: string, { mention }: Setting): string {
  return paragraphs('**merge-lane did not queue this PR.**', prose(asSentence(reason), mention));
}

export function supersededComment(event: EventOf<'superseded'>, setting: Setting): string {
  const [before, now] = [event.head_sha, event.current_sha].map((sha) => codeSpan(shortSha(sha)));
  return `**merge-lane dropped this PR**, because its head moved from ${before} to ${now}. To land the new head, ${howToQueue(event.pr, setting)}.`;
}

export function brokenDependencyComment(reason: string, { mention }: Setting): string {
  return paragraphs(
    '**merge-lane cannot land this PR as it is described.**',
    `${prose(asSentence(reason), mention)} Correct or remove that \`Depends-On\` line in the description, and it goes on by itself.`,
  );
}

export function refusalComment({ text, by, reason = '' }: EventOf<'command'>, { mention }: Setting): string {
  return `**merge-lane did not act on ${codeSpan(text)}** from ${codeSpan(by)}: ${prose(reason, mention)}.`;
}

export const HELP_COMMENT = paragraphs(
  '**merge-lane takes these commands.** Write one on a line of its own, in a new comment.',
  [
    '| Command | Does | Who may |',
    '|---|---|---|',
    '| `/lane merge [SHA] [urgent] [alone] [priority=N]` | Queues this PR at its present head | Whoever may merge |',
    '| `/lane retry` | Queues a failed head again | Whoever may merge |',
    "| `/lane cancel` | Takes this PR out of the lane | Whoever may merge, or the PR's author |",
    "| `/lane pause [REASON]`, `/lane resume` | Stops or restarts the whole lane | The repository's admins |",
    '| `/lane help` | Shows this | Anyone |',
  ].join('\n'),
  'To have this PR land after another, put a line such as `Depends-On: #12` in its description.',
);

export function resolvedComment({ how }: EventOf<'resolved'>): string {
  return paragraphs(
    '**merge-lane resolved conflicts between this PR and its target branch.** The result lands only if it passes the gate.',
    ...how.map((resolution) => list(`Resolved ${howResolved(resolution, codeSpan)}`, resolution.paths)),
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
    title: `Flaky test: ${plainLine(flake.test, 150)}${flake.gate === undefined ? '' : ` (${flake.gate})`}`,
    body: paragraphs(
      'This test failed, and then passed with the very same PRs. Each time costs a gate run.',
      codeBlock(flake.test, 2000),
      flake.came_in_with === null
        ? ''
        : `It came in with ${names([flake.came_in_with])}, which changed its file shortly before it first flaked.`,
      `Sightings: ${flake.count}, the last at ${flake.last_seen}. The latest trees:`,
      flake.trees.map((tree) => `- ${codeSpan(tree)}`).join('\n'),
    ),
  };
}
