import { Duration } from '../../config/values.ts';
import { UsageError } from '../../domain/errors.ts';
import { counted } from '../../domain/sentences.ts';
import { EXIT } from '../exit-codes.ts';
import { safeLine } from '../text/safe-text.ts';
import type { ClientContext } from './context.ts';

export async function reload(context: ClientContext): Promise<number> {
  const result = await context.call('lane.reload', {});
  const { added, removed, keys, needs_restart: needsRestart } = result;
  const isWholeLane = (key: string): boolean =>
    [...added, ...removed].some((lane) => key === `lanes.${lane}`);
  const list = (label: string, names: readonly string[], note = ''): string[] =>
    names.length === 0 ? [] : [safeLine(`${label}: ${names.join(', ')}${note}`)];
  context.show(result, () => [
    keys.length > 0 ? 'Reloaded.' : needsRestart.length > 0 ? 'Nothing was applied.' : 'Nothing has changed.',
    ...list('Added', added),
    ...list('Removed', removed, ' (rows are kept, in case the lane returns)'),
    ...list(
      'Changed',
      keys.filter((key) => !isWholeLane(key)),
    ),
    ...list('Needs a restart', needsRestart),
  ]);
  return EXIT.done;
}

function millisecondsIn(timeout: string): number {
  const { data } = Duration.safeParse(timeout);
  if (data !== undefined) return data;
  throw new UsageError(
    `--timeout: ${JSON.stringify(timeout)} is not a duration.`,
    'Write a number and a unit, such as 90s or 1h30m.',
  );
}

export async function drain(
  context: ClientContext,
  _: string[],
  { timeout }: { timeout?: string },
): Promise<number> {
  const timeoutMs = timeout === undefined ? undefined : millisecondsIn(timeout);
  const { in_flight: inFlight } = await context.call('lane.status');
  const batches = (count: number): string => counted(count, 'batch', 'batches');
  if (!context.json && inFlight > 0)
    context.output.print(
      `Draining: waiting for ${batches(inFlight)}. If you interrupt this, the daemon still drains.`,
    );
  const result = await context.call('lane.drain', { timeout_ms: timeoutMs, wait: true });
  await context.untilClosed();
  context.show(result, () => [
    result.in_flight === 0
      ? 'Drained. The daemon has stopped.'
      : `The daemon has stopped with ${batches(result.in_flight)} unfinished. The next start resumes or repeats that work.`,
  ]);
  return EXIT.done;
}
