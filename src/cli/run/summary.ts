import { prName, type RunId, shortSha } from '../../domain/ids.ts';
import { counted, asSentence } from '../../domain/sentences.ts';
import type { Colours } from '../text/colours.ts';
import { describeFailure } from '../text/describe-event.ts';
import { excerptLines, missingInputsLines } from '../text/excerpt.ts';
import { formatDuration } from '../text/phrases.ts';
import { safeLine } from '../text/safe-text.ts';
import { table } from '../text/table.ts';
import { readLogTail } from './log-tail.ts';
import { type Fate, isOnBranch, type RunReport } from './report.ts';

const TAIL_LINES = 5;

interface SummaryContext {
  readonly branch: string;
  readonly elapsedMs: number;
  /** Null where the logs will not outlive the command. */
  readonly logPath: ((runId: RunId) => string) | null;
  readonly colours: Colours;
}

/** `cutShort`: the run as a whole could not go on, which is said once and not per PR. */
function describeFate(fate: Fate, cutShort: boolean): [label: string, detail: string] {
  if (fate.kind === 'ignored')
    return isOnBranch(fate) ? ['landed', 'before this run'] : ['not taken', fate.reason];
  if (fate.kind === 'undecided') {
    if (fate.state === 'not_ready') return ['not ready', fate.reason];
    return ['undecided', cutShort ? '' : fate.reason];
  }
  const { event } = fate;
  switch (event.type) {
    case 'merged':
      return ['landed', `as ${shortSha(event.commit)}`];
    case 'failed':
      return ['failed', describeFailure(event)];
    case 'closed':
      return [event.on_branch ? 'landed' : 'closed', event.reason];
    case 'superseded':
      return ['superseded', `its head is now ${shortSha(event.current_sha)}; name it again to land that`];
    default:
      return [event.type, ''];
  }
}

function fateLines(
  { fates, alerts, interrupted }: RunReport,
  { logPath, colours }: SummaryContext,
): string[] {
  const ordered = [...fates.filter(isOnBranch), ...fates.filter((fate) => !isOnBranch(fate))];
  const rows = ordered.flatMap((fate) => {
    const [label, detail] = describeFate(fate, interrupted || alerts.length > 0);
    const tone = { landed: colours.green, failed: colours.red }[label] ?? colours.yellow;
    const failure = fate.kind === 'ended' && fate.event.type === 'failed' ? fate.event : null;
    const log = failure?.url ?? (failure?.run_id && logPath?.(failure.run_id));
    const excerpt = failure?.run_id ? [...excerptLines(failure), ...missingInputsLines(failure)] : [];
    return [
      [tone(label), safeLine(prName(fate.pr)), safeLine(detail)],
      ...excerpt.map((line) => ['', '', line]),
      ...(log ? [['', '', colours.dim(`log: ${safeLine(log)}`)]] : []),
    ];
  });
  return table(rows, '  ');
}

function alertLines({ alerts, events }: RunReport, { logPath, colours }: SummaryContext): string[] {
  const lines = alerts.flatMap(({ reason, remedy }) => [
    colours.red(safeLine(asSentence(reason))),
    safeLine(remedy),
  ]);
  const aboutGate = alerts.some(({ type, cause }) => type === 'develop_red' || cause === 'gate');
  const bad = events
    .filter((event) => event.type === 'gate')
    .filter(({ result }) => result === 'red' || result === 'error');
  const isAlerted = (gate: string | undefined): boolean =>
    alerts.some((alert) => (alert.gate ?? gate) === gate);
  const telling = bad.findLast(({ prs, gate }) => prs.length === 0 && isAlerted(gate)) ?? bad.at(-1);
  if (!aboutGate || !telling || !logPath) return lines;
  const path = logPath(telling.run_id);
  return [
    ...lines,
    ...excerptLines({ excerpt: readLogTail(path) }, TAIL_LINES).map((line) => `  ${line}`),
    colours.dim(`  log: ${safeLine(path)}`),
  ];
}

function timeOf(runs: readonly { duration_ms: number }[]): string {
  return runs.length > 0 ? ` (${formatDuration(runs.reduce((sum, run) => sum + run.duration_ms, 0))})` : '';
}

/** Several lines, safe for a terminal. */
export function renderSummary(report: RunReport, context: SummaryContext): string {
  const { fates, events, notices, interrupted } = report;
  const { branch, elapsedMs, logPath, colours } = context;
  const runs = events.filter((event) => event.type === 'gate');
  const probes = events.filter((event) => event.type === 'probe');
  const flaky = new Set(events.flatMap((event) => (event.type === 'flake' ? [event.test] : [])));
  const last = runs.at(-1);
  const landed = `${fates.filter(isOnBranch).length} of ${counted(fates.length, 'PR')} on ${safeLine(branch)}`;
  const cost = [
    `${counted(runs.length, 'gate run')}${timeOf(runs)}`,
    ...(probes.length > 0 ? [`${counted(probes.length, 'probe')}${timeOf(probes)}`] : []),
  ].join(', ');
  return [
    ...fateLines(report, context),
    ...[...flaky].map((test) => `  ${colours.yellow('flaky test')}  ${safeLine(test)}`),
    ...notices.map((notice) => safeLine(asSentence(notice))),
    ...alertLines(report, context),
    ...(interrupted || (report.alerts.length > 0 && fates.some(({ kind }) => kind === 'undecided'))
      ? ['Stopped early. To go on, name the PRs again; a tree that passed is not tested twice.']
      : []),
    ...(fates.length > 0
      ? [colours.bold(`${landed}, after ${cost} and ${formatDuration(elapsedMs)} in all.`)]
      : []),
    ...(last && logPath ? [colours.dim(`Last gate log: ${safeLine(logPath(last.run_id))}`)] : []),
  ].join('\n');
}
