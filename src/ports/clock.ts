export interface Clock {
  nowMs(): number;
  /** Calls back once, after the delay. Returns a function that calls it off. */
  after(delayMs: number, callback: () => void): () => void;
  /** Resolves after the delay, or as soon as the signal aborts. It never rejects. */
  sleep(delayMs: number, signal?: AbortSignal): Promise<void>;
}

/** For code that holds the landing lock, and so must not sleep. */
export type Now = Pick<Clock, 'nowMs'>;
