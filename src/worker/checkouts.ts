import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { CandidateFault } from '../domain/errors.ts';
import { type NodeMirror, openNodeMirror } from '../git/transfer/import.ts';
import type { Checkouts } from '../ports/repository.ts';
import { lockFile, tryLockFile, type Unlock } from '../system/file-lock.ts';

/** A daemon that restarts cuts a transfer short, and a damaged mirror is replaced on the next try. */
const TRIES = 3;

type MirrorOptions = Omit<Parameters<typeof openNodeMirror>[0], 'dir'>;

export interface NodeCheckouts extends Checkouts {
  /** This worker's own, among the lane's checkouts on the node. */
  readonly slot: number;
  /** Gives the work the slots that no other worker has, which stay so meanwhile. This worker's own is among them. */
  withFreeSlots(work: (slots: readonly number[]) => Promise<void>): Promise<void>;
  close(): Promise<void>;
}

/** The workers of a node share a lane's mirror. They take turns to fetch and check out, and then run side by side. */
export async function openNodeCheckouts(dir: string, options: MirrorOptions): Promise<NodeCheckouts> {
  const slotLocks = join(dir, 'locks', 'slots');
  const lockSlot = (number: number): Promise<Unlock | null> => tryLockFile(join(slotLocks, String(number)));
  let slot = 0;
  let unlockSlot = await lockSlot(slot);
  while (!unlockSlot) unlockSlot = await lockSlot(++slot);
  let mirror: NodeMirror | undefined;
  let tidied: Promise<void> | undefined;

  async function lockMirror(signal?: AbortSignal): Promise<[NodeMirror, Unlock]> {
    await tidied;
    const unlock = await lockFile(join(dir, 'locks', 'mirror'), signal);
    try {
      return [(mirror ??= openNodeMirror({ ...options, dir: join(dir, 'git') })), unlock];
    } catch (error) {
      await unlock();
      throw error;
    }
  }

  const withFreeSlots: NodeCheckouts['withFreeSlots'] = async (work) => {
    const held = new Map<number, Unlock>();
    try {
      for (const other of (await readdir(slotLocks)).map(Number)) {
        const unlock = await lockSlot(other);
        if (unlock) held.set(other, unlock);
      }
      await work([slot, ...held.keys()]);
    } finally {
      for (const unlock of held.values()) await unlock();
    }
  };

  return {
    slot,
    withFreeSlots,
    async prepare(request, signal) {
      const [{ checkouts, tidy }, unlock] = await lockMirror(signal);
      for (let tries = 1; ; tries++) {
        try {
          const checkout = await checkouts.prepare(request, signal);
          tidied = tidy().finally(unlock);
          return checkout;
        } catch (error) {
          if (tries < TRIES && !signal.aborted && !(error instanceof CandidateFault)) continue;
          await unlock();
          throw error;
        }
      }
    },

    async discard(isInUse) {
      const [{ checkouts }, unlock] = await lockMirror();
      const discardAmong = (free: readonly number[]): Promise<void> =>
        checkouts.discard((other) => !free.includes(other) || isInUse(other));
      await withFreeSlots(discardAmong).finally(unlock);
    },

    async close() {
      await mirror?.close();
      await tidied;
      await unlockSlot?.();
    },
  };
}
