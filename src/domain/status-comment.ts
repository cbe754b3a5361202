import { howToQueue, howToRetry, linkTo, names, paragraphs, type Setting } from './comment-parts.ts';
import { describeGate, inOrderOfInterest } from './gate-views.ts';
import { type CommitSha, type PrId, shortSha } from './ids.ts';
import { codeSpan, plainLine, prose } from './markdown.ts';
import { awaitsRetry, type Row } from './rows.ts';
import { asSentence } from './sentences.ts';
import type { GateView, RowState } from './views.ts';

// What a PR shows of its row: one comment, and a commit status. Both are rewritten only when they would read
// differently, so numbers are rounded here.

const MINUTE_MS = 60_000;
const ROUND_MINUTES = [2, 5, 10, 15, 20, 30, 45, 60, 90];
const EXACT_POSITIONS = 10;
const STATUS_CHARS = 120;
const LISTED_GATES = 30;

export interface Progress {
  readonly row: Row;
  readonly state: RowState;
  readonly reason: string;
  /** What keeps a waiting row from its run. `turn`: nothing worth telling. */
  readonly delay: 'turn' | 'paused' | 'blocked' | 'other';
  readonly position: number | null;
  readonly remainingMs: number | null;
  readonly testedWith: readonly PrId[];
  /** The batch PR that holds it, while that waits. */
  readonly batchPull: number | null;
  /** The commit that brought it to the branch. */
  readonly commit: CommitSha | null;
  readonly gates?: readonly GateView[] | undefined;
}

/** `gist` leaves out what changes often and matters little. */
export interface Shown {
  readonly gist: string;
  readonly text: string;
}

export interface CommitStatus extends Shown {
  readonly state: 'pending' | 'success' | 'failure';
}

function headlineOf({ state, row }: Progress): string {
  const headlines: Record<RowState, string> = {
    waiting: 'Queued',
    not_ready: 'Queued, but not ready',
    testing: 'Being tested',
    landing: 'Passed, and landing',
    merged: 'Landed',
    failed: 'Not landed',
    superseded: 'Replaced by a newer head',
    closed: row.onBranch ? 'Merged outside the lane' : 'No longer queued',
    dequeued: 'Taken out of the lane',
  };
  return headlines[state];
}

/** Empty where the headline says it all. */
function whyOf({ state, reason, delay, batchPull }: Progress): string {
  if (state === 'not_ready' || state === 'failed' || state === 'closed' || batchPull !== null) return reason;
  if (state !== 'waiting' || delay === 'turn') return '';
  // The rest is for someone with a shell.
  if (delay === 'paused') return reason.slice(0, reason.lastIndexOf(';'));
  // A fault's own words may name the operator's hosts and files.
  return delay === 'blocked' ? 'the lane is blocked by a fault that has nothing to do with this PR' : reason;
}

function nextStepOf(progress: Progress, setting: Setting): string {
  const { row, state, delay, batchPull } = progress;
  if (batchPull !== null) {
    const own = 'This PR has passed, and lands as part of that one.';
    return state === 'not_ready' ? `${own} A reviewer has to see to ${setting.mention(batchPull)}.` : own;
  }
  switch (state) {
    case 'waiting':
      if (delay === 'blocked')
        return 'It goes on by itself once that clears. If that takes long, tell whoever runs the lane.';
      if (delay !== 'paused') return '';
      return setting.commands
        ? 'An admin can end the pause with `/lane resume`.'
        : 'Whoever runs the lane can end the pause.';
    case 'not_ready':
      return whatFrees(row, setting);
    case 'failed':
      return "The lane's last comment says what to do.";
    case 'superseded':
      return setting.followsHead
        ? 'The new head is queued in its place.'
        : `To land the new head, ${howToQueue(row.pr, setting)}.`;
    case 'dequeued':
      return `To put it back, ${howToQueue(row.pr, { ...setting, followsHead: false })}.`;
    default:
      return '';
  }
}

function whatFrees({ pr, wait }: Row, setting: Setting): string {
  if (awaitsRetry({ wait })) return `To send it with retry, ${howToRetry(pr, setting)}.`;
  if (wait?.kind === 'depends' && wait.broken)
    return 'Correct or remove that `Depends-On` line in the description, and it goes on by itself.';
  if (wait?.kind === 'depends') return 'It goes on by itself once that PR has landed, if not before.';
  const needsPerson = (wait?.kind === 'forge' || wait?.kind === 'stack') && !wait.settles;
  return needsPerson
    ? 'Once that is settled, it goes on by itself and keeps its place.'
    : 'There is nothing to do: it goes on by itself.';
}

