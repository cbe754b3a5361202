import { parsePrArgument } from '../../config/repo-url.ts';
import { ExplainedError } from '../../domain/errors.ts';
import type { LaneEvent } from '../../domain/events.ts';
import { type Json, prName, shortSha } from '../../domain/ids.ts';
import type { Intake, RowRequest } from '../../domain/requests.ts';
import { reachedBranch } from '../../domain/rows.ts';
import { counted, withStop } from '../../domain/sentences.ts';
import type { LaneStatus } from '../../domain/views.ts';
import { RpcError } from '../../rpc/errors.ts';
import type { Result } from '../../rpc/methods.ts';
import { EXIT } from '../exit-codes.ts';
import { withoutRepeats } from '../intake.ts';
import { describeEvent } from '../text/describe-event.ts';
import { excerptLines, missingInputsLines } from '../text/excerpt.ts';
import { safeLine } from '../text/safe-text.ts';
import { type ClientContext, parseJsonArgument } from './context.ts';
import { follow } from './events.ts';

interface EnqueueOptions extends Pick<RowRequest, 'priority' | 'alone' | 'urgent' | 'retry'> {
  readonly meta?: string;
  readonly wait?: boolean;
}

/** What holds up every row of a lane, and so explains a long wait. */
const LANE_WIDE = [
  'blocked',
  'unblocked',
  'stalled',
  'unstalled',
  'paused',
  'resumed',
  'develop_red',
  'develop_green',
  'tree_mismatch',
];

function intakeLines({ accepted, ignored }: Intake): string[] {
  return [
    ...accepted.map(({ pr, head_sha }) => `Queued ${prName(pr)} at ${shortSha(head_sha)}.`),
    ...ignored.map(({ pr, code, reason }) => `Did not queue ${prName(pr)} (${code}): ${reason}`),
  ].map(safeLine);
}

function holdUpLines(lanes: readonly LaneStatus[], accepted: Intake['accepted']): string[] {
  const used = lanes.filter(({ name }) => accepted.some(({ lane }) => lane === name));
  return used.flatMap(({ name, paused, pause_reason: why, alerts }) => {
    const subject = used.length > 1 ? `The lane ${name}` : 'The lane';
    return [
      ...(paused ? [`${subject} is paused: ${why}`] : []),
      ...alerts.map(({ reason, remedy }) => `${subject} has an alert: ${withStop(reason)} ${remedy}`),
    ].map(safeLine);
  });
}

/** A restored database may lack a row, and would then give its id to another. */
async function checkStillHeld(context: ClientContext, rows: Intake['accepted']): Promise<void> {
  const lost: string[] = [];
  try {
    for (const { pr, row_id, lane } of rows) {
      const row = await context.call('lane.row', { lane, pr }).catch((error: unknown) => {
        if (error instanceof RpcError && error.code === 'unknown_pr') return null;
        throw error;
      });
      if (row?.row_id !== row_id) lost.push(prName(pr));
    }
  } finally {
    context.hangUp();
  }
  if (lost.length === 0) return;
  throw new ExplainedError(
    `The restored database does not hold ${lost.join(', ')}.`,
    'Run the command again.',
  );
}

/** Resolves with how many of the rows did not land. */
async function waitForRows(
  context: ClientContext,
  from: Result<'lane.subscribe'>,
  accepted: Intake['accepted'],
): Promise<number> {
  const waiting = new Map(accepted.map((row) => [row.row_id, row]));
  const done = new AbortController();
  let missed = 0;

  function worthShowing(event: LaneEvent): boolean {
    if ('row_id' in event) return waiting.has(event.row_id) && (context.json || event.type !== 'queued');
    const inLane = [...waiting.values()].filter(({ lane }) => lane === event.lane);
    if ('prs' in event) return inLane.some(({ pr }) => event.prs.includes(pr));
    return inLane.length > 0 && LANE_WIDE.includes(event.type);
  }

  function onEvent(event: LaneEvent): void {
    if (worthShowing(event)) context.show(event, () => [describeEvent(event, context.output.colours)]);
    if (!('row_id' in event) || !event.final || !waiting.delete(event.row_id)) return;
    if (!reachedBranch(event)) missed++;
    if (event.type === 'failed' && event.run_id && !context.json) {
      const log = safeLine(`Its log: merge-lane logs ${event.run_id} --failure`);
      context.output.print([...excerptLines(event), ...missingInputsLines(event), log].join('\n'));
    }
    if (waiting.size === 0) done.abort();
  }

  await follow(context, from, done.signal, onEvent, () =>
    checkStillHeld(
      context,
      accepted.filter(({ row_id }) => waiting.has(row_id)),
    ),
  );
  return missed;
}

export async function enqueue(
  context: ClientContext,
  prs: string[],
  options: EnqueueOptions,
): Promise<number> {
  const { lane, output } = context;
  const { priority, alone, urgent, retry } = options;
  const meta = options.meta === undefined ? undefined : (parseJsonArgument(options.meta, '--meta') as Json);
  const rows = prs.map((text) => ({ ...parsePrArgument(text), priority, alone, urgent, retry, meta }));

  // The place in the stream is taken before the rows exist, so that none of their events can be missed.
  const from = options.wait ? await context.call('lane.subscribe', { lane }) : null;
  const lanes = from && !context.json ? (await context.call('lane.status', { lane })).lanes : [];
  const answer = await context.call('lane.batch', { lane, rows });
  const intake = withoutRepeats(answer);
  context.show(answer, () => intakeLines(intake));

  let missed = intake.ignored.filter(({ code }) => code !== 'already_merged').length;
  if (from && intake.accepted.length > 0) {
    for (const line of holdUpLines(lanes, intake.accepted)) output.print(line);
    missed += await waitForRows(context, from, intake.accepted);
    const summary = missed === 0 ? 'Landed.' : `${counted(missed, 'PR')} did not land.`;
    if (!context.json) output.print(output.colours[missed === 0 ? 'green' : 'red'](summary));
  }
  if (intake.ignored.some(({ code }) => code === 'unreachable')) return EXIT.unfinished;
  return missed === 0 ? EXIT.done : EXIT.refused;
}
