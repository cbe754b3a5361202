import { LaneFault, messageOf } from '../../domain/errors.ts';
import type { LaneEvent } from '../../domain/events.ts';
import { type LaneConfig, longestRetryMs } from '../../domain/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { type Delivery, EventFollower } from './follower.ts';
import type { ForgeWrite } from './forge-writes.ts';
import type { ProgressNotices } from './progress.ts';
import { ProgressPacer } from './progress-pacer.ts';
import { createRetrier } from './retry.ts';
import { WriteSender } from './write-sender.ts';

/** `work` covers a write's first tries, so that `run` rides out a blip. Later ones are on a timer. */
const AWAITED_TRIES = 3;
const LONGEST_AWAITED_GAP_MS = 1000;
/** `work` ends once the forge has taken no write for this long, even if a call still hangs. */
const PATIENCE_MS = 10_000;
const NAMED_AT_STOP = 10;
const EVENTS_READ_AT_STOP = 1000;

export interface NotifierDeps {
  readonly config: Pick<LaneConfig, 'name' | 'label' | 'pollIntervalMs'>;
  readonly store: Pick<LaneStore, 'events' | 'notes'>;
  readonly writesFor: (event: LaneEvent) => ForgeWrite[];
  readonly progress: Pick<ProgressNotices, 'outdated' | 'writeFor'>;
  /** Throws if the forge cannot even be read. */
  readonly checkForge: () => Promise<unknown>;
  readonly backoff: Pick<LaneBackoff, 'blocked' | 'block' | 'rateLimitedUntilMs'>;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly stopping: AbortSignal;
  readonly changed: () => void;
}

/**
 * Sends the forge the comments, labels, statuses and issues that follow from each event, and between events keeps up
 * to date what each PR shows. It never changes a row.
 * Retries run only once every event has been read, so a write is never tried after the one that replaces it.
 */
export class ForgeNotifier {
  readonly #deps: NotifierDeps;
  readonly #sender: WriteSender;
  readonly #follower: EventFollower;
  readonly #pacer: ProgressPacer;
  #work: Promise<void> | null = null;
  #overdue = false;
  #checkedForge = false;
  #triedSeq = 0;
  #retryAtMs: number;
  #cancelPatience = (): void => {};
  #timer: { readonly atMs: number; readonly cancel: () => void } | null = null;

