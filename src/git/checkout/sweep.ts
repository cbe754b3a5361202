import { chmodSync, type Dirent, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { unlink } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { removeTree } from '../../system/remove-tree.ts';
import { type EntryKind, type Listing, onDisk } from './listing.ts';

// Blocking calls are several times quicker here, so they are used in short stretches.
const ENTRIES_PER_TURN = 2000;

export interface SweepRules {
  readonly folderMode: number;
  /** The file system's own time at the start. A folder changed since then may change again with the same ctime. */
  readonly startedNs: bigint;
}

/**
 * Removes from `root` whatever the listing does not have, and restores the modes of its folders. `git clean`
 * would leave a `.git` inside a tracked folder, pipes, sockets and anything unwritable. No link is followed.
 * Returns marks for the folders found clean. Given those, the next sweep does not read them unless their ctime,
 * which no process can set back, or their tree has changed.
 */
export async function sweep(
  root: string,
  folders: Listing['folders'],
  rules: SweepRules,
  earlierMarks: readonly string[] = [],
): Promise<string[]> {
  const top = lstatSync(root, { throwIfNoEntry: false });
  if (!top?.isDirectory()) {
    if (top) await unlink(root);
    mkdirSync(root, { recursive: true });
    return [];
  }
  const clean = new Set(earlierMarks);
  const marks: string[] = [];
  const pending = [''];
  let work = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    // Without its last slash, so that a link is seen as a link.
    const path = onDisk(root, name.slice(0, -1));
    const stats = lstatSync(path, { bigint: true, throwIfNoEntry: false });
    if (!stats?.isDirectory()) continue;
    if ((Number(stats.mode) & 0o7777) !== rules.folderMode) chmodSync(path, rules.folderMode);
    const folder = folders.get(name);
    const mark = `${folder?.id} ${stats.ino} ${stats.ctimeNs}`;
    const entries = clean.has(mark) ? [] : entriesOf(path);
    const strays = entries.filter((entry) => !fits(entry, folder?.entries().get(entry.name)));
    for (const stray of strays) await removeTree(onDisk(root, name + stray.name));
    if (strays.length === 0 && stats.ctimeNs < rules.startedNs) marks.push(mark);
    for (const subfolder of folder?.subfolders ?? []) pending.push(subfolder);
    work += entries.length + 10;
    if (work < ENTRIES_PER_TURN) continue;
    work = 0;
    await nextTurn();
  }
  return marks;
}

function fits(entry: Dirent, kind: EntryKind | undefined): boolean {
  if (kind === undefined || entry.name === '.git') return false;
  return kind === 'file' ? entry.isFile() || entry.isSymbolicLink() : entry.isDirectory();
}

function entriesOf(path: Buffer): Dirent[] {
  return readdirSync(path, { withFileTypes: true, encoding: 'latin1' });
}
