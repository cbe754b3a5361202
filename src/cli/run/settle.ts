import { once } from 'node:events';
import type { LaneEvent } from '../../domain/events.ts';
import { prName } from '../../domain/ids.ts';
import type { Intake, RowRequest } from '../../domain/requests.ts';
import type { LaneStatus } from '../../domain/views.ts';
import type { Engine, LaneControl } from '../../ports/engine.ts';
import type { Logger } from '../../ports/logger.ts';
import { withoutRepeats } from '../intake.ts';
import { fatesOf, type RunReport } from './report.ts';

/** How a run shows itself while it works. */
export interface RunView {
  readonly logger: Logger;
  onEvent(event: LaneEvent): void;
  onWave?(index: number): void;
  /** Shows progress until the returned function is called. */
  follow(lane: LaneControl): () => void;
}

/** Starts the engine, queues each wave of rows once the last has settled, and stops it: at the end, or on `stop`. */
export async function settleRows(
  engine: Engine,
  waves: readonly (readonly RowRequest[])[],
  view: RunView,
  stop: AbortSignal,
): Promise<RunReport> {
  const lane = engine.lane();
  const events: LaneEvent[] = [];
  const intake: Intake = { accepted: [], ignored: [] };
  let status: LaneStatus;
  let interrupted: boolean;
  const unsubscribe = engine.events.subscribe((event) => {
    events.push(event);
    view.onEvent(event);
  });
  const work = async (): Promise<void> => {
    for (const [index, rows] of waves.entries()) {
      if (stop.aborted) return;
      view.onWave?.(index);
      const requests = rows.map((row) => ({ ...row, retry: true }));
      const taken = withoutRepeats(await lane.enqueue(requests, 'pushed'));
      intake.accepted.push(...taken.accepted);
      intake.ignored.push(...taken.ignored);
      for (const { pr, code, reason } of taken.ignored) {
        if (code !== 'already_merged') view.logger.error({ pr, code, reason }, `${prName(pr)} was not taken`);
      }
      await lane.settled();
    }
  };
  const unfollow = view.follow(lane);
  try {
    await engine.start();
    await Promise.race([work(), once(stop, 'abort')]);
    interrupted = stop.aborted;
    status = lane.status();
  } finally {
    unfollow();
    await engine.stop();
    unsubscribe();
  }
  const { alerts, notices } = status;
  return { fates: fatesOf(intake, status.rows, events), events, alerts, notices, interrupted };
}
