import PQueue from 'p-queue';

/** Work with the same key runs one piece at a time, in order. */
export type KeyedLock = <T>(key: string, work: () => Promise<T>) => Promise<T>;

export function createKeyedLock(): KeyedLock {
  const queues = new Map<string, PQueue>();
  return (key, work) => {
    const queue = queues.get(key) ?? new PQueue({ concurrency: 1 }).on('idle', () => queues.delete(key));
    queues.set(key, queue);
    return queue.add(work);
  };
}
