import { randomUUID } from 'node:crypto';
import { chmod, lstat, readdir, rename, rmdir, unlink } from 'node:fs/promises';

const DEEPEST_BYTES = 512;

/**
 * Like `rm -rf`, and follows no link. Unlike `fs.rm`, it also removes what a gate may leave: folders that
 * cannot be read or written, and paths too long to name. Paths are bytes, since a name need not be UTF-8.
 */
export async function removeTree(target: Buffer | string): Promise<void> {
  const top = Buffer.from(target);
  const inside = (folder: Buffer, name: string) => Buffer.concat([folder, Buffer.from(`/${name}`, 'latin1')]);

  async function remove(path: Buffer): Promise<void> {
    const stats = await lstat(path);
    if (!stats.isDirectory()) return unlink(path);
    if ((stats.mode & 0o700) !== 0o700) await chmod(path, 0o700);
    if (path.length > top.length + DEEPEST_BYTES) {
      // Folders can nest further than a path can name, so deep ones are moved up first.
      const higher = inside(top, randomUUID());
      await rename(path, higher);
      return remove(higher);
    }
    const entries = await readdir(path, { withFileTypes: true, encoding: 'latin1' });
    const files = entries.filter((entry) => !entry.isDirectory());
    await Promise.all(files.map(({ name }) => unlink(inside(path, name)).catch(ignoreMissing)));
    for (const entry of entries) {
      if (entry.isDirectory()) await remove(inside(path, entry.name)).catch(ignoreMissing);
    }
    await rmdir(path);
  }

  await remove(top).catch(ignoreMissing);
}

function ignoreMissing(error: NodeJS.ErrnoException): void {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
}
