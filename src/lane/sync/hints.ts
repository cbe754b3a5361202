import type { Hint } from '../../domain/pulls.ts';
import type { Clock } from '../../ports/clock.ts';
import { Allowance } from './allowance.ts';

/** One action of a person often sends several webhooks. */
const GATHER_MS = 100;
const SHORTEST_GAP_MS = 1000;
/** A forge's API may lag behind its webhooks, so the last of a series is followed by one more read. */
const FOLLOW_UP_MS = 5000;
const BURST = 20;
const STEADY_GAP_MS = 15_000;
const MOST_PRS = 50;

interface Deps {
  readonly clock: Clock;
  readonly stopping: AbortSignal;
  readonly read: (about: Hint['about']) => void;
}

/** Turns any number of webhooks into a bounded number of reads. Busy CI cannot use up those for PRs. */
export class Hints {
  readonly #throttles: Record<Hint['about'], Throttle>;
  readonly #prs = new Set<number>();

  constructor({ clock, stopping, read }: Deps) {
    this.#throttles = {
      pulls: new Throttle(clock, stopping, () => read('pulls')),
      checks: new Throttle(clock, stopping, () => read('checks')),
    };
  }

  add({ about, pr }: Hint): void {
    if (pr !== null && about === 'pulls' && this.#prs.size < MOST_PRS) this.#prs.add(pr);
    this.#throttles[about].request();
  }

  /** The PRs that webhooks have named since this was last asked. */
  takePrs(): number[] {
    const prs = [...this.#prs];
    this.#prs.clear();
    return prs;
  }
}

class Throttle {
  readonly #clock: Clock;
  readonly #stopping: AbortSignal;
  readonly #act: () => void;
  readonly #allowance = new Allowance(BURST, STEADY_GAP_MS);
  #timer: { readonly isFollowUp: boolean; readonly cancel: () => void } | null = null;
  #actedAtMs = -Infinity;

  constructor(clock: Clock, stopping: AbortSignal, act: () => void) {
    this.#clock = clock;
    this.#stopping = stopping;
    this.#act = act;
    stopping.addEventListener('abort', () => this.#timer?.cancel());
  }

  request(): void {
    if (this.#stopping.aborted || (this.#timer && !this.#timer.isFollowUp)) return;
    this.#timer?.cancel();
    this.#arm(GATHER_MS, false);
  }

  #arm(delayMs: number, isFollowUp: boolean): void {
    const nowMs = this.#clock.nowMs();
    const allowedAtMs = this.#allowance.nextAtMs(isFollowUp ? BURST / 2 : 0);
    const atMs = Math.max(nowMs + delayMs, this.#actedAtMs + SHORTEST_GAP_MS, allowedAtMs);
    const cancel = this.#clock.after(atMs - nowMs, () => {
      this.#timer = null;
      this.#actedAtMs = this.#clock.nowMs();
      this.#allowance.use(this.#actedAtMs);
      if (!isFollowUp) this.#arm(FOLLOW_UP_MS, true);
      this.#act();
    });
    this.#timer = { isFollowUp, cancel };
  }
}
