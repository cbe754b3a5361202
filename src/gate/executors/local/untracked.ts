// Moves kept files in and out of a checkout. Nothing runs in it meanwhile, and each folder is checked before it is
// entered, so no link that a PR made is followed and no tracked file is replaced or carried away.
import { lstat, mkdir, readdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** What a clean checkout has at a path: nothing, a file or link, or a folder and its entries. */
export type Tracked = undefined | 'leaf' | ReadonlyMap<string, Tracked>;

export async function kindOf(path: string): Promise<'missing' | 'folder' | 'link' | 'file'> {
  try {
    const info = await lstat(path);
    return info.isDirectory() ? 'folder' : info.isSymbolicLink() ? 'link' : 'file';
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return 'missing';
    throw error;
  }
}

/** False if a link or a file stands where a folder above `path` should be. */
export async function isReachable(root: string, path: string): Promise<boolean> {
  let at = root;
  for (const name of path.split('/').slice(0, -1)) {
    at = join(at, name);
    const kind = await kindOf(at);
    if (kind !== 'folder') return kind === 'missing';
  }
  return true;
}

export async function listTracked(path: string): Promise<Tracked> {
  const kind = await kindOf(path);
  if (kind !== 'folder') return kind === 'missing' ? undefined : 'leaf';
  const entries = new Map<string, Tracked>();
  for (const name of await readdir(path)) entries.set(name, await listTracked(join(path, name)));
  return entries;
}

/** Moves `from` to `to`, but for the parts that are `tracked`. */
export async function moveUntracked(from: string, to: string, tracked: Tracked): Promise<void> {
  const kind = await kindOf(from);
  if (kind === 'missing' || tracked === 'leaf') return;
  if (tracked === undefined) {
    await mkdir(dirname(to), { recursive: true });
    await rename(from, to);
  } else if (kind === 'folder') {
    for (const name of await readdir(from))
      await moveUntracked(join(from, name), join(to, name), tracked.get(name));
  }
}
