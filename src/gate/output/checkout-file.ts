import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { join } from 'node:path';

const MiB = 1024 * 1024;

/** A PR wrote the checkout, so a link, a pipe or a huge file may stand where a file should. `root` is a real path. */
export async function readCheckoutFile(root: string, name: string, mostBytes: number): Promise<Buffer> {
  const path = join(root, name);
  if ((await realpath(path)) !== path) throw new Error('it is behind a symbolic link');
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > mostBytes) throw new Error(`it is over ${mostBytes / MiB} MiB`);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(stats.size), 0, stats.size, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}
