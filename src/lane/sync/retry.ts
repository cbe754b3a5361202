import { backoffMs } from '../../domain/backoff.ts';
import { messageOf } from '../../domain/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';

const FIRST_DELAY_MS = 100;
const WARNING_INTERVAL_MS = 5 * 60_000;

export interface Retrier {
  /** Resolves with the first success. It rejects only when the signal aborts. */
  persist<Value>(attempt: () => Promise<Value>, signal: AbortSignal): Promise<Value>;
  /** Ends the present wait: there is reason to think that the other side is back. */
  hurry(): void;
}

/** For one piece of work at a time. `task` completes "Cannot …". */
export function createRetrier(task: string, clock: Clock, logger: Logger, longestDelayMs = 10_000): Retrier {
  let wait = new AbortController();

  async function persist<Value>(attempt: () => Promise<Value>, signal: AbortSignal): Promise<Value> {
    const hurry = (): void => wait.abort();
    let warnedAtMs = Number.NEGATIVE_INFINITY;
    for (let failures = 0; ; failures++) {
      signal.throwIfAborted();
      wait = new AbortController();
      signal.addEventListener('abort', hurry);
      try {
        const value = await attempt();
        if (failures > 0) logger.info({ failures }, `Able to ${task} again.`);
        return value;
      } catch (error) {
        signal.throwIfAborted();
        if (clock.nowMs() - warnedAtMs >= WARNING_INTERVAL_MS) {
          warnedAtMs = clock.nowMs();
          logger.warn({}, `Cannot ${task}, and will keep trying: ${messageOf(error)}`);
        }
        await clock.sleep(backoffMs(failures, FIRST_DELAY_MS, longestDelayMs), wait.signal);
      } finally {
        signal.removeEventListener('abort', hurry);
      }
    }
  }

  return { persist, hurry: () => wait.abort() };
}
