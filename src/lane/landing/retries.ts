import { backoffMs } from '../../domain/backoff.ts';
import type { RowId } from '../../domain/ids.ts';

const TRIES_WITHOUT_WAIT = 3;

interface Rejection {
  readonly times: number;
  /** How many landings had succeeded when it was last rejected. */
  readonly landings: number;
  /** Its place among all rejections. */
  readonly order: number;
  /** The other rows in that push. */
  readonly companions: readonly RowId[];
}

/** The landings that failed, and what that means for the next. A restart forgets them, which costs only a try. */
export class LandingRetries {
  #retryAtMs = 0;
  #triesSinceLanding = 0;
  #landings = 0;
  #rejectionCount = 0;
  readonly #rejections = new Map<RowId, Rejection>();
  readonly #unanswered = new Set<RowId>();
  readonly #overwritten = new Set<RowId>();

  get retryAtMs(): number {
    return this.#retryAtMs;
  }

  get keepsFailing(): boolean {
    return this.#triesSinceLanding >= TRIES_WITHOUT_WAIT;
  }

  /** A try counts as failed until `landed` is called. */
  tried(nowMs: number): void {
    this.#triesSinceLanding += 1;
    if (!this.keepsFailing) return;
    this.#retryAtMs = nowMs + backoffMs(this.#triesSinceLanding - TRIES_WITHOUT_WAIT, 500, 30_000);
  }

  landed(): void {
    this.#landings += 1;
    this.#triesSinceLanding = 0;
    this.#retryAtMs = 0;
  }

  /**
   * Notes a rejected push, which may be the fault of a row or of the lane. Returns true once it is known to be
   * the row's: it was rejected, all the rows with it and at least one other landing went through, and then it
   * was rejected again, alone.
   */
  rejected(rows: readonly RowId[], hasLanded: (row: RowId) => boolean): boolean {
    let proved = false;
    for (const row of rows) {
      const before = this.#rejections.get(row);
      const companions = rows.filter((other) => other !== row);
      const othersLanded = before && before.landings < this.#landings && before.companions.every(hasLanded);
      proved = companions.length === 0 && othersLanded === true;
      const times = (before?.times ?? 0) + 1;
      this.#rejections.set(row, {
        times,
        landings: this.#landings,
        order: ++this.#rejectionCount,
        companions,
      });
    }
    return proved;
  }

  /** Notes a merge that got no answer. From the second time on, it counts as a rejection. */
  unanswered(row: RowId): boolean {
    return addAgain(this.#unanswered, row) && this.rejected([row], () => false);
  }

  /** Notes a write that was confirmed, but is not on the branch. Returns true if that has happened before. */
  overwritten(row: RowId): boolean {
    return addAgain(this.#overwritten, row);
  }

  mustGoAlone(row: RowId): boolean {
    return (this.#rejections.get(row)?.times ?? 0) >= 2;
  }

  /** Above 0 for a row that was rejected alone with no landing since. Such rows take turns, after all others. */
  turnOf(row: RowId): number {
    const rejection = this.#rejections.get(row);
    return rejection?.companions.length === 0 && rejection.landings === this.#landings ? rejection.order : 0;
  }

  forget(row: RowId): void {
    for (const rows of [this.#overwritten, this.#rejections, this.#unanswered]) rows.delete(row);
  }
}

function addAgain(rows: Set<RowId>, row: RowId): boolean {
  const again = rows.has(row);
  rows.add(row);
  return again;
}
