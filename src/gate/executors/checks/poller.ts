import { LaneFault, messageOf } from '../../../domain/errors.ts';
import type { CommitSha } from '../../../domain/ids.ts';
import type { Check } from '../../../domain/pulls.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Checks } from '../../../ports/forge.ts';
import { unlessAborted } from './unless-aborted.ts';

const FIRST_GAP_MS = 500;
const BACK_OFF = 1.5;
/** After this long without an answer, an alert is worth more than the run. */
const LONGEST_OUTAGE_MS = 5 * 60_000;
const FEWEST_TRIES = 3;

export interface Poller {
  /**
   * Waits its turn, though not past `dueMs`, and reads. Null once aborted. It rides out a passing fault, and
   * throws one that lasts.
   */
  next(dueMs: number): Promise<Check[] | null>;
  /** Ends the wait for the next turn. A wait after a fault is kept, since the forge may have asked for it. */
  wake(): void;
}

export function createPoller(parts: {
  checks: Checks;
  commit: CommitSha;
  clock: Clock;
  pollIntervalMs: number;
  /** When the run's time is up, after which the forge cannot ask for more. */
  deadlineMs: number;
  signal: AbortSignal;
  onTrouble: (message: string) => Promise<void>;
}): Poller {
  const { checks, commit, clock, pollIntervalMs, signal } = parts;
  let gapMs = FIRST_GAP_MS;
  let woken = new AbortController();
  const wake = (): void => woken.abort();

  async function waitForTurn(waitMs: number): Promise<void> {
    if (signal.aborted) return;
    signal.addEventListener('abort', wake);
    await clock.sleep(waitMs, woken.signal);
    signal.removeEventListener('abort', wake);
  }

  function nextGapMs(): number {
    const current = Math.min(gapMs, pollIntervalMs);
    gapMs = Math.ceil(current * BACK_OFF);
    return current;
  }

  return {
    wake,
    async next(dueMs) {
      await waitForTurn(Math.min(nextGapMs(), Math.max(0, dueMs - clock.nowMs())));
      let outageBeganMs: number | null = null;
      for (let tries = 1; ; tries += 1) {
        if (signal.aborted) return null;
        // A wake from here on may be for a change that this reading misses, so it counts for the next.
        if (woken.signal.aborted) woken = new AbortController();
        try {
          return await unlessAborted(checks.read(commit), signal);
        } catch (error) {
          const nowMs = clock.nowMs();
          const fault = error instanceof LaneFault ? error : null;
          const askedMs = fault?.retryAfterMs ?? 0;
          // The time that the forge asks for is no outage.
          outageBeganMs = (outageBeganMs ?? nowMs) + askedMs;
          const lasting =
            (fault !== null && fault.kind !== 'remote') ||
            nowMs + askedMs - outageBeganMs >= LONGEST_OUTAGE_MS ||
            nowMs >= parts.deadlineMs;
          if (lasting && tries >= FEWEST_TRIES) {
            throw (
              fault ??
              new LaneFault(
                'remote',
                `the checks cannot be read: ${messageOf(error)}`,
                'See that the forge is up.',
              )
            );
          }
          await parts.onTrouble(messageOf(error));
          await clock.sleep(Math.max(askedMs, nextGapMs()), signal);
        }
      }
    },
  };
}
