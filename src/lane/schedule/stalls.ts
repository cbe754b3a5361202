import type { BatchPull, LaneState } from '../../domain/lane-state.ts';
import { isPatient } from '../../domain/rows.ts';
import { failingLandings, outrun, STALLS_AFTER, type Stall, writeInDoubt } from '../../domain/stalls.ts';
import type { Now } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Batches } from '../batch/batches.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Journal, Stored } from '../journal/journal.ts';
import type { Plans } from '../landing/plans.ts';
import type { Queue } from '../queue/queue.ts';

/** After this many, whoever waits for the lane to settle is told that it will not. */
const HOPELESS_AFTER = 10;

interface Deps {
  readonly journal: Journal;
  readonly queue: Pick<Queue, 'rows' | 'turn'>;
  readonly branch: Pick<BranchTracker, 'current' | 'epoch' | 'whyOutdated'>;
  readonly plans: Pick<Plans, 'doubtfulMerge'>;
  readonly batches: Pick<Batches, 'all'>;
  readonly batchPull: () => BatchPull | null;
  readonly repository: Pick<Repository, 'authorOf'>;
  readonly clock: Now;
}

/** Says `stalled` when the lane has ready rows and keeps failing to land them, and `unstalled` when that is over. */
export class StallMonitor {
  readonly #deps: Deps;
  readonly #stored: Stored<'stalled'>;
  /** Who made each move of the branch that cost a candidate since the last landing, the latest first. */
  #pushers: readonly string[] = [];
  #failedLandings = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#stored = deps.journal.own('stalled');
  }

  get stalled(): LaneState['stalled'] {
    return this.#stored.get().stalled;
  }

  get isHopeless(): boolean {
    return this.#pushers.length >= HOPELESS_AFTER || this.#failedLandings >= HOPELESS_AFTER;
  }

  /** Call it as soon as the branch has moved in a way that the lane did not plan. */
  async baseMoved(): Promise<void> {
    if (!this.#hadWorkOnOldBase()) return;
    const { name, tip } = this.#deps.branch.current;
    const pusher = await this.#deps.repository.authorOf(tip.commit);
    this.#pushers = [pusher, ...this.#pushers].slice(0, HOPELESS_AFTER);
    if (this.#pushers.length >= STALLS_AFTER) this.#raise(outrun(name, this.#pushers));
  }

  landingFailed(reason: string): void {
    if (++this.#failedLandings >= STALLS_AFTER) this.#raise(failingLandings(reason));
  }

  /** A row has landed, or none is left to land. */
  reset(): void {
    this.#clear();
    [this.#pushers, this.#failedLandings] = [[], 0];
  }

  /** Called in each round of decisions. */
  review(): void {
    const { queue, plans, batches, clock } = this.#deps;
    const plan = plans.doubtfulMerge();
    const hasReadyRows =
      queue.rows.list('waiting', 1).length > 0 ||
      (queue.turn !== null && isPatient(queue.rows.get(queue.turn), clock.nowMs()));
    if (!hasReadyRows) return this.reset();
    if (!plan && this.stalled?.kind === 'doubt') this.#clear();
    // While a batch still watches for the write, it is only late.
    if (!plan || batches.all.some((batch) => batch.isLanding)) return;
    const sent = plan.steps.filter(({ row }) => plan.write?.rows.includes(row));
    this.#raise(writeInDoubt(sent.map(({ pr }) => pr)));
  }

  #hadWorkOnOldBase(): boolean {
    const { queue, branch, batches, batchPull } = this.#deps;
    const front = queue.turn === null ? null : queue.rows.get(queue.turn);
    const wasUpdated = front !== null && front.head !== front.requestedSha && !front.onBranch;
    return (
      wasUpdated ||
      batchPull() !== null ||
      batches.all.some(
        // A resolver can take so long that a candidate is outrun before it is built.
        ({ rows, state, context: { built, stopped } }) =>
          !stopped &&
          (built?.scope
            ? branch.whyOutdated(built) !== null
            : rows.length > 0 && (state === 'merge' || built?.epoch === branch.epoch - 1)),
      )
    );
  }

  #raise(stall: Stall): void {
    const { journal, clock } = this.#deps;
    const before = this.stalled;
    if (before?.reason === stall.reason) return;
    journal.atomically(() => {
      this.#stored.set({ stalled: { ...stall, sinceMs: before?.sinceMs ?? clock.nowMs() } });
      if (before?.kind !== stall.kind)
        journal.emit({ type: 'stalled', reason: stall.reason, remedy: stall.remedy });
    });
  }

  #clear(): void {
    const { journal } = this.#deps;
    if (!this.stalled) return;
    const { reason, remedy } = this.stalled;
    journal.atomically(() => {
      this.#stored.set({ stalled: null });
      journal.emit({ type: 'unstalled', reason, remedy });
    });
  }
}
