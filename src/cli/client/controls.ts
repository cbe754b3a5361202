import { parsePrArgument } from '../../config/repo-url.ts';
import { prName } from '../../domain/ids.ts';
import { EXIT } from '../exit-codes.ts';
import { safeLine } from '../text/safe-text.ts';
import type { ClientContext } from './context.ts';

export async function dequeue(context: ClientContext, [text = '']: string[]): Promise<number> {
  const row = await context.call('lane.dequeue', { lane: context.lane, pr: parsePrArgument(text).pr });
  context.show(row, () => [safeLine(`Dequeued ${prName(row.pr)}.`)]);
  return EXIT.done;
}

export async function cancel(context: ClientContext, [batchId = '']: string[]): Promise<number> {
  const result = await context.call('lane.cancel', { batch_id: batchId });
  context.show(result, () => [safeLine(`Cancelled ${result.batch_id}. Its PRs stay queued.`)]);
  return EXIT.done;
}

export async function pause(
  context: ClientContext,
  words: string[],
  { all }: { all?: boolean },
): Promise<number> {
  const result = await context.call('lane.pause', {
    lane: context.lane,
    all,
    reason: words.join(' ') || undefined,
  });
  const [subject, command] = all && result.lanes.length > 1 ? ['Each', 'resume --all'] : ['It', 'resume'];
  const meaning = `${subject} still accepts PRs, and lands only urgent ones until \`merge-lane ${command}\`.`;
  context.show(result, () => [safeLine(`Paused ${result.lane}. ${meaning}`)]);
  return EXIT.done;
}

export async function resume(
  context: ClientContext,
  _: string[],
  { all }: { all?: boolean },
): Promise<number> {
  const result = await context.call('lane.resume', { lane: context.lane, all });
  context.show(result, () => [safeLine(`Resumed ${result.lane}.`)]);
  return EXIT.done;
}
