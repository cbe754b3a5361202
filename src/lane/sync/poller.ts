import { backoffMs } from '../../domain/backoff.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import type { CandidateRefs } from '../../ports/repository.ts';
import type { Batch } from '../batch/batch.ts';
import { type HoldsDeps, needsFirstRefresh } from '../schedule/holds.ts';
import { isPolled } from './due-rows.ts';

const FIRST_POLL_MS = 400;

interface Deps extends HoldsDeps {
  readonly config: Pick<LaneConfig, 'label' | 'commentCommands' | 'pollIntervalMs'>;
  readonly onForge: boolean;
  readonly unreadRows: () => readonly Row[];
  readonly poll: (thorough: boolean) => Promise<void>;
  readonly refs: Pick<CandidateRefs, 'sweep'>;
  readonly clock: Clock;
  readonly stopping: AbortSignal;
  readonly changed: () => void;
}

/** Keeps the lane's one timer: for the next poll, or the end of a back-off. An idle lane on plain git has none. */
export class Poller {
  readonly #deps: Deps;
  #timer: { readonly atMs: number; readonly cancel: () => void } | null = null;
  #work: Promise<void> | null = null;
  #requested: 'normal' | 'thorough' | null = null;
  /** How many polls there have been since the lane last wrote. The gap to the next one doubles with each. */
  #polls = Infinity;
  #gapBeganAtMs: number;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#gapBeganAtMs = deps.clock.nowMs();
  }

  /** The poll in progress, if any. */
  get work(): Promise<void> | null {
    return this.#work;
  }

  get busy(): boolean {
    return this.#work !== null || this.#requested !== null;
  }

  now(depth: 'normal' | 'thorough'): void {
    if (this.#requested !== 'thorough') this.#requested = depth;
    this.#deps.changed();
  }

  /** The lane has written something, and wants to see its effects. */
  soon(): void {
    if (this.#polls > 0) this.#gapBeganAtMs = this.#deps.clock.nowMs();
    this.#polls = 0;
    this.#deps.changed();
  }

  /**
   * Called after every round of decisions. A back-off that ended during the round may still have held that round
   * up, so it gets a timer too.
   */
  arm(roundBeganAtMs: number): void {
    const { backoff, retries, health, clock, stopping, changed } = this.#deps;
    if (stopping.aborted) return;
    const nowMs = clock.nowMs();
    const pollAtMs = this.#work ? Infinity : this.#nextPollAtMs(nowMs);
    if (pollAtMs <= nowMs) return this.#begin();

    const times = [
      pollAtMs,
      backoff.retryAtMs,
      retries.retryAtMs,
      ...health.unsound.map(({ gate }) => health.retryAtMs(gate)),
    ];
    const atMs = Math.min(...times.filter((ms) => ms > roundBeganAtMs));
    if (this.#timer?.atMs === atMs) return;
    this.disarm();
    if (atMs === Infinity) return;
    const cancel = clock.after(atMs - nowMs, () => {
      this.#timer = null;
      changed();
    });
    this.#timer = { atMs, cancel };
  }

  disarm(): void {
    this.#timer?.cancel();
    this.#timer = null;
  }

  #nextPollAtMs(nowMs: number): number {
    const { config, onForge, backoff, batches, plans } = this.#deps;
    // A landing reads for itself, except while it waits for an authorization.
    const reads = (batch: Batch): boolean =>
      batch.isLanding && (batch.state !== 'land' || plans.activeId !== null);
    if (batches.all.some(reads)) return Infinity;
    if (this.#requested !== null || backoff.awaitsPoll || this.#needsReading()) return backoff.retryAtMs;
    if (!onForge && !this.#hasSomethingToWatch()) {
      this.#gapBeganAtMs = nowMs;
      return Infinity;
    }
    const eager = onForge || this.#expectsChange();
    const gapMs = eager
      ? backoffMs(this.#polls, FIRST_POLL_MS, config.pollIntervalMs)
      : config.pollIntervalMs;
    return Math.max(this.#gapBeganAtMs + gapMs, backoff.rateLimitedUntilMs);
  }

  #needsReading(): boolean {
    return needsFirstRefresh(this.#deps) || this.#deps.unreadRows().length > 0;
  }

  #expectsChange(): boolean {
    const { queue, batches, plans, batchPull } = this.#deps;
    if (batchPull() !== null || queue.rows.list('not_ready').some(isPolled)) return true;
    return batches.all.length === 0 && plans.rowsInDoubt().size > 0;
  }

  #hasSomethingToWatch(): boolean {
    const { config, onForge, queue, batches, plans, health } = this.#deps;
    if (batches.all.length > 0 || config.label !== null || config.commentCommands) return true;
    if (queue.rows.count() > 0 && (onForge || health.isRed)) return true;
    // A write that got no answer may show even after the lane has stopped waiting for it, and must be checked then.
    return this.#expectsChange() || plans.open().some((plan) => plan.write !== null);
  }

  #begin(): void {
    const { poll, refs, queue, batches, backoff, clock, changed } = this.#deps;
    const thorough = this.#requested === 'thorough';
    const isNeeded =
      this.#requested !== null ||
      backoff.blocked !== null ||
      this.#needsReading() ||
      this.#hasSomethingToWatch();
    this.#requested = null;
    this.#polls += 1;
    this.#work = (async () => {
      if (isNeeded) await poll(thorough);
      await refs.sweep();
      if (batches.all.length === 0 && queue.rows.count() === 0) backoff.reset();
    })()
      .catch((error: unknown) => backoff.block(error))
      .finally(() => {
        this.#work = null;
        this.#gapBeganAtMs = clock.nowMs();
        changed();
      });
  }
}
