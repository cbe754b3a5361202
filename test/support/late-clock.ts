import { systemClock } from '../../src/daemon/system-clock.ts';
import { until } from './basics.ts';

/**
 * For tests of a short time limit. A timer of just that length starts only once `isStuck`, so that work which
 * is merely slow on a busy machine never meets the limit.
 */
export function lateClock(limitMs: number, isStuck: () => boolean) {
  function after(delayMs: number, callback: () => void) {
    if (delayMs !== limitMs) return systemClock.after(delayMs, callback);
    let calledOff = false;
    void until(() => calledOff || isStuck()).then(() =>
      systemClock.after(delayMs, () => calledOff || callback()),
    );
    return () => void (calledOff = true);
  }
  return { ...systemClock, after };
}
