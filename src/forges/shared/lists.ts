import PQueue from 'p-queue';
import { LaneFault } from '../../domain/errors.ts';
import type { PrId } from '../../domain/ids.ts';
import { lastOfEach } from '../../domain/lists.ts';
import type { Pull } from '../../domain/pulls.ts';

const CONCURRENT_READS = 4;
const MOST_PAGES = 1000;
const MOST_PASSES = 3;
const MOST_STEADY_READS = 4;

/** Reads pages, numbered from 1, until one says that it is the last. */
export async function allPages<T>(
  readPage: (page: number, readSoFar: number) => Promise<{ items: readonly T[]; more: boolean }>,
): Promise<T[]> {
  const all: T[] = [];
  for (let page = 1; page <= MOST_PAGES; page++) {
    const { items, more } = await readPage(page, all.length);
    all.push(...items);
    if (!more) return all;
  }
  throw partialList(`it did not end within ${MOST_PAGES} pages`);
}

/**
 * For a list that must be whole. Pages shift when it changes under the reader, so it is read again until the
 * distinct items match the forge's own count. With no count, it is read up to an empty page.
 */
export async function readCounted<T>(
  readPage: (page: number) => Promise<{ items: readonly T[]; total: number | null }>,
  keyOf: (item: T) => string | number,
): Promise<T[]> {
  for (let pass = 1; pass <= MOST_PASSES; pass++) {
    const totals = new Set<number>();
    const all = await allPages(async (page, readSoFar) => {
      const { items, total } = await readPage(page);
      if (total !== null) totals.add(total);
      return { items, more: items.length > 0 && readSoFar + items.length < (total ?? Infinity) };
    });
    const distinct = new Set(all.map(keyOf)).size;
    if ([...totals, all.length].every((count) => count === distinct)) return all;
  }
  throw partialList('its items do not add up to its count');
}

/**
 * For a list with no reliable total. An item that leaves or moves between two pages makes another slip past,
 * so a list of more than one page counts only once two readings agree on what is in it.
 */
export async function readSteady<T extends { readonly id: number }>(
  pageSize: number,
  read: () => Promise<T[]>,
): Promise<T[]> {
  let before = '';
  for (let reads = 0; reads < MOST_STEADY_READS; reads++) {
    const items = await read();
    const ids = items.map(({ id }) => id).join();
    if (items.length < pageSize || ids === before) return items;
    before = ids;
  }
  throw partialList('it kept changing while it was read');
}

/** For records whose ids rise with time. */
export function oldestFirst<T extends { readonly id: number }>(items: readonly T[]): T[] {
  return items.toSorted((a, b) => a.id - b.id);
}

/** A PR that is opened or reopened between two pages pushes another onto both. */
export function onceEach<T extends { readonly pr: PrId }>(pulls: readonly T[]): T[] {
  return lastOfEach(pulls, (pull) => pull.pr);
}

function partialList(why: string): LaneFault {
  return new LaneFault(
    'remote',
    `A list from the forge may be incomplete: ${why}.`,
    'It is read again later. If this lasts, check any proxy in front of the forge.',
  );
}

export function inGroupsOf<T>(size: number, items: readonly T[]): (readonly T[])[] {
  const count = Math.ceil(items.length / size);
  return Array.from({ length: count }, (_, index) => items.slice(index * size, (index + 1) * size));
}

/** Maps a few items at a time, keeping their order. After a failure nothing more is started. */
export async function mapBounded<T, R>(items: readonly T[], read: (item: T) => Promise<R>): Promise<R[]> {
  const queue = new PQueue({ concurrency: CONCURRENT_READS });
  const stop = (error: unknown): never => {
    queue.clear();
    throw error;
  };
  try {
    return await Promise.all(items.map((item) => queue.add(() => read(item).catch(stop))));
  } finally {
    await queue.onIdle();
  }
}

/** The ids that can name a PR on a forge, each once. */
export function pullNumbers(prs: readonly PrId[]): number[] {
  return [...new Set(prs)].filter((pr): pr is number => typeof pr === 'number' && pr < 2 ** 31);
}

/** `readPulls` for a forge that is asked about one PR at a time. Null stands for no such PR. */
export async function readEach(
  prs: readonly PrId[],
  read: (pr: number) => Promise<Pull | null>,
): Promise<Map<PrId, Pull>> {
  const pulls = await mapBounded(pullNumbers(prs), read);
  return new Map(pulls.filter((pull) => pull !== null).map((pull) => [pull.pr, pull]));
}

/** Reads once for each key. A failure is not remembered. */
export function remembered<K, V>(read: (key: K) => Promise<V>): (key: K) => Promise<V> {
  const known = new Map<K, Promise<V>>();
  return (key) => {
    const value =
      known.get(key) ??
      read(key).catch((error: unknown) => {
        known.delete(key);
        throw error;
      });
    known.set(key, value);
    return value;
  };
}
