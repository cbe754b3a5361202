import { existsSync, readdirSync, rmSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../domain/errors.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import type { Modules } from './modules.ts';
import { prunePacks, removeUnfinishedPacks } from './prune.ts';
import { forgetReleased } from './saved.ts';
import { ageMs, stamp } from './stamps.ts';
import { DAY_MS, type Store } from './store.ts';

/** How long an unused head, candidate, checkout, submodule or LFS object stays. */
const UNUSED_DAYS = 7;
const UNUSED_MS = UNUSED_DAYS * DAY_MS;
const MOST_PACKS = 50;
// One of the 256 folders of loose objects stands for all: about 5,000 objects.
const MOST_LOOSE_IN_SAMPLE = 20;
const MOST_LOOSE_REFS = 200;
// The lane asks after every batch, and a repack that fails may have worked for minutes first.
const PAUSE_AFTER_FAILURE_MS = 10 * 60_000;

export function createTidy(setup: {
  store: Store;
  modules: Modules;
  checkouts: readonly { removeUnused(forMs: number): Promise<void> }[];
  clock: Clock;
  logger: Logger;
}): () => Promise<void> {
  const { store, modules, checkouts, clock, logger } = setup;
  let pausedUntilMs = 0;

  async function tidy(signal: AbortSignal): Promise<void> {
    if (performance.now() < pausedUntilMs) return;
    try {
      for (const each of checkouts) await each.removeUnused(UNUSED_MS);
      await modules.removeUnused(UNUSED_MS);
      for (const each of [store, ...modules.inUse()]) {
        if (each.health.damage()) continue;
        await tidyStore(each, clock, signal).finally(() => removeUnfinishedPacks(each, signal));
      }
    } catch (error) {
      if (signal.aborted) return;
      pausedUntilMs = performance.now() + PAUSE_AFTER_FAILURE_MS;
      logger.warn({ reason: messageOf(error) }, 'could not tidy the mirror');
    }
  }

  return () => store.lock.run(tidy);
}

async function tidyStore(store: Store, clock: Clock, signal: AbortSignal): Promise<void> {
  const { git } = store;
  const pruned = join(git.gitDir, 'pruned');
  if (!existsSync(pruned)) stamp(pruned, clock);
  // A stamp far in the future was made by a wrong clock.
  const pruneIsDue = Math.abs(ageMs(pruned, clock)) >= UNUSED_MS;

  if (pruneIsDue) {
    await store.release(UNUSED_DAYS);
    forgetReleased(store);
  }
  if (pruneIsDue || hasManyLooseRefs(git.gitDir)) await git.bytes(['pack-refs', '--all'], { signal });
  if (pruneIsDue || isScattered(git.gitDir)) {
    // This joins the loose objects and the small packs, wanted or not, so anything may run beside it.
    const args = ['repack', '-d', '-n', '--quiet', '--geometric=2', '--no-write-bitmap-index'];
    await git.bytes(args, { signal });
  }
  if (!pruneIsDue) return;
  if (!(await prunePacks(store, signal))) throw new Error('It was in use all the time.');
  await pruneLfs(store, clock, signal);
  stamp(pruned, clock);
}

async function pruneLfs(store: Store, clock: Clock, signal: AbortSignal): Promise<void> {
  const lfs = join(store.git.gitDir, 'lfs');
  for (const entry of existsSync(lfs) ? await readdir(lfs, { recursive: true, withFileTypes: true }) : []) {
    const file = join(entry.parentPath, entry.name);
    if (!entry.isFile() || ageMs(file, clock) < UNUSED_MS) continue;
    // A checkout that is under way may have found the file, and not yet marked it as used.
    const isStillUnused = await store.lock.whenUnused(signal);
    if (isStillUnused() && ageMs(file, clock) >= UNUSED_MS) rmSync(file, { force: true });
    await nextTurn();
  }
}

function list(folder: string, recursive = false): string[] {
  return existsSync(folder) ? readdirSync(folder, { recursive, encoding: 'utf8' }) : [];
}

/** The test that `git maintenance run --auto` makes, without starting a process after every batch. */
function isScattered(gitDir: string): boolean {
  const packs = list(join(gitDir, 'objects/pack')).filter((name) => name.endsWith('.idx'));
  return packs.length > MOST_PACKS || list(join(gitDir, 'objects/17')).length > MOST_LOOSE_IN_SAMPLE;
}

/** Every fetch reads each of these files. */
function hasManyLooseRefs(gitDir: string): boolean {
  return list(join(gitDir, 'refs'), true).length > MOST_LOOSE_REFS;
}
