/** A token bucket: `burst` uses at once, and then one for each `gapMs`. */
export class Allowance {
  readonly #burst: number;
  readonly #gapMs: number;
  #fullAtMs = -Infinity;

  constructor(burst: number, gapMs: number) {
    this.#burst = burst;
    this.#gapMs = gapMs;
  }

  /** When a use is next allowed that leaves `reserve` for others. */
  nextAtMs(reserve = 0): number {
    return this.#fullAtMs - (this.#burst - 1 - reserve) * this.#gapMs;
  }

  use(nowMs: number): void {
    this.#fullAtMs = Math.max(this.#fullAtMs, nowMs) + this.#gapMs;
  }
}
