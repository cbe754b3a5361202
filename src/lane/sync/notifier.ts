import { backoffMs } from '../../domain/backoff.ts';
import { LaneFault, messageOf } from '../../domain/errors.ts';
import type { LaneEvent } from '../../domain/events.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { type Delivery, EventFollower } from './follower.ts';
import type { ForgeWrite } from './forge-writes.ts';
import { createRetrier } from './retry.ts';

const TRIES = 3;

interface Deps {
  readonly config: Pick<LaneConfig, 'name' | 'pollIntervalMs'>;
  readonly store: Pick<LaneStore, 'events' | 'notes'>;
  readonly writesFor: (event: LaneEvent) => ForgeWrite[];
  /** Throws if the forge cannot even be read. */
  readonly checkForge: () => Promise<unknown>;
  readonly backoff: LaneBackoff;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly stopping: AbortSignal;
  readonly changed: () => void;
}

/** Sends the forge the comments, labels, statuses and issues that follow from each event. It never changes a row. */
export class ForgeNotifier {
  readonly #deps: Deps;
  readonly #follower: EventFollower;

  constructor(deps: Deps) {
    const { config, store, clock, logger, stopping, changed } = deps;
    this.#deps = deps;
    this.#follower = new EventFollower({
      events: store.events,
      notes: store.notes,
      lane: config.name,
      // Released databases hold the cursor under this key.
      cursorKey: 'courier',
      firstAfter: store.events.lastSeq(),
      deliver: (event) => this.#deliver(event),
      retrier: createRetrier('notify the forge', clock, logger, config.pollIntervalMs),
      stopping,
      onIdle: changed,
    });
  }

  get work(): Promise<void> | null {
    return this.#follower.work;
  }

  wake(): void {
    const { blocked } = this.#deps.backoff;
    const unreachable = blocked?.step === 'fetch' && blocked.cause !== 'rules';
    if (!unreachable) this.#follower.wake();
  }

  async #deliver(event: LaneEvent): Promise<Delivery> {
    const { writesFor, backoff, logger, stopping } = this.#deps;
    try {
      const writes = writesFor(event);
      for (const write of writes) await this.#send(write, event);
      if (stopping.aborted) return 'deferred';
      return writes.length > 0 ? 'delivered' : 'ignored';
    } catch (error) {
      if (!(error instanceof LaneFault)) logger.error({ err: error }, 'unexpected error');
      if (!(error instanceof LaneFault) || error.kind === 'rules') throw error;
      // The poller finds out when the forge is back, and the event is sent then.
      backoff.block(error);
      return 'deferred';
    }
  }

  /** A write that a working forge keeps refusing is dropped, so that it cannot hold up those behind it. */
  async #send(write: ForgeWrite, { seq, type }: LaneEvent): Promise<void> {
    const { checkForge, backoff, clock, logger, stopping } = this.#deps;
    for (let tries = 1; !stopping.aborted; tries++) {
      try {
        return await write();
      } catch (error) {
        const temporary = error instanceof LaneFault && error.kind === 'remote';
        if (!temporary || tries >= TRIES) {
          await checkForge();
          return logger.warn({ seq, reason: messageOf(error) }, `the forge was not told of \`${type}\``);
        }
        const limitedMs = Math.max(error.retryAfterMs, backoff.rateLimitedUntilMs - clock.nowMs());
        await clock.sleep(Math.max(limitedMs, backoffMs(tries, 250, 5000)), stopping);
      }
    }
  }
}
