// What carries over between runs: the `keep` paths and the sandbox's home, together called a set. A green run's
// set waits under the name of its tree. Once that tree has landed, each later run starts with a copy of the set.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join, normalize } from 'node:path';
import { messageOf, UsageError } from '../../../domain/errors.ts';
import type { TreeHash } from '../../../domain/ids.ts';
import type { Logger } from '../../../ports/logger.ts';
import type { Checkout } from '../../../ports/repository.ts';
import { removeTree } from '../../../system/remove-tree.ts';
import { copyTree, findNewer, sizeOf } from './disk.ts';
import { isSealed, seal } from './kept-seal.ts';
import { isReachable, kindOf, moveUntracked, listTracked, type Tracked } from './untracked.ts';

export const KEPT_LIMITS = { waitingSets: 4, setBytes: 16 * 1024 ** 3 } as const;
/** The sandbox's home has this name in a run's folder and in a set. */
export const HOME_FOLDER = 'home';
const CHECKOUTS_FILE = 'checkouts';
/** The tracked files that a set was built from. A set without it is empty or from an older release. */
const TIMES_FILE = 'times';

export interface KeptOptions {
  readonly dir: string;
  readonly paths: readonly string[];
  readonly sandboxed: boolean;
  /** Runs work on `dir` while nobody else does any. */
  readonly inTurn: <T>(work: () => Promise<T>) => Promise<T>;
  readonly logger: Logger;
  readonly limits?: { readonly waitingSets: number; readonly setBytes: number };
}

export interface KeptForRun {
  /** The other checkouts that the kept files have been in, and whose paths they may therefore hold. */
  readonly formerCheckouts: readonly string[];
  /** Stores a green run's set. Call it once none of the run's processes is left. It never throws. */
  setAside(tree: TreeHash): Promise<void>;
}

export interface Kept {
  restore(run: { dir: string; slot: number; checkout: Checkout }, signal: AbortSignal): Promise<KeptForRun>;
  /** Oldest first. */
  landed(trees: readonly TreeHash[]): Promise<void>;
  /** Removes every set, to free disk space. The next run starts cold. */
  clear(): Promise<void>;
}

export function outermost(paths: readonly string[]): string[] {
  const clean = [...new Set(paths.map((path) => normalize(path).replace(/\/$/, '')))];
  const wrong = clean.find((path) => /\*|^(\.?$|\/|\.\.(\/|$))|(^|\/)\.git(\/|$)/i.test(path));
  if (wrong !== undefined) {
    const remedy = 'Name an untracked path inside the checkout, such as node_modules, and no pattern.';
    throw new UsageError(`The gate cannot keep ${JSON.stringify(wrong || '/')}.`, remedy);
  }
  return clean.filter((path) => !clean.some((outer) => path.startsWith(`${outer}/`)));
}

function entryOf(path: string): string {
  return `path-${createHash('sha256').update(path).digest('hex').slice(0, 24)}`;
}

