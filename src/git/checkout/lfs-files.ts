import { createHash } from 'node:crypto';
import { chmodSync, constants, existsSync, lstatSync, mkdirSync, renameSync, unlinkSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CandidateFault } from '../../domain/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import { removeTree } from '../../system/remove-tree.ts';
import { asLines, type Plumbing } from '../plumbing.ts';
import { stamp } from '../stamps.ts';
import { dropIfDamaged, ensureObjects, type LfsFile, objectPath } from './lfs-objects.ts';
import { type Listing, onDisk, readable, readBlobs } from './listing.ts';
import type { TreeRecord } from './slot.ts';
import type { Tree } from './submodules.ts';

// The lane puts LFS content in place itself. As a filter, git-lfs would read the PR's own `.lfsconfig`.

const LONGEST_POINTER_BYTES = 1024;
const POINTER = /^version https:\/\/\S+\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;

export async function usesLfs(git: Plumbing, listing: Listing): Promise<boolean> {
  const texts = await readBlobs(git, listing.attributes);
  return [...texts.values()].some((text) => text.includes('filter=lfs'));
}

/** Moves untouched LFS files aside, since git would put their pointers back and they would be copied again. */
export function parkLfsFiles(root: string, stateDir: string, record: TreeRecord, listing: Listing): void {
  for (const [path, { oid, identity }] of record.lfsFiles) {
    const nameAt = path.lastIndexOf('/') + 1;
    const stillThere =
      listing.folders.get(path.slice(0, nameAt))?.entries().get(path.slice(nameAt)) === 'file';
    if (!stillThere || identityOf(onDisk(root, path)) !== identity) continue;
    mkdirSync(join(stateDir, 'parked'), { recursive: true });
    renameSync(onDisk(root, path), parkedPath(stateDir, path, oid));
  }
}

/** Replaces each pointer with its content. */
export async function fillLfsFiles(job: {
  tree: Tree;
  index: string;
  stateDir: string;
  clock: Clock;
}): Promise<TreeRecord['lfsFiles']> {
  const { tree, stateDir } = job;
  const files = await findPointers(tree, job.index);
  const toCopy = files.filter(({ path, oid }) => !existsSync(parkedPath(stateDir, path, oid)));
  for (const oid of new Set(toCopy.map((file) => file.oid))) await dropIfDamaged(tree.link, oid);
  if (files.length > 0) await ensureObjects(tree, files);
  const filled: TreeRecord['lfsFiles'] = [];
  for (const { path, oid } of files) {
    tree.link.signal?.throwIfAborted();
    const target = onDisk(tree.root, path);
    const pointer = lstatSync(target);
    if (!pointer.isFile()) {
      const message = `${JSON.stringify(readable(path))} clashes with another path on this file system.`;
      throw new CandidateFault(message, 'Rename one of them, and push the new head.', [readable(path)]);
    }
    const parked = parkedPath(stateDir, path, oid);
    unlinkSync(target);
    if (existsSync(parked)) renameSync(parked, target);
    else
      await copyFile(
        objectPath(tree.link, oid),
        target,
        constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL,
      );
    chmodSync(target, pointer.mode);
    stamp(objectPath(tree.link, oid), job.clock);
    filled.push([path, { oid, identity: identityOf(target) }]);
  }
  await removeTree(join(stateDir, 'parked'));
  return filled;
}

/** The gate's git has no LFS filter, and would otherwise show these files as changed. */
export async function hideFromStatus(git: Plumbing, root: string, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return;
  await git.bytes(['update-index', '--assume-unchanged', '-z', '--stdin'], {
    cwd: root,
    env: { GIT_WORK_TREE: root, GIT_INDEX_FILE: join(root, '.git/index') },
    input: Buffer.from(paths.map((path) => `${path}\0`).join(''), 'latin1'),
  });
}

export async function findPointers({ link, root }: Tree, index: string): Promise<LfsFile[]> {
  const { git } = link.store;
  const listed = await git.bytes(['ls-files', '--stage', '-z', '--', ':(attr:filter=lfs)'], {
    cwd: root,
    env: { GIT_WORK_TREE: root, GIT_INDEX_FILE: index },
  });
  const entries = listed
    .toString('latin1')
    .split('\0')
    .flatMap((record) => {
      const [, blob, path] = /^100\d+ (\w+) 0\t(.+)$/s.exec(record) ?? [];
      return blob && path ? [{ blob, path }] : [];
    });
  const input = asLines(entries.map(({ blob }) => blob));
  const sizes = await git.lines(['cat-file', '--batch-check=%(objectsize)', '--buffer'], { input });
  const small = entries.filter((_, at) => Number(sizes[at]) < LONGEST_POINTER_BYTES);
  const texts = await readBlobs(
    git,
    small.map(({ blob }) => blob),
  );
  // A file that was committed without the filter is no pointer, and stays as it is.
  return small.flatMap((entry) => {
    const [, oid, size] = POINTER.exec(texts.get(entry.blob) ?? '') ?? [];
    return oid && Number(size) > 0 ? [{ ...entry, oid, size: Number(size) }] : [];
  });
}

/** Any write changes the ctime, which a process cannot set back. */
export function identityOf(file: Buffer): string {
  const stats = lstatSync(file, { bigint: true, throwIfNoEntry: false });
  return stats?.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeNs}` : '';
}

function parkedPath(stateDir: string, path: string, oid: string): string {
  return join(stateDir, 'parked', createHash('sha256').update(`${oid} ${path}`).digest('hex'));
}
