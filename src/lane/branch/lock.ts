import PQueue from 'p-queue';
import type { Clock } from '../../ports/clock.ts';

declare const held: unique symbol;

/** Proof that the caller holds the landing lock. Only `LandingLock.hold` makes one. */
export interface LockHeld {
  readonly [held]: true;
  /** Lets go of the lock, sleeps, and takes it again. Whatever the caller read before must be read again. */
  releaseFor(delayMs: number, signal: AbortSignal): Promise<void>;
  /** The same for a write that is on its plan. A reading meanwhile treats it as one whose reply was lost. */
  releaseWhile<T>(write: Promise<T>): Promise<T>;
}

/** Taken to write to the branch, and to read it too, so that an older reading never overwrites a newer one. */
export class LandingLock {
  readonly #clock: Pick<Clock, 'sleep'>;
  readonly #holders = new PQueue({ concurrency: 1 });

  constructor(clock: Pick<Clock, 'sleep'>) {
    this.#clock = clock;
  }

  async hold<T>(work: (lock: LockHeld) => Promise<T>): Promise<T> {
    let release = await this.#acquire();
    const releaseWhile: LockHeld['releaseWhile'] = async (waited) => {
      release();
      try {
        return await waited;
      } finally {
        release = await this.#acquire();
      }
    };
    const releaseFor: LockHeld['releaseFor'] = (delayMs, signal) =>
      releaseWhile(this.#clock.sleep(delayMs, signal));
    try {
      return await work({ releaseFor, releaseWhile } as LockHeld);
    } finally {
      release();
    }
  }

  #acquire(): Promise<() => void> {
    return new Promise((acquired) => void this.#holders.add(() => new Promise<void>(acquired)));
  }
}
