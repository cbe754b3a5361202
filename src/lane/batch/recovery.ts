import type { RunId } from '../../domain/ids.ts';
import { summarize } from '../../domain/outcome.ts';
import type { Run } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { RowReader } from '../../ports/store.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
import { during } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import type { LiveRuns } from './live-runs.ts';

const CANCELLED = { verdict: { result: 'cancelled' }, hinted: [] } as const;

interface Deps {
  readonly gates: Pick<Gates, 'all'>;
  readonly journal: Journal;
  readonly rows: RowReader;
  readonly liveRuns: LiveRuns;
  readonly clock: Now;
  /** Keeps a slot from other batches, until the returned function is called. */
  readonly reserveSlot: (slot: number) => () => void;
  /** Starts a batch that follows the run. */
  readonly resume: (run: Run) => void;
}

/**
 * Takes over from the last process, or from the lane that a reload replaced. No other batch starts until that has
 * worked, and each poll tries it again. The first refresh checks the plans that were left.
 */
export class Recovery {
  readonly #deps: Deps;
  readonly #left: { readonly gate: LaneGate; readonly run: Run }[];
  readonly #resumed: RunId[] = [];
  readonly #reservations: (() => void)[];
  #attempt: Promise<void> | null = null;
  #isDone = false;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#left = deps.gates.all.flatMap((gate) => gate.evidence.interrupted.map((run) => ({ gate, run })));
    this.#reservations = this.#left.flatMap(({ run }) =>
      run.slot === undefined ? [] : deps.reserveSlot(run.slot),
    );
  }

  get isDone(): boolean {
    return this.#isDone;
  }

  /** The latest, which may be under way. */
  get attempt(): Promise<void> | null {
    return this.#attempt;
  }

  async ensureDone(): Promise<void> {
    if (!this.#isDone) await (this.#attempt = this.#recover());
    this.#isDone = true;
  }

  releaseSlots(): void {
    for (const release of this.#reservations.splice(0)) release();
  }

  async #recover(): Promise<void> {
    const { gates, journal, rows, liveRuns, clock, resume } = this.#deps;
    for (let next = this.#left[0]; next; next = this.#left[0]) {
      const { gate, run } = next;
      const isGoing = gate.adapter.attach !== null || liveRuns.get(run.id) !== undefined;
      if (isGoing && run.digest === gate.certificates.digest) {
        resume(run);
        this.#resumed.push(run.id);
      } else gate.evidence.finish({ run, ...CANCELLED }, clock.nowMs());
      this.#left.shift();
    }
    for (const [id, members] of journal.unclosedBatches())
      journal.closeBatch(id, summarize(members.map((row) => rows.get(row).state)));
    await liveRuns.keepOnly(this.#resumed);
    this.releaseSlots();
    for (const { adapter } of gates.all) await during('preflight', adapter.recover(this.#resumed));
  }
}
