import { backoffMs } from '../../domain/backoff.ts';
import { LaneFault, messageOf } from '../../domain/errors.ts';
import { type LaneConfig, longestRetryMs } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';
import type { Notes } from '../../ports/notes.ts';
import { type ForgeWrite, isLabelKey } from './forge-writes.ts';
import { type Unsent, UnsentWrites } from './unsent-writes.ts';

// A status code cannot tell an outage from a refusal for good: a 403 may be maintenance, or a locked PR. So every
// refused write is kept and tried again, apart from the others, until a newer one replaces it or a day has passed.

const FIRST_WAIT_MS = 250;
/** The wait also grows with a write's age, so that one refused for good costs about a hundred calls in all. */
const WAIT_SHARE_OF_AGE = 1 / 20;
const KEPT_MS = 24 * 3_600_000;
/** Time alone does not end a write, since no process may have been running. */
const FEWEST_TRIES = 10;
const MOST_KEPT = 10_000;
/** After this many failed retries in a row the rest wait too, so that a backlog does not hammer a sick forge. */
const FAILURES_PER_ROUND = 5;

export interface SenderDeps {
  readonly config: Pick<LaneConfig, 'label' | 'pollIntervalMs'>;
  readonly notes: Notes;
  readonly clock: Now;
  readonly logger: Logger;
  readonly stopping: AbortSignal;
  /** Makes a write again from its event. Nothing, if it is no longer wanted. */
  readonly rebuild: (key: string, seq: number) => ForgeWrite | undefined;
  readonly onSent: () => void;
}

/** Null if the write is to be given up. */
function nextTryMs({ tries, sinceMs }: Unsent, nowMs: number, longestMs: number): number | null {
  const ageMs = nowMs - sinceMs;
  if (ageMs >= KEPT_MS && tries >= FEWEST_TRIES) return null;
  const waitMs = backoffMs(tries, FIRST_WAIT_MS, longestMs);
  return nowMs + Math.max(waitMs, Math.min(ageMs, KEPT_MS) * WAIT_SHARE_OF_AGE);
}

/** Sends writes to the forge, one call at a time, and keeps those that fail for another try. */
export class WriteSender {
  readonly #deps: SenderDeps;
  readonly #unsent: UnsentWrites;
  #rateLimitedUntilMs = 0;
  #nextRoundMs = 0;

  constructor(deps: SenderDeps) {
    this.#deps = deps;
    this.#unsent = new UnsentWrites(deps.notes, deps.clock.nowMs());
  }

  /** `run` ignores labels, so it leaves their removal to the daemon. */
  get unsent(): [key: string, write: Unsent][] {
    return [...this.#unsent.all].filter(([key]) => this.#deps.config.label !== null || !isLabelKey(key));
  }

  get rateLimitedUntilMs(): number {
    return this.#rateLimitedUntilMs;
  }

  holds(key: string): boolean {
    return this.#unsent.all.has(key);
  }

  /** When a write is next due, among those with fewer than `maxTries` tries. */
  retryAtMs(maxTries = Infinity): number {
    const dueMs = this.unsent.reduce(
      (first, [, write]) => (write.tries < maxTries ? Math.min(first, write.dueMs) : first),
      Infinity,
    );
    return Math.max(dueMs, this.#nextRoundMs, this.#rateLimitedUntilMs);
  }

  /** The first try. False if the write was kept for later. */
  async send(write: ForgeWrite, seq: number): Promise<boolean> {
    const { clock } = this.#deps;
    for (const key of [write.key, ...(write.replaces ?? [])]) this.#unsent.delete(key);
    const nowMs = clock.nowMs();
    const reason = 'the forge asked for a pause';
    const fresh = { seq, what: write.what, reason, tries: 0, sinceMs: nowMs, dueMs: nowMs };
    this.#unsent.set(write.key, fresh);
    if (nowMs >= this.#rateLimitedUntilMs && (await this.#try(write.key, fresh, write.send))) return true;
    const [oldest] = this.#unsent.all;
    if (oldest && this.#unsent.all.size > MOST_KEPT) {
      this.#giveUp(...oldest, `more than ${MOST_KEPT} writes wait`);
    }
    return false;
  }

  /** Tries the writes that are due, until `mustYield`. */
  async retry(mustYield: () => boolean): Promise<void> {
    const { config, clock, stopping, rebuild } = this.#deps;
    if (clock.nowMs() < this.#nextRoundMs) return;
    const due = this.unsent
      .filter(([, write]) => write.dueMs <= clock.nowMs())
      .sort(([, a], [, b]) => Number(a.dueMs > b.dueMs) - Number(a.dueMs < b.dueMs));
    let failures = 0;
    for (const [key, write] of due) {
      if (stopping.aborted || mustYield() || clock.nowMs() < this.#rateLimitedUntilMs) return;
      // What the last process left gets its one try, whatever became of the writes before it.
      if (failures >= FAILURES_PER_ROUND && write.dueMs !== -Infinity) {
        this.#nextRoundMs = clock.nowMs() + longestRetryMs(config);
        return;
      }
      const sent = await this.#try(key, write, async () => rebuild(key, write.seq)?.send());
      failures = sent ? 0 : failures + 1;
      this.save();
    }
  }

  save(): void {
    this.#unsent.save();
  }

  async #try(key: string, write: Unsent, send: () => Promise<void>): Promise<boolean> {
    const { config, clock, logger, stopping, onSent } = this.#deps;
    try {
      await send();
    } catch (error) {
      if (stopping.aborted) return false;
      const nowMs = clock.nowMs();
      const failed = { ...write, reason: messageOf(error), tries: write.tries + 1 };
      if (error instanceof LaneFault && error.retryAfterMs > 0)
        this.#rateLimitedUntilMs = nowMs + error.retryAfterMs;
      const dueMs = nextTryMs(failed, nowMs, longestRetryMs(config));
      if (dueMs === null) this.#giveUp(key, failed, 'it was refused for a day');
      else this.#unsent.set(key, { ...failed, dueMs });
      if (failed.tries === 1) {
        const message = `the forge did not take ${write.what}, which will be tried again`;
        logger.warn({ seq: write.seq, reason: failed.reason }, message);
      }
      return false;
    }
    if (write.tries > 0) logger.info({ seq: write.seq }, `${write.what} no longer waits for the forge`);
    this.#unsent.delete(key);
    onSent();
    return true;
  }

  #giveUp(key: string, { seq, what, reason }: Unsent, why: string): void {
    const remedy = 'If it still matters, do it by hand.';
    this.#unsent.delete(key);
    this.#deps.logger.warn({ seq, reason, remedy }, `gave up ${what}, because ${why}`);
  }
}
