import { parsePrArgument } from '../../config/repo-url.ts';
import { systemClock } from '../../daemon/system-clock.ts';
import { EXIT } from '../exit-codes.ts';
import { renderRow, renderStatus } from '../text/render-status.ts';
import type { ClientContext } from './context.ts';

export async function status(
  context: ClientContext,
  [text]: string[],
  options: { check?: boolean },
): Promise<number> {
  const { output } = context;
  let { lane } = context;
  if (text !== undefined) {
    const row = await context.call('lane.row', { lane, pr: parsePrArgument(text).pr });
    context.show(row, () => renderRow(row, systemClock.nowMs(), output.colours));
    if (!options.check) return EXIT.done;
    lane = row.lane;
  }
  const all = await context.call('lane.status', { lane });
  if (text === undefined) context.show(all, () => renderStatus(all, systemClock.nowMs(), output.colours));
  return options.check && all.lanes.some(({ alerts }) => alerts.length > 0) ? EXIT.unfinished : EXIT.done;
}
