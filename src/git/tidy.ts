import { existsSync, readdirSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../domain/errors.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import { removeUnfinishedPacks } from './bare.ts';
import type { Config } from './environment.ts';
import type { Modules } from './modules.ts';
import { ageMs, stamp } from './stamps.ts';
import { DAY_MS, type Store } from './store.ts';

/** How long an unused head, candidate, checkout, submodule or LFS object stays. */
const UNUSED_DAYS = 7;
const UNUSED_MS = UNUSED_DAYS * DAY_MS;
const MOST_PACKS = 50;
// One of the 256 folders of loose objects stands for all: about 5,000 objects.
const MOST_LOOSE_IN_SAMPLE = 20;
const REPACK: Config = [
  ['gc.pruneExpire', 'never'],
  // Large packs are left as they are until the next prune.
  ['gc.bigPackThreshold', '256m'],
];
const PRUNE: Config = [['gc.pruneExpire', '1.day.ago']];

export function createTidy(setup: {
  store: Store;
  modules: Modules;
  checkouts: { removeUnused(forMs: number): Promise<void> };
  clock: Clock;
  logger: Logger;
}): { run(): Promise<void>; stop(): Promise<unknown> } {
  const { store, modules, checkouts, clock, logger } = setup;
  let running: Promise<void> | null = null;

  async function tidy(): Promise<void> {
    const runJob = store.lock.whileIdle();
    await checkouts.removeUnused(UNUSED_MS);
    await modules.removeUnused(UNUSED_MS);
    for (const each of [store, ...modules.inUse()]) {
      // First even when a prune is due, since a busy lane may stop every prune.
      if (isScattered(each.git.gitDir)) await runJob('repack', (signal) => each.collect(REPACK, signal));
      const pruned = join(each.git.gitDir, 'pruned');
      if (!existsSync(pruned)) stamp(pruned, clock);
      if (ageMs(pruned, clock) < UNUSED_MS) continue;
      await runJob('prune', async (signal) => {
        await prune(each, clock, signal);
        stamp(pruned, clock);
      });
    }
  }

  return {
    run: () =>
      (running ??= tidy()
        .catch((error: unknown) => logger.warn({ reason: messageOf(error) }, 'could not tidy the mirror'))
        .finally(() => (running = null))),
    stop: () => Promise.all([store.lock.stop(), running]),
  };
}

async function prune(store: Store, clock: Clock, signal: AbortSignal): Promise<void> {
  const { gitDir } = store.git;
  await store.release(UNUSED_DAYS);
  try {
    await store.collect(PRUNE, signal);
  } finally {
    // A git that was stopped leaves its unfinished pack, which may be as large as the repository.
    removeUnfinishedPacks(gitDir);
  }
  const lfs = join(gitDir, 'lfs');
  for (const entry of existsSync(lfs) ? await readdir(lfs, { recursive: true, withFileTypes: true }) : []) {
    signal.throwIfAborted();
    const file = join(entry.parentPath, entry.name);
    if (entry.isFile() && ageMs(file, clock) >= UNUSED_MS) await rm(file, { force: true });
  }
}

/** The test that `git maintenance run --auto` makes, without starting a process after every batch. */
function isScattered(gitDir: string): boolean {
  const list = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
  const packs = list(join(gitDir, 'objects/pack')).filter((name) => name.endsWith('.pack'));
  return packs.length > MOST_PACKS || list(join(gitDir, 'objects/17')).length > MOST_LOOSE_IN_SAMPLE;
}
