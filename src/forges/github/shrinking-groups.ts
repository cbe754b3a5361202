import type { Now } from '../../ports/clock.ts';
import { TimedOut } from '../shared/faults.ts';
import { inGroupsOf, mapBounded } from '../shared/lists.ts';

const STAY_SMALL_MS = 30 * 60_000;

interface Reads<T, R> {
  readonly group: (items: readonly T[]) => Promise<R[]>;
  /** A cheaper reading, for an item that times out even alone. */
  readonly alone: (item: T) => Promise<R[]>;
}

/** Reads items in groups, and halves a group that times out. The size that then works is kept for a while. */
export function inShrinkingGroups<T, R>(
  largest: number,
  clock: Now,
  reads: Reads<T, R>,
): (items: readonly T[]) => Promise<R[]> {
  let shrunk = { size: largest, untilMs: 0 };
  const presentSize = (): number => (clock.nowMs() < shrunk.untilMs ? shrunk.size : largest);

  async function read(items: readonly T[]): Promise<R[]> {
    try {
      return await reads.group(items);
    } catch (error) {
      const [first] = items;
      if (!(error instanceof TimedOut) || first === undefined) throw error;
      if (items.length === 1) return reads.alone(first);
    }
    const half = Math.ceil(items.length / 2);
    const found: R[] = [];
    // One after the other, so that an outage ends the reading after a few calls and shrinks nothing.
    for (let done = 0; done < items.length; ) {
      const group = items.slice(done, done + Math.min(half, presentSize()));
      found.push(...(await read(group)));
      done += group.length;
    }
    shrunk = { size: Math.min(half, presentSize()), untilMs: clock.nowMs() + STAY_SMALL_MS };
    return found;
  }

  return async (items) => (await mapBounded(inGroupsOf(presentSize(), items), read)).flat();
}
