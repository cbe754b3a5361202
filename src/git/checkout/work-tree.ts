import { join, relative } from 'node:path';
import { CandidateFault } from '../../domain/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Modules } from '../modules.ts';
import { copyIndex, writeGitFolder } from './git-folder.ts';
import { fillLfsFiles, hideFromStatus, identityOf, parkLfsFiles, usesLfs } from './lfs-files.ts';
import { type Listing, listTree, onDisk, readable } from './listing.ts';
import { readTree, UnfitTree } from './read-tree.ts';
import { type TreeRecord, type TreeState, treeState } from './slot.ts';
import { findSubmodules, type Tree } from './submodules.ts';
import { type SweepRules, sweep } from './sweep.ts';

export interface Job extends SweepRules {
  readonly slotDir: string;
  /** Read each repository in full first. */
  readonly checksHealth: boolean;
  /** False for a part of a commit, since git would show the rest. */
  readonly withGit: boolean;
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
  const { health } = tree.link.store;
  if (job.checksHealth) await health.check('the base is tested alone', job.signal);
  try {
    return await writeTree(job, tree);
  } catch (error) {
    // To git, a file in a folder that it cannot read is a file that is not there.
    if (error instanceof CandidateFault) await health.check(error.message, job.signal);
    throw error;
  }
}

/** All that a PR has of a submodule is its commit, so that is at fault for whatever is wrong inside. */
export function inSubmodule(path: string, error: unknown): unknown {
  if (!(error instanceof CandidateFault)) return error;
  const Fault = error instanceof UnfitTree ? UnfitTree : CandidateFault;
  return new Fault(`In the submodule ${JSON.stringify(path)}: ${error.message}`, error.remedy, [path]);
}

async function writeTree(job: Job, tree: Tree): Promise<CheckedOut[]> {
  const { link, root, commit } = tree;
  const { git } = link.store;
  const [listing, tags] = await Promise.all([listTree(git, commit), job.withGit ? tree.tags() : '']);
  const submodules = await findSubmodules(tree, listing, job.modules);
  job.signal.throwIfAborted();

  const state = treeState(job.slotDir, relative(job.slotDir, root));
  const record = await updateFiles(job, tree, listing, state);
  const index = join(state.dir, record.index);
  const lfsPaths = record.lfsFiles.map(([path]) => path);
  const objects = join(git.gitDir, 'objects');
  const content = {
    commit,
    base: tree.base,
    objects,
    index,
    tags,
    submodules: [...submodules.values()],
  };
  const gitFolder = job.withGit ? await writeGitFolder(root, content) : null;
  link.store.lend(root, { commit, tags });
  if (gitFolder) await hideFromStatus(git, root, lfsPaths);

  async function refreshIndex(): Promise<void> {
    const env = { GIT_WORK_TREE: root, GIT_INDEX_FILE: index };
    await git.bytes(['update-index', '-q', '--ignore-submodules', '--refresh'], { cwd: root, env });
    if (gitFolder) {
      await copyIndex(index, gitFolder);
      await hideFromStatus(git, root, lfsPaths);
    }
    for (const [path, file] of record.lfsFiles) file.identity = identityOf(onDisk(root, path));
    state.write(record);
  }

  const { attributesDigest } = listing;
  const all: CheckedOut[] = [
    { tree, gitData: gitFolder ? [objects, gitFolder] : [], attributesDigest, refreshIndex },
  ];
  for (const path of listing.submodules.keys()) {
    const submodule = submodules.get(path);
    try {
      if (submodule) all.push(...(await checkOut(job, submodule)));
      else await sweep(join(root, readable(path)), new Map(), job);
    } catch (error) {
      throw inSubmodule(readable(path), error);
    }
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
