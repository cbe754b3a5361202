/** A lane, as the pool of slots sees it. */
export interface Claimant {
  readonly inFlight: number;
  readonly hasRows: boolean;
  readonly hasUrgentRow: boolean;
  /** A batch of this lane has been told to stop, so a slot is about to be free. */
  readonly isFreeingSlot: boolean;
  /** Decides what to do next, starting at most `allowance` batches. Returns whether it needs another slot. */
  schedule(allowance: number): boolean;
  /** Stops a batch that can be run again later, if there is one. */
  preempt(reason: string): boolean;
}

/** The k slots that all lanes share. A free one goes to an urgent row, or else to the lane with the fewest. */
export class Slots {
  #k: number;
  readonly #taken = new Set<number>();
  /** The slots of runs that have no batch just now, since their checkouts and `MERGE_LANE_SLOT` are still in use. */
  readonly #reserved = new Set<{ readonly slot: number }>();
  /** For each lane, when it last took a slot. Of two lanes with as many batches, the earlier goes first. */
  readonly #turns = new Map<Claimant, number>();
  #lastTurn = 0;
  #scheduled = false;

  constructor(k: number) {
    this.#k = k;
  }

  get k(): number {
    return this.#k;
  }

  /** With fewer than there are batches, those go on, and no other starts until one is free. */
  resize(k: number): void {
    this.#k = k;
    this.reschedule();
  }

  get inFlight(): number {
    return this.#taken.size;
  }

  join(claimant: Claimant): void {
    this.#turns.set(claimant, 0);
    this.reschedule();
  }

  leave(claimant: Claimant): void {
    this.#turns.delete(claimant);
  }

  /** The slot that a resumed run had, or else the lowest free one, whose checkout is the most likely to be warm. */
  take(claimant: Claimant, earlier?: number): number {
    const slot = earlier === undefined || this.#taken.has(earlier) ? this.#lowestFree() : earlier;
    this.#taken.add(slot);
    if (this.#turns.has(claimant)) this.#turns.set(claimant, ++this.#lastTurn);
    return slot;
  }

  /** Returns a function that ends the reservation. */
  reserve(slot: number): () => void {
    const reservation = { slot };
    this.#reserved.add(reservation);
    return () => {
      this.#reserved.delete(reservation);
      this.reschedule();
    };
  }

  release(slot: number): void {
    this.#taken.delete(slot);
    this.reschedule();
  }

  /** Many changes in one turn of the event loop lead to one round of decisions. */
  reschedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      this.#share();
    });
  }

  #inUse(): ReadonlySet<number> {
    if (this.#reserved.size === 0) return this.#taken;
    return new Set([...this.#taken, ...Array.from(this.#reserved, ({ slot }) => slot)]);
  }

  #lowestFree(): number {
    const inUse = this.#inUse();
    let slot = 0;
    while (inUse.has(slot)) slot += 1;
    return slot;
  }

  #share(): void {
    const free = (): number => Math.max(0, this.#k - this.#inUse().size);
    const order = [...this.#turns]
      .sort(
        ([a, aTurn], [b, bTurn]) =>
          Number(b.hasUrgentRow) - Number(a.hasUrgentRow) || a.inFlight - b.inFlight || aTurn - bTurn,
      )
      .map(([claimant]) => claimant);
    let competing = order.filter((claimant) => claimant.hasRows).length;
    const needSlots = order.filter((claimant) => {
      const share = Math.ceil(free() / Math.max(1, competing));
      if (claimant.hasRows) competing -= 1;
      return claimant.schedule(share);
    });
    for (const claimant of needSlots) {
      if (free() > 0) claimant.schedule(free());
      else if (claimant.hasUrgentRow && !order.some((other) => other.isFreeingSlot)) {
        [claimant, ...order.toReversed()].some((other) => other.preempt('an urgent row needs its slot'));
      }
    }
  }
}
