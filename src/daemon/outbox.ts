import type { LaneEvent } from '../domain/events.ts';
import { EventFollower } from '../lane/sync/follower.ts';
import { createRetrier } from '../lane/sync/retry.ts';
import type { Clock } from '../ports/clock.ts';
import type { Engine } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';

/** Time for a delivery that is under way at a stop. One that is cut short is repeated after the restart. */
const GRACE_MS = 1000;

export interface OutboxOptions {
  readonly engine: Pick<Engine, 'events' | 'notes'>;
  readonly cursorKey: string;
  readonly firstAfter: number;
  /** Completes "Cannot …". */
  readonly task: string;
  readonly deliver: (event: LaneEvent, signal: AbortSignal) => Promise<void>;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface Outbox {
  hurry(): void;
  /** After this, the state is not touched again. */
  stop(): Promise<void>;
}

/** Has a follower pass every lane's events to one receiver, as soon as each is stored. */
export function startOutbox({ engine, task, deliver, clock, logger, ...cursor }: OutboxOptions): Outbox {
  const retrier = createRetrier(task, clock, logger);
  const stopping = new AbortController();
  const cutting = new AbortController();
  const wake = (): void => follower.wake();
  const follower = new EventFollower({
    ...cursor,
    events: engine.events,
    notes: engine.notes,
    deliver: (event) => deliver(event, cutting.signal).then(() => 'delivered'),
    retrier,
    stopping: stopping.signal,
    onIdle: wake,
  });
  const unsubscribe = engine.events.subscribe(wake);
  wake();

  return {
    hurry: () => retrier.hurry(),
    async stop() {
      unsubscribe();
      stopping.abort();
      const callOff = clock.after(GRACE_MS, () => cutting.abort());
      await follower.work;
      callOff();
    },
  };
}
