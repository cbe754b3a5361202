import { messageOf } from '../domain/errors.ts';
import type { GateName } from '../domain/inputs.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import type { Batches } from './batch/batches.ts';
import type { LaneBackoff } from './journal/backoff.ts';
import type { Plans } from './landing/plans.ts';
import type { StallMonitor } from './schedule/stalls.ts';
import type { ForgeNotifier } from './sync/notifier.ts';
import type { Poller } from './sync/poller.ts';

/** A lane that is never idle tidies this often. */
const TIDY_GAP_MS = 10 * 60_000;

interface Deps {
  readonly batches: Batches;
  readonly plans: Pick<Plans, 'activeId'>;
  readonly backoff: LaneBackoff;
  readonly stalls: Pick<StallMonitor, 'isHopeless'>;
  readonly poller: Poller;
  readonly notifier: ForgeNotifier | null;
  readonly stop: AbortController;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly changed: () => void;
  readonly isDraining: () => boolean;
  /** It has yet to read the branch. */
  readonly isStarting: () => boolean;
  readonly isAtRest: (nowMs: number) => boolean;
  readonly tidy: () => Promise<void>;
}

/** Keeps track of a lane's background work, so that callers can wait for the lane to rest or to stop. */
export class Lifecycle {
  readonly #deps: Deps;
  readonly #work = new Set<Promise<void>>();
  readonly #awaitingRest: (() => void)[] = [];
  #needsTidying = false;
  #isTidying = false;
  #tidyAtMs = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** A stop waits for this work, and its failure blocks the lane. */
  track(work: Promise<void>): void {
    const tracked = work
      .catch((error: unknown) => this.#deps.backoff.block(error))
      .finally(() => this.#work.delete(tracked));
    this.#work.add(tracked);
  }

  /** For housekeeping, whose failure costs only time or space and so is just logged. */
  trackChore(work: Promise<void>, warning: string): void {
    this.track(work.catch((error: unknown) => this.#deps.logger.warn({ reason: messageOf(error) }, warning)));
  }

  afterDecisions({ needsSlot, beganAtMs }: { needsSlot: boolean; beganAtMs: number }): void {
    const { batches, backoff, stalls, poller, notifier, stop, isAtRest, isDraining, isStarting } = this.#deps;
    poller.arm(beganAtMs);
    notifier?.wake();
    if (stop.signal.aborted) return;
    const isBlocked = backoff.blocked !== null && beganAtMs < backoff.retryAtMs;
    if (batches.all.length > 0) {
      // A drain waits for every batch, even in a lane that gets nowhere.
      if (!isDraining() && (stalls.isHopeless || (isBlocked && isStarting()))) this.#announceRest();
      this.#needsTidying = true;
      // The mirror has least to do while a gate runs.
      if (beganAtMs >= this.#tidyAtMs && batches.all.some((batch) => batch.context.run)) this.#tidy();
      return;
    }
    if (stalls.isHopeless) this.#announceRest();
    if (notifier?.work) return;
    if (isBlocked) return this.#announceRest();
    if (needsSlot || poller.busy) return;
    // `run` exits once the lane is at rest, so that is announced only after the tidying.
    this.#tidy();
    if (!this.#isTidying && this.#awaitingRest.length > 0 && isAtRest(beganAtMs)) this.#announceRest();
  }

  settled(): Promise<void> {
    this.#deps.changed();
    if (this.#deps.stop.signal.aborted) return Promise.resolve();
    return new Promise((resolve) => this.#awaitingRest.push(resolve));
  }

  /** Starts nothing more, and tells the gates to end. A landing that has begun to write goes on. */
  halt(whyCancelled: (gate: GateName) => string | null = () => null): void {
    const { batches, poller, stop, logger, changed } = this.#deps;
    stop.abort();
    for (const batch of batches.all) {
      const reason = batch.isTesting ? whyCancelled(batch.gate) : null;
      try {
        batches.stop(batch, reason === null ? { type: 'shutdown' } : { type: 'cancel', reason });
      } catch (error) {
        logger.warn({ reason: messageOf(error) }, 'a `requeue` event was lost');
      }
    }
    poller.disarm();
    changed();
  }

  /** Resolves when no batch is gating or writing to the branch. Any work that is left only reads, and may be cut. */
  async quiet(): Promise<void> {
    const { batches, plans, clock } = this.#deps;
    const mustFinish = (): boolean =>
      plans.activeId !== null ||
      batches.all.some((batch) => batch.context.run !== null || batch.state === 'verify');
    while (mustFinish()) await Promise.race([...this.#work, clock.sleep(50)]);
  }

  async ended(): Promise<void> {
    await Promise.all([this.#deps.poller.work, this.#deps.notifier?.work]);
    // Work that is ending may start a chore.
    while (this.#work.size > 0) await Promise.all(this.#work);
    this.#announceRest();
  }

  #tidy(): void {
    const { tidy, clock, changed } = this.#deps;
    if (!this.#needsTidying || this.#isTidying) return;
    [this.#needsTidying, this.#isTidying] = [false, true];
    const work = tidy().finally(() => {
      this.#isTidying = false;
      this.#tidyAtMs = clock.nowMs() + TIDY_GAP_MS;
      changed();
    });
    this.trackChore(work, 'the mirror was not tidied');
  }

  #announceRest(): void {
    for (const resolve of this.#awaitingRest.splice(0)) resolve();
  }
}