  constructor(deps: NotifierDeps) {
    const { config, store, writesFor, progress, clock, logger, stopping } = deps;
    this.#deps = deps;
    this.#pacer = new ProgressPacer(progress);
    this.#sender = new WriteSender({
      ...deps,
      notes: store.notes,
      rebuild: (key, seq) =>
        progress.writeFor(key)[0] ??
        store.events
          .read({ after: seq - 1, limit: 1 })
          .flatMap((event) => writesFor(event))
          .find((write) => write.key === key),
      onSent: () => this.#renewPatience(),
    });
    this.#retryAtMs = this.#sender.retryAtMs();
    this.#follower = new EventFollower({
      events: store.events,
      notes: store.notes,
      lane: config.name,
      // Released databases hold the cursor under this key.
      cursorKey: 'courier',
      firstAfter: store.events.lastSeq(),
      deliver: (event) => this.#deliver(event),
      retrier: createRetrier('notify the forge', clock, logger, longestRetryMs(config)),
      stopping,
      onIdle: () => {},
    });
    stopping.addEventListener('abort', () => {
      this.#timer?.cancel();
      this.#cancelPatience();
      this.#reportUnsent();
    });
  }

  /** Null while there is nothing worth waiting for. After a stop, it covers every use of the store. */
  get work(): Promise<void> | null {
    return this.#overdue && !this.#deps.stopping.aborted ? null : this.#work;
  }

  wake(): void {
    const { clock, stopping, changed } = this.#deps;
    if (this.#work || stopping.aborted || this.#isUnreachable()) return;
    const dueAtMs = this.#follower.isBehind ? 0 : Math.min(this.#retryAtMs, this.#progressDueAtMs());
    const atMs = Math.max(dueAtMs, this.#rateLimitedUntilMs());
    if (atMs > clock.nowMs()) return this.#wakeAt(atMs);
    this.#renewPatience();
    this.#work = this.#sendAll().finally(() => {
      this.#work = null;
      this.#cancelPatience();
      changed();
    });
  }

  async #sendAll(): Promise<void> {
    const { config, clock, logger, stopping } = this.#deps;
    this.#checkedForge = false;
    try {
      do {
        this.#follower.wake();
        await this.#follower.work;
        await this.#sender.retry(() => this.#follower.isBehind || this.#mustWait());
        await this.#updateProgress();
        this.#sender.save();
      } while (await this.#awaitEarlyRetry());
      this.#retryAtMs = this.#sender.retryAtMs();
    } catch (error) {
      this.#retryAtMs = clock.nowMs() + longestRetryMs(config);
      if (stopping.aborted) return;
      logger.warn({ reason: messageOf(error) }, 'the writes that wait for the forge were not stored');
    }
  }

  #progressDueAtMs(): number {
    const { config, clock, logger } = this.#deps;
    try {
      return this.#pacer.review(clock.nowMs(), (key) => this.#sender.holds(key));
    } catch (error) {
      logger.warn({ reason: messageOf(error) }, 'what the PRs should show could not be worked out');
      return clock.nowMs() + longestRetryMs(config);
    }
  }

  async #updateProgress(): Promise<void> {
    const { clock, store } = this.#deps;
    const mustYield = (): boolean => this.#follower.isBehind || this.#mustWait();
    if (mustYield()) return;
    for (const write of this.#pacer.due(clock.nowMs())) {
      if (this.#sender.holds(write.key)) continue;
      if (!(await this.#sender.send(write, store.events.lastSeq()))) return this.#blockIfUnreachable();
      if (mustYield()) return;
    }
  }

  async #awaitEarlyRetry(): Promise<boolean> {
    const { clock, stopping } = this.#deps;
    const waitMs = this.#sender.retryAtMs(AWAITED_TRIES) - clock.nowMs();
    if (waitMs > LONGEST_AWAITED_GAP_MS || this.#mustWait()) return false;
    await clock.sleep(Math.max(0, waitMs), stopping);
    return true;
  }

  async #deliver(event: LaneEvent): Promise<Delivery> {
    const { writesFor, stopping } = this.#deps;
    // The event comes again if what became of its writes could not be stored.
    if (event.seq !== this.#triedSeq) {
      const writes = writesFor(event);
      if (writes.length === 0) return 'ignored';
      if (this.#mustWait()) return 'deferred';
      let allSent = true;
      for (const write of writes) {
        if (stopping.aborted) return 'deferred';
        allSent = (await this.#sender.send(write, event.seq)) && allSent;
      }
      this.#triedSeq = event.seq;
      if (!allSent) await this.#blockIfUnreachable();
    }
    this.#sender.save();
    return 'delivered';
  }

  /** The poller finds out when the forge is back, and the writes are sent then. */
  async #blockIfUnreachable(): Promise<void> {
    const { checkForge, backoff } = this.#deps;
    if (this.#checkedForge || this.#mustWait()) return;
    this.#checkedForge = true;
    await checkForge().catch((error: unknown) => {
      if (error instanceof LaneFault && error.kind !== 'rules') backoff.block(error);
    });
  }

  #isUnreachable(): boolean {
    const { blocked } = this.#deps.backoff;
    return blocked?.step === 'fetch' && blocked.cause !== 'rules';
  }

  #rateLimitedUntilMs(): number {
    return Math.max(this.#sender.rateLimitedUntilMs, this.#deps.backoff.rateLimitedUntilMs);
  }

  #mustWait(): boolean {
    const { clock, stopping } = this.#deps;
    return stopping.aborted || this.#isUnreachable() || clock.nowMs() < this.#rateLimitedUntilMs();
  }

  #wakeAt(atMs: number): void {
    const { clock } = this.#deps;
    if (atMs === (this.#timer?.atMs ?? Infinity)) return;
    this.#timer?.cancel();
    this.#timer = null;
    if (atMs === Infinity) return;
    const cancel = clock.after(atMs - clock.nowMs(), () => {
      this.#timer = null;
      this.wake();
    });
    this.#timer = { atMs, cancel };
  }

  #renewPatience(): void {
    const { clock, stopping, changed } = this.#deps;
    this.#overdue = false;
    this.#cancelPatience();
    if (stopping.aborted) return;
    this.#cancelPatience = clock.after(PATIENCE_MS, () => {
      this.#overdue = true;
      changed();
    });
  }

  #reportUnsent(): void {
    const { config, store, writesFor, logger } = this.#deps;
    const unsent = this.#sender.unsent.map(([, write]) => write);
    const names = new Set(unsent.map(({ what }) => what));
    try {
      const after = Math.max(this.#follower.cursor, this.#triedSeq);
      const unread = store.events.read({ after, limit: EVENTS_READ_AT_STOP, lane: config.name });
      for (const { what } of unread.flatMap((event) => writesFor(event))) names.add(what);
    } catch (error) {
      logger.warn({ reason: messageOf(error) }, 'the writes that wait for the forge could not all be listed');
    }
    if (names.size === 0) return;
    const more = names.size > NAMED_AT_STOP ? `, and ${names.size - NAMED_AT_STOP} more` : '';
    logger.warn(
      {
        reason: unsent.findLast(({ tries }) => tries > 0)?.reason,
        remedy: 'The next `run` or `serve` on this state directory tries again.',
      },
      `Not delivered to the forge: ${[...names].slice(0, NAMED_AT_STOP).join(', ')}${more}.`,
    );
  }
}
