import { createRetrier } from '../lane/sync/retry.ts';
import type { Clock } from '../ports/clock.ts';
import type { LaneControl } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import type { ControlPlane, Pulled } from '../rpc/control-plane.ts';

export interface RowPullerOptions {
  readonly lane: LaneControl;
  readonly plane: Pick<ControlPlane, 'pull'>;
  readonly signal: AbortSignal;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Gives a function that asks for a pull. Requests that come during a pull lead to one more after it. */
export function createRowPuller({ lane, plane, signal, clock, logger }: RowPullerOptions): () => void {
  const retrier = createRetrier(`take rows for ${lane.name} from the control plane`, clock, logger);
  let wanted = false;
  let pulling = false;
  let held: Pulled | null = null;

  async function pullOnce(): Promise<void> {
    if (held === null) wanted = false;
    // A control plane may not offer a row twice, so rows are held until the lane has answered for them.
    held ??= await plane.pull(lane.name, signal);
    signal.throwIfAborted();
    for (const { pr, reason } of held.malformed.splice(0)) {
      logger.warn({ lane: lane.name, pr }, `A row from the control plane is malformed: ${reason}`);
      if (pr !== undefined) lane.ignoreMalformed(pr, `the row is malformed: ${reason}`);
    }
    const intake = held.rows.length > 0 ? await lane.enqueue(held.rows, 'pulled') : null;
    held = null;
    // Nothing else would bring these back once the repository answers again.
    const unpinned = intake?.ignored.find(({ code }) => code === 'unreachable');
    if (unpinned) throw new Error(unpinned.reason);
  }

  async function pullWhileWanted(): Promise<void> {
    pulling = true;
    while (wanted) await retrier.persist(pullOnce, signal);
    pulling = false;
  }

  return () => {
    wanted = true;
    retrier.hurry();
    // It rejects only by the stop, which `persist` throws.
    if (!pulling) pullWhileWanted().catch(() => {});
  };
}