export function roughPosition(position: number): string {
  if (position <= EXACT_POSITIONS) return String(position);
  const step = 10 ** Math.floor(Math.log10(position));
  return `about ${Math.round(position / step) * step}`;
}

export function roughDuration(durationMs: number): string {
  const minutes = durationMs / MINUTE_MS;
  if (minutes < 1.5) return 'a minute or so';
  if (minutes >= 105) return `about ${Math.round(minutes / 60)} hours`;
  const [nearest] = ROUND_MINUTES.toSorted((a, b) => Math.abs(a - minutes) - Math.abs(b - minutes));
  return `about ${nearest} minutes`;
}

export function statusComment(progress: Progress, setting: Setting): Shown {
  const { row, state, position, remainingMs, testedWith, commit } = progress;
  const why = prose(asSentence(whyOf(progress)), setting.mention);
  const gist = paragraphs(
    `**merge-lane: ${headlineOf(progress)}**${commit === null ? '' : ` in ${commit}`}`,
    [why, nextStepOf(progress, setting)].filter(Boolean).join(' '),
    ...(row.ranks?.byLabels.uncounted ?? []).map(
      (label) => `The label ${codeSpan(label)} does not count, because whoever set it may not merge here.`,
    ),
  );
  const traits = [
    row.urgent && 'urgent',
    row.alone && 'alone',
    row.priority !== 0 && `priority ${row.priority}`,
  ];
  const facts = [
    [`Head: ${codeSpan(shortSha(row.head))}`, ...traits].filter(Boolean).join(', '),
    position !== null && `Position: ${roughPosition(position)}`,
    remainingMs !== null && `Estimate: lands in ${roughDuration(remainingMs)}`,
    state === 'testing' && `Tested with: ${testedWith.length > 0 ? names(testedWith) : 'no other PR'}`,
  ];
  const page = linkTo(setting, { pr: row.pr });
  const footer = [
    page && `[Details on the dashboard](${page})`,
    setting.commands && '`/lane help` lists the commands',
  ];
  const list = facts.flatMap((fact) => (fact ? `- ${fact}` : [])).join('\n');
  return {
    gist: `${gist} ${facts[0]}`,
    text: paragraphs(gist, list, gateList(progress.gates ?? [], setting), footer.filter(Boolean).join(' · ')),
  };
}

function gateList(gates: readonly GateView[], setting: Setting): string {
  const lines = inOrderOfInterest(gates)
    .slice(0, LISTED_GATES)
    .map((view) => {
      const page = view.run_id && linkTo(setting, { run: view.run_id });
      return `- ${view.gate === null ? 'The gate' : codeSpan(view.gate)}: ${describeGate(view, (run) => (page ? `[${run}](${page})` : run))}`;
    });
  const more = gates.length > LISTED_GATES ? [`- and ${gates.length - LISTED_GATES} more`] : [];
  return lines.length > 0 ? paragraphs('Gates:', [...lines, ...more].join('\n')) : '';
}

export function commitStatus(progress: Progress): CommitStatus {
  const { row, position, remainingMs, commit } = progress;
  const why = whyOf(progress);
  const gist = `${headlineOf(progress)}${commit === null ? '' : ` in ${shortSha(commit)}`}${why && `: ${why}`}`;
  const details = [
    position !== null && `position ${roughPosition(position)}`,
    remainingMs !== null && `lands in ${roughDuration(remainingMs)}`,
  ].filter(Boolean);
  const text = plainLine(
    details.length > 0 && why === '' ? `${gist}: ${details.join(', ')}` : gist,
    STATUS_CHARS,
  );
  if (row.state === 'waiting' || row.state === 'not_ready') return { state: 'pending', gist, text };
  return { state: row.onBranch ? 'success' : 'failure', gist, text };
}

/** `reason` is null once it no longer waits. */
export function batchPullComment(reason: string | null, mention: Setting['mention']): Shown {
  const text =
    reason === null
      ? '**merge-lane: This PR no longer waits for anyone.**'
      : paragraphs(
          '**merge-lane: This PR waits for a person.**',
          `${prose(asSentence(reason), mention)} Until that is settled, neither the PRs in it nor those behind them can land. The lane then merges it by itself.`,
        );
  return { gist: text, text };
}
