import { setImmediate } from 'node:timers/promises';
import type { LaneEvent } from '../../domain/events.ts';
import type { Engine, LaneControl } from '../../ports/engine.ts';
import { History } from './history.ts';

const REMEMBERED_EVENTS = 30_000;
const EVENTS_PER_READ = 1000;

/** The history of each lane, by name. A removed lane keeps its own, in case it returns. */
export class Histories {
  readonly #engine: Pick<Engine, 'lanes' | 'events'>;
  /** Null while it is being read. */
  readonly #byLane = new Map<string, History | null>();

  constructor(engine: Pick<Engine, 'lanes' | 'events'>) {
    this.#engine = engine;
  }

  of(lane: string): History | null {
    return this.#byLane.get(lane) ?? null;
  }

  add(event: LaneEvent): void {
    this.of(event.lane)?.add(event);
  }

  /** Reads the stored events of the lanes that are new. */
  async catchUp(): Promise<void> {
    for (const lane of this.#engine.lanes) if (!this.#byLane.has(lane.name)) await this.#recall(lane);
  }

  async #recall(lane: LaneControl): Promise<void> {
    const { events: feed } = this.#engine;
    const history = new History(lane);
    this.#byLane.set(lane.name, null);
    let after: number | undefined = feed.beforeLast(REMEMBERED_EVENTS, lane.name);
    while (after !== undefined) {
      await setImmediate();
      const events = feed.read({ after, limit: EVENTS_PER_READ, lane: lane.name });
      for (const event of events) history.add(event);
      after = events.at(-1)?.seq;
    }
    // With no wait since the last read, so that no event is missed.
    this.#byLane.set(lane.name, history);
  }
}
