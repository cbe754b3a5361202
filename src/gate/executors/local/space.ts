import { CandidateFault, type LaneFault, OutOfSpace } from '../../../domain/errors.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { GateContext } from './context.ts';
import { lowDiskFault } from './disk.ts';
import type { Kept } from './kept.ts';

export interface SpaceGuard {
  /** Throws a `LaneFault` if too little is free, even without all that the gate can do without. */
  ensure(): Promise<void>;
  /** Throws a `CandidateFault` if the run was short of space that came back once its files were gone. */
  during(slot: number, run: () => Promise<Verdict>): Promise<Verdict>;
}

/** Keeps one run that fills the disk from stopping the runs after it. */
export function guardSpace(
  { dir, minFreeDiskBytes, checkouts }: Pick<GateContext, 'dir' | 'minFreeDiskBytes' | 'checkouts'>,
  kept: Pick<Kept, 'clear'>,
  inUse: Set<number>,
): SpaceGuard {
  const shortage = (): Promise<LaneFault | null> => lowDiskFault(dir, minFreeDiskBytes);
  const discardCheckouts = (): Promise<void> => checkouts.discard((slot) => inUse.has(slot));

  return {
    async ensure() {
      // Checkouts and kept paths only save time, so they go before the lane stops for lack of space.
      for (const free of [discardCheckouts, () => kept.clear()]) {
        if ((await shortage()) === null) return;
        await free();
      }
      const fault = await shortage();
      if (fault !== null) throw fault;
    },

    async during(slot, run) {
      inUse.add(slot);
      try {
        const verdict = await run().finally(() => inUse.delete(slot));
        // Another lane could not remove these files, and would be blocked by them.
        if (await shortage()) await discardCheckouts();
        return verdict;
      } catch (error) {
        if (!(error instanceof OutOfSpace)) throw error;
        await discardCheckouts();
        if (await shortage()) throw error;
        const remedy = 'Make the run write less, free some space, or lower `min_free_disk`.';
        throw new CandidateFault(`The run filled the disk. ${error.message}`, remedy, [], 'disk');
      }
    },
  };
}
