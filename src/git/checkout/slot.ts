import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { removeTree } from '../../system/remove-tree.ts';

const TreeRecord = z.object({
  /** The index file's name. Never used twice, so a git that outlived a killed lane cannot write to a later index. */
  index: z.uuid(),
  attributesDigest: z.string(),
  usesLfs: z.boolean(),
  cleanFolders: z.array(z.string()).default([]),
  /** For each LFS file, its content's id and the file's identity on disk. */
  lfsFiles: z.array(z.tuple([z.string(), z.object({ oid: z.string(), identity: z.string() })])),
});
export type TreeRecord = z.infer<typeof TreeRecord>;

/** What the lane knows of one repository's files in a slot: the top one, or a submodule. The gate sees none of it. */
export interface TreeState {
  /** A folder for the lane's own use, on the same disk as the files. */
  readonly dir: string;
  /** Null if there is none, or the last update did not finish. */
  read(): TreeRecord | null;
  /** Call before changing any file. */
  forget(): void;
  write(record: TreeRecord): void;
  /** Drops the files and all that is known of them, and returns a name for the new index. */
  startAfresh(root: string): Promise<string>;
}

export function treeState(slotDir: string, path: string): TreeState {
  const dir = join(slotDir, 'state', createHash('sha256').update(path).digest('hex').slice(0, 32));
  const file = join(dir, 'record.json');
  return {
    dir,
    read() {
      try {
        return TreeRecord.parse(JSON.parse(readFileSync(file, 'utf8')));
      } catch {
        return null;
      }
    },
    forget: () => rmSync(file, { force: true }),
    write: (record) => writeFileSync(file, JSON.stringify(record)),
    async startAfresh(root) {
      mkdirSync(dir, { recursive: true });
      rmSync(file, { force: true });
      // Moved before it is removed: a git that is still writing there follows the folder, not its name.
      try {
        renameSync(root, join(dir, randomUUID()));
      } catch {
        await removeTree(root);
      }
      for (const name of readdirSync(dir)) await removeTree(join(dir, name));
      return randomUUID();
    },
  };
}
