import PQueue from 'p-queue';
import type { Clock } from '../../ports/clock.ts';

declare const held: unique symbol;

/** Proof that the caller holds the landing lock. Only `LandingLock.hold` makes one. */
export interface LockHeld {
  readonly [held]: true;
  /** Lets go of the lock, sleeps, and takes it again. Whatever the caller read before must be read again. */
  releaseFor(delayMs: number, signal: AbortSignal): Promise<void>;
  /**
   * Waits for a write that is on its plan, and lets only `holdBesideWrite` in meanwhile. Such a reading treats the write
   * as one whose reply was lost.
   */
  shareWhile<T>(write: Promise<T>): Promise<T>;
}

/** Taken to write to the branch, and to read it too, so that an older reading never overwrites a newer one. */
export class LandingLock {
  readonly #clock: Pick<Clock, 'sleep'>;
  readonly #holders = new PQueue({ concurrency: 1 });
  /** Settles once the writer has the lock to itself again. */
  #write: Promise<unknown> | null = null;

  constructor(clock: Pick<Clock, 'sleep'>) {
    this.#clock = clock;
  }

  hold<T>(work: (lock: LockHeld) => Promise<T>): Promise<T> {
    return this.#hold(work, () => this.#acquireAfterWrite());
  }

  /** For a batch that reads its rows, so that a slow landing does not keep the other slots idle. */
  holdBesideWrite<T>(work: (lock: LockHeld) => Promise<T>): Promise<T> {
    return this.#hold(work, () => this.#acquire());
  }

  async #hold<T>(work: (lock: LockHeld) => Promise<T>, acquire: () => Promise<() => void>): Promise<T> {
    let release = await acquire();
    const releaseFor: LockHeld['releaseFor'] = async (delayMs, signal) => {
      release();
      await this.#clock.sleep(delayMs, signal);
      release = await acquire();
    };
    const shareWhile: LockHeld['shareWhile'] = (write) => {
      release();
      const over = write.finally(async () => {
        release = await this.#acquire();
        this.#write = null;
      });
      this.#write = over.catch(() => {});
      return over;
    };
    try {
      return await work({ releaseFor, shareWhile } as LockHeld);
    } finally {
      release();
    }
  }

  async #acquireAfterWrite(): Promise<() => void> {
    for (;;) {
      const release = await this.#acquire();
      if (this.#write === null) return release;
      release();
      await this.#write;
    }
  }

  #acquire(): Promise<() => void> {
    return new Promise((acquired) => void this.#holders.add(() => new Promise<void>(acquired)));
  }
}
