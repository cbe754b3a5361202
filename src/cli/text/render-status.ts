import { prName, shortSha } from '../../domain/ids.ts';
import { counted, asSentence } from '../../domain/sentences.ts';
import type { BatchView, LaneStatus, RowReport, RowState, RowView } from '../../domain/views.ts';
import type { Result } from '../../rpc/methods.ts';
import type { Colours } from './colours.ts';
import { describeEvent } from './describe-event.ts';
import { excerptLines, missingInputsLines } from './excerpt.ts';
import { formatAge, formatDuration, prsOrBase } from './phrases.ts';
import { gateRows } from './render-gates.ts';
import { safeLine } from './safe-text.ts';
import { table } from './table.ts';

const ROWS_SHOWN = 50;
const EVENTS_SHOWN = 20;
const EXCERPT_LINES_SHOWN = 40;

function stateWord(state: RowState, colours: Colours): string {
  const word = safeLine(state).replace('_', ' ');
  if (state === 'merged') return colours.green(word);
  if (state === 'failed') return colours.red(word);
  if (state === 'testing' || state === 'landing') return colours.cyan(word);
  return state === 'waiting' ? word : colours.yellow(word);
}

function batchLines(batch: BatchView, nowMs: number, colours: Colours): string[] {
  const age = formatAge(batch.run_started_at ?? batch.started_at, nowMs);
  const details = [batch.gate, batch.run_id, age].filter(Boolean).join(', ');
  return [
    `  ${colours.cyan(safeLine(batch.batch_id))}  ${safeLine(`${batch.state}: ${prsOrBase(batch.prs)} (${details})`)}`,
    ...(batch.last_line ? [`    ${colours.dim(safeLine(batch.last_line))}`] : []),
  ];
}

/** An estimate is no finer than a minute, unless it is shorter. */
function timeLeft({ eta }: RowView, nowMs: number): string | null {
  if (!eta) return null;
  const ms = Math.max(1000, Date.parse(eta) - nowMs);
  const unitMs = ms < 60_000 ? 1000 : 60_000;
  return `~${formatDuration(Math.round(ms / unitMs) * unitMs).replace(/ 0s$/, '')}`;
}

function laneLines(lane: LaneStatus, nowMs: number, colours: Colours): string[] {
  const policy = [lane.branch, `strategy ${lane.strategy}`, `landing ${lane.landing}`]
    .filter(Boolean)
    .join(', ');
  // Plain git knows of no authors.
  const hasAuthors = lane.rows.some(({ author }) => author);
  const headings = ['POS', 'PR', ...(hasAuthors ? ['AUTHOR'] : []), 'HEAD', 'STATE', 'AGE', 'ETA', 'WHY'];
  const rows = lane.rows
    .slice(0, ROWS_SHOWN)
    .map((row) => [
      String(row.position ?? '-'),
      safeLine(prName(row.pr)),
      ...(hasAuthors ? [safeLine(row.author ?? '-')] : []),
      colours.dim(shortSha(row.head_sha)),
      stateWord(row.state, colours),
      formatAge(row.queued_at, nowMs),
      timeLeft(row, nowMs) ?? '-',
      safeLine(row.reason),
    ]);
  const unlisted = lane.rows.length - rows.length;
  return [
    `${colours.bold(safeLine(lane.name))}  ${colours.dim(safeLine(policy))}`,
    ...(lane.paused ? [`  ${colours.yellow('Paused')}: ${safeLine(lane.pause_reason ?? '')}`] : []),
    ...lane.alerts.flatMap((alert) => [
      `  ${colours.red(`Alert ${safeLine(alert.type)}`)}, for ${formatAge(alert.since, nowMs)}: ${safeLine(asSentence(alert.reason))}`,
      `    ${safeLine(alert.remedy)}`,
    ]),
    ...lane.notices.map((notice) => `  Note: ${safeLine(notice)}`),
    ...lane.batches.flatMap((batch) => batchLines(batch, nowMs, colours)),
    ...(rows.length === 0 ? ['  Nothing is queued.'] : table([headings.map(colours.dim), ...rows], '  ')),
    ...(unlisted > 0 ? [`  and ${unlisted} more; --json lists them all`] : []),
  ];
}

export function renderStatus(status: Result<'lane.status'>, nowMs: number, colours: Colours): string[] {
  return [
    ...status.lanes.flatMap((lane) => [...laneLines(lane, nowMs, colours), '']),
    `${status.in_flight} of ${counted(status.k, 'slot')} in use.`,
  ];
}

export function renderRow(row: RowReport, nowMs: number, colours: Colours): string[] {
  const name = `${colours.bold(safeLine(prName(row.pr)))} at ${shortSha(row.head_sha)}`;
  const events = row.events
    .slice(-EVENTS_SHOWN)
    .map((event) => [colours.dim(`${formatAge(event.at, nowMs)} ago`), describeEvent(event, colours)]);
  const failure = row.events.findLast((event) => event.type === 'failed');
  const excerpt = failure ? excerptLines(failure, EXCERPT_LINES_SHOWN) : [];
  const left = timeLeft(row, nowMs);
  const facts = [
    row.author && `by ${row.author}`,
    row.position && `position ${row.position}`,
    left && `lands in ${left}`,
    row.url,
  ];
  const runId = failure?.run_id ?? row.run_ids.at(-1);
  return [
    `${name}, ${stateWord(row.state, colours)}: ${safeLine(row.reason)}`,
    ...(row.title ? [colours.dim(safeLine(row.title))] : []),
    ...(facts.some(Boolean) ? [safeLine(facts.filter(Boolean).join(', '))] : []),
    '',
    ...table(events, '  '),
    ...(row.gates ? ['', 'Gates:', ...table(gateRows(row.gates), '  ')] : []),
    ...(excerpt.length > 0 ? ['', ...excerpt.map((line) => `  ${line}`)] : []),
    ...(failure ? missingInputsLines(failure) : []),
    ...(runId
      ? ['', safeLine(`Its log: merge-lane logs ${runId}${failure?.run_id ? ' --failure' : ''}`)]
      : []),
  ];
}
