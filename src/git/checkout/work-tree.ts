import { join, relative } from 'node:path';
import { shortSha } from '../../domain/ids.ts';
import type { Clock } from '../../ports/clock.ts';
import { diskFault, reasonIn, showsUnfitTree } from '../faults.ts';
import type { Modules } from '../modules.ts';
import { copyIndex, readTags, writeGitFolder } from './git-folder.ts';
import { fillLfsFiles, hideFromStatus, identityOf, parkLfsFiles, usesLfs } from './lfs-files.ts';
import { type Listing, listTree, onDisk, readable } from './listing.ts';
import { type TreeRecord, type TreeState, treeState } from './slot.ts';
import { findSubmodules, type Tree } from './submodules.ts';
import { type SweepRules, sweep } from './sweep.ts';

export interface Job extends SweepRules {
  readonly slotDir: string;
  readonly modules: Modules;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** One repository whose files are in place: the top one, or a submodule. */
export interface CheckedOut {
  readonly tree: Tree;
  readonly gitData: readonly string[];
  readonly attributesDigest: string;
  /** Call it after setting file times, or the next update would write those files again. */
  refreshIndex(): Promise<void>;
}

/** Brings `tree.root` to exactly its commit, then each submodule. */
export async function checkOut(job: Job, tree: Tree): Promise<CheckedOut[]> {
  const { link, root, commit } = tree;
  const { git } = link.store;
  const [listing, tags] = await Promise.all([listTree(git, commit), readTags(git)]);
  const submodules = await findSubmodules(tree, listing, job.modules);
  job.signal.throwIfAborted();

  const state = treeState(job.slotDir, relative(job.slotDir, root));
  const record = await updateFiles(job, tree, listing, state);
  const index = join(state.dir, record.index);
  const lfsPaths = record.lfsFiles.map(([path]) => path);
  const objects = join(git.gitDir, 'objects');
  const gitFolder = await writeGitFolder(root, {
    commit,
    objects,
    index,
    tags,
    submodules: [...submodules.values()],
  });
  await hideFromStatus(git, root, lfsPaths);

  async function refreshIndex(): Promise<void> {
    const env = { GIT_WORK_TREE: root, GIT_INDEX_FILE: index };
    await git.bytes(['update-index', '-q', '--ignore-submodules', '--refresh'], { cwd: root, env });
    await copyIndex(index, gitFolder);
    await hideFromStatus(git, root, lfsPaths);
    for (const [path, file] of record.lfsFiles) file.identity = identityOf(onDisk(root, path));
    state.write(record);
  }

  const { attributesDigest } = listing;
  const all: CheckedOut[] = [{ tree, gitData: [objects, gitFolder], attributesDigest, refreshIndex }];
  for (const path of listing.submodules.keys()) {
    const submodule = submodules.get(path);
    if (submodule) all.push(...(await checkOut(job, submodule)));
    else await sweep(join(root, readable(path)), new Map(), job);
  }
  job.signal.throwIfAborted();
  return all;
}

async function updateFiles(job: Job, tree: Tree, listing: Listing, state: TreeState): Promise<TreeRecord> {
  const { root } = tree;
  const { git } = tree.link.store;
  const known = state.read();
  // Attributes decide how a file is written, and git does not rewrite files when they change.
  const warm = known?.attributesDigest === listing.attributesDigest ? known : null;
  state.forget();

  const write = async (record: TreeRecord, signal?: AbortSignal): Promise<TreeRecord> => {
    const cleanFolders = await sweep(root, listing.folders, job, record.cleanFolders);
    parkLfsFiles(root, state.dir, record, listing);
    await readTree(tree, join(state.dir, record.index), signal);
    return { ...record, cleanFolders };
  };
  // Updating files in place is quick, and is left to finish because stopping it would make the next one start afresh.
  const record =
    (warm && (await write(warm).catch(() => null))) ??
    (await write(
      {
        index: await state.startAfresh(root),
        attributesDigest: listing.attributesDigest,
        usesLfs: await usesLfs(git, listing),
        cleanFolders: [],
        lfsFiles: [],
      },
      job.signal,
    ));
  state.write({ ...record, lfsFiles: [] });

  if (!record.usesLfs) return record;
  const index = join(state.dir, record.index);
  const lfsFiles = await fillLfsFiles({ tree, index, stateDir: state.dir, clock: job.clock });
  state.write({ ...record, lfsFiles });
  return { ...record, lfsFiles };
}

/** Rewrites each file that differs from the commit or was touched. The mirror defines no filter, so none runs. */
async function readTree({ link, root, commit }: Tree, index: string, signal?: AbortSignal): Promise<void> {
  const args = ['-c', 'checkout.workers=0', 'read-tree', '--reset', '-u', '--no-recurse-submodules', commit];
  const env = { GIT_WORK_TREE: root, GIT_INDEX_FILE: index };
  const { exitCode, stderr } = await link.store.git.attempt(args, { cwd: root, env, signal });
  // Git reports a file that it could not convert or remove, and still exits with 0.
  if (exitCode === 0 && !/^(error|warning: unable)/m.test(stderr)) return;
  if (!showsUnfitTree(stderr) && /: (Permission denied|Input\/output error)$/m.test(stderr))
    throw diskFault(reasonIn(stderr));
  throw new Error(`Cannot check out ${shortSha(commit)}: ${reasonIn(stderr)}`);
}
