import { Refusal } from '../domain/errors.ts';
import type { LaneControl } from '../ports/engine.ts';

/** A lane as its callers know it. It stays the same object when a reload replaces the lane behind it. */
export class LaneHandle {
  readonly control: LaneControl;
  readonly #calls = new Set<Promise<unknown>>();
  #current: LaneControl;
  #isRemoved = false;
  #replacing: Promise<void> | null = null;

  constructor(first: LaneControl) {
    this.#current = first;
    this.control = {
      name: first.name,
      enqueue: (...args) => this.#whenSteady((lane) => lane.enqueue(...args)),
      requestMerge: (...args) => this.#whenSteady((lane) => lane.requestMerge(...args)),
      branchName: () => this.#whenSteady((lane) => lane.branchName()),
      plan: (rows) => this.#whenSteady((lane) => lane.plan(rows)),
      audit: (limit) => this.#whenSteady((lane) => lane.audit(limit)),
      ignoreMalformed: (...args) => this.#current.ignoreMalformed(...args),
      wake: () => this.#current.wake(),
      hint: (hint) => this.#current.hint(hint),
      dequeue: (pr) => this.#current.dequeue(pr),
      pause: (reason) => this.#current.pause(reason),
      resume: (reason) => this.#current.resume(reason),
      status: (rowLimit) => this.#current.status(rowLimit),
      depth: () => this.#current.depth(),
      row: (pr) => this.#current.row(pr),
      run: (id) => this.#current.run(id),
      certificate: (tree) => this.#current.certificate(tree),
      flakes: () => this.#current.flakes(),
      settled: () => this.#current.settled(),
    };
  }

  /** Null: the lane was removed. */
  pointTo(lane: LaneControl | null): void {
    this.#current = lane ?? this.#current;
    this.#isRemoved = lane === null;
  }

  /** Lets the calls under way end first, and holds new ones back meanwhile, so that none spans two lanes. */
  async betweenCalls(replace: () => Promise<void>): Promise<void> {
    this.#replacing = Promise.allSettled(this.#calls).then(replace);
    await this.#replacing.finally(() => (this.#replacing = null));
  }

  async #whenSteady<T>(ask: (lane: LaneControl) => Promise<T>): Promise<T> {
    while (this.#replacing) await Promise.allSettled([this.#replacing]);
    if (this.#isRemoved) {
      const remedy = 'Put it back in the configuration, and reload.';
      throw new Refusal('unknown_lane', `the lane ${this.control.name} has been removed`, remedy);
    }
    const call = ask(this.#current);
    this.#calls.add(call);
    return call.finally(() => this.#calls.delete(call));
  }
}