export function createKept({
  dir,
  sandboxed,
  inTurn,
  logger,
  limits = KEPT_LIMITS,
  ...options
}: KeptOptions): Kept {
  const paths = outermost(options.paths);
  const waitingDir = join(dir, 'waiting');
  let tidied: Promise<void> | undefined;
  /** The waiting sets that this process stored, newest first. */
  let stored: string[] = [];
  const slotsSeen = new Set<number>();
  const warn = (what: string) => (error: unknown) => logger.warn({ reason: messageOf(error) }, what);
  const waitingSets = (): Promise<string[]> => readdir(waitingDir).catch(() => []);

  /** Renames the set before removing it, so that a crash cannot leave half of it in use. */
  async function discard(path: string): Promise<void> {
    const trash = join(dir, 'trash');
    await removeTree(trash);
    if (!existsSync(path)) return;
    await rename(path, trash);
    await removeTree(trash);
  }

  async function discardUnusable(): Promise<void> {
    for (const folder of [dir, waitingDir]) {
      for (const set of (await readdir(folder).catch(() => [])).map((name) => join(folder, name))) {
        if (set !== waitingDir && !existsSync(join(set, TIMES_FILE))) await discard(set);
      }
    }
  }

  async function copyLanded(landed: string, copy: string, signal: AbortSignal): Promise<boolean> {
    if (!existsSync(join(landed, TIMES_FILE))) return false;
    try {
      // Half a cache could fail every PR, and the base too.
      if (!(await isSealed(landed))) throw new Error('They are not as the landed run left them.');
      await copyTree(landed, copy, signal);
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      warn('The kept files could not be copied, so they are dropped')(error);
      await Promise.all([discard(landed), removeTree(copy)]);
      return false;
    }
  }

  async function store(set: string, name: string): Promise<void> {
    await mkdir(waitingDir, { recursive: true });
    await discard(join(waitingDir, name));
    await rename(set, join(waitingDir, name));
    // By the order of storing, since a clock that was set back would make the newest look the oldest.
    const present = await waitingSets();
    const others = stored.filter((other) => other !== name && present.includes(other));
    stored = [name, ...others];
    const earlier = present.filter((other) => !stored.includes(other));
    const aged = await Promise.all(
      earlier.map(async (other) => ({ other, ms: (await stat(join(waitingDir, other))).mtimeMs })),
    );
    const newestFirst = [...stored, ...aged.sort((a, b) => b.ms - a.ms).map(({ other }) => other)];
    for (const excess of newestFirst.slice(Math.max(limits.waitingSets, slotsSeen.size))) {
      await discard(join(waitingDir, excess));
    }
  }

  const restore: Kept['restore'] = async ({ checkout, ...run }, signal) => {
    await (tidied ??= inTurn(discardUnusable).catch(warn('Old kept files could not be removed')));
    if (!sandboxed && paths.length === 0) return { formerCheckouts: [], setAside: async () => {} };
    slotsSeen.add(run.slot);
    // Kept files may hold the path of their checkout, as a virtualenv does. The sandbox points such paths at
    // the tree under test. Without it they would lead to another slot's tree, so slots share nothing.
    const scope = sandboxed ? 'sandboxed' : `slot${run.slot}`;
    const home = join(run.dir, HOME_FOLDER);
    const landed = join(dir, `landed-${scope}`);
    const copy = join(run.dir, 'kept');
    const tracked = new Map<string, Tracked>();
    for (const path of paths) {
      if (await isReachable(checkout.path, path))
        tracked.set(path, await listTracked(join(checkout.path, path)));
    }
    const checkouts = new Set([checkout.path]);

    async function unpack(): Promise<void> {
      for (const [path, own] of tracked) {
        await moveUntracked(join(copy, entryOf(path)), join(checkout.path, path), own);
      }
      await moveUntracked(join(copy, HOME_FOLDER), home, undefined);
      const earlier = await readFile(join(copy, CHECKOUTS_FILE), 'utf8');
      for (const former of earlier.split('\0').filter(Boolean)) checkouts.add(former);
    }

    const restoreTimes = () =>
      checkout
        .restoreTimes(join(copy, TIMES_FILE))
        .catch(warn('File times could not be set, so this run starts cold'));
    if ((await inTurn(() => copyLanded(landed, copy, signal))) && (await restoreTimes())) {
      await unpack().catch(async (error: unknown) => {
        // Half a cache could fail a sound PR, so this run is an error. The next starts cold.
        await inTurn(() => discard(landed));
        throw new Error(`The kept files could not be put in place: ${messageOf(error)}`);
      });
    }

    const saveTimes = await checkout.watchTimes();

    async function setAside(tree: TreeHash): Promise<void> {
      const set = join(run.dir, 'left');
      await mkdir(set);
      for (const [path, own] of tracked) {
        const from = join(checkout.path, path);
        const usable = (await isReachable(checkout.path, path)) && (await kindOf(from)) !== 'link';
        if (usable) await moveUntracked(from, join(set, entryOf(path)), own);
      }
      const homeEntries = await readdir(home).catch(() => []);
      const isEmpty = homeEntries.length === 0 && (await readdir(set)).length === 0;
      await moveUntracked(home, join(set, HOME_FOLDER), undefined);
      await writeFile(join(set, CHECKOUTS_FILE), [...checkouts].join('\0'));
      if (!isEmpty) {
        await saveTimes(join(set, TIMES_FILE));
        const future = await findNewer(set, join(set, TIMES_FILE));
        if (future !== '')
          throw new Error(`${future} is dated in the future, so no source could look newer.`);
        await seal(set);
      }
      await inTurn(() => store(set, `${tree}-${scope}`));
    }

    return {
      formerCheckouts: [...checkouts].filter((path) => path !== checkout.path),
      setAside: (tree) => setAside(tree).catch(warn('What this run left could not be kept')),
    };
  };

  async function promote(trees: readonly TreeHash[]): Promise<void> {
    const waiting = await waitingSets();
    for (const name of [...new Set(trees)].flatMap((tree) =>
      waiting.filter((set) => set.startsWith(`${tree}-`)),
    )) {
      const set = join(waitingDir, name);
      const landed = join(dir, `landed${name.slice(name.indexOf('-'))}`);
      const bytes = await sizeOf(set);
      await discard(landed);
      if (bytes <= limits.setBytes) await rename(set, landed);
      else {
        logger.warn(
          { bytes, limit: limits.setBytes },
          'The kept files outgrew their limit, so they are dropped',
        );
        await discard(set);
      }
    }
  }

  async function clear(): Promise<void> {
    for (const name of await readdir(dir).catch(() => [])) await discard(join(dir, name));
  }

  return {
    restore,
    landed: (trees) => inTurn(() => promote(trees)).catch(warn('What the landed run left could not be kept')),
    clear: () => inTurn(clear).catch(warn('The kept files could not be removed')),
  };
}
