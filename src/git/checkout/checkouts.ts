import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { CandidateFault, LaneFault, messageOf } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Checkout, Checkouts } from '../../ports/repository.ts';
import { createKeyedLock } from '../../system/keyed-lock.ts';
import { removeTree } from '../../system/remove-tree.ts';
import { asDiskFault } from '../faults.ts';
import { isFolder } from '../files.ts';
import type { Link } from '../link.ts';
import type { Modules } from '../modules.ts';
import { GitFailed } from '../plumbing.ts';
import { ageMs, stamp } from '../stamps.ts';
import type { Tags } from '../tags.ts';
import { fileTimes } from './file-times.ts';
import { UnfitTree } from './read-tree.ts';
import type { Tree } from './submodules.ts';
import { checkOut } from './work-tree.ts';

export interface Wanted {
  readonly commit: CommitSha;
  readonly base: CommitSha;
  /** A commit with only some of the files, to check out in its place. */
  readonly part?: CommitSha | undefined;
}

type Request = Wanted & { readonly slot: number };

export interface CheckoutSetup {
  readonly dir: string;
  readonly link: Link;
  readonly modules: Modules;
  readonly tags: Pick<Tags, 'read'>;
  /** The lane's branch, once it is known. */
  readonly branch: () => string | null;
  readonly clock: Clock;
}

export function topTree(
  setup: CheckoutSetup,
  { commit, base, part }: Wanted,
  root: string,
  signal: AbortSignal,
): Tree {
  const link = { ...setup.link, signal };
  return {
    link,
    root,
    commit: part ?? commit,
    depth: 0,
    base: { commit: base, branch: setup.branch() },
    tags: () => setup.tags.read(link),
    trusted: async () => base,
  };
}

export interface Slots extends Checkouts {
  prepare(request: Request, signal: AbortSignal): Promise<Checkout>;
  removeUnused(forMs: number): Promise<void>;
}

export function createCheckouts(setup: CheckoutSetup): Slots {
  const { dir, modules, clock } = setup;
  const { store } = setup.link;
  // A cancelled preparation may still be ending when the slot's next one starts.
  const inTurn = createKeyedLock();

  async function fill(slotDir: string, request: Request, signal: AbortSignal): Promise<Checkout> {
    const { commit, base, part } = request;
    signal.throwIfAborted();
    const rebuilds = store.rebuilds();
    store.expectSound(rebuilds);
    mkdirSync(slotDir, { recursive: true });
    stamp(join(slotDir, 'used'), clock);
    const root = join(slotDir, 'work');
    const startedNs = statSync(join(slotDir, 'used'), { bigint: true }).ctimeNs;
    const folderMode = statSync(slotDir).mode & 0o7777;
    // The lane tests the base alone when runs have failed, and damage that only the gate's git meets may be why.
    const checksHealth = commit === base && !part;
    const job = { slotDir, startedNs, folderMode, checksHealth, withGit: !part, modules, clock, signal };
    const tree = topTree(setup, request, root, signal);
    const repositories = await checkOut(job, tree).finally(() => store.expectSound(rebuilds));
    const gitData = [...new Set(repositories.flatMap((repository) => repository.gitData))];
    return { path: root, gitData, ...fileTimes(root, repositories, join(slotDir, 'clock')) };
  }

  async function fillOrStartAgain(slotDir: string, request: Request, signal: AbortSignal): Promise<Checkout> {
    try {
      return await fill(slotDir, request, signal);
    } catch (error) {
      if (signal.aborted || !mayBeTheSlot(error)) throw error;
      await removeTree(isFolder(dir) ? slotDir : dir);
      return fill(slotDir, request, signal);
    }
  }

  const prepare: Slots['prepare'] = (request, signal) => {
    const name = String(request.slot);
    return inTurn(name, () =>
      fillOrStartAgain(join(dir, name), request, signal).catch((error: unknown) => {
        throw signal.aborted ? error : explained(asDiskFault(error), join(dir, name));
      }),
    );
  };

  async function remove(isDue: (name: string, slotDir: string) => boolean): Promise<void> {
    for (const name of existsSync(dir) ? readdirSync(dir) : []) {
      const slotDir = join(dir, name);
      if (!isDue(name, slotDir)) continue;
      // Moved first, so that a checkout does not wait for the removal.
      const doomed = join(dir, `old-${randomUUID()}`);
      await inTurn(
        name,
        async () => existsSync(slotDir) && isDue(name, slotDir) && renameSync(slotDir, doomed),
      );
      await removeTree(doomed);
    }
  }

  return {
    prepare,
    discard: (isInUse) => remove((name) => !isInUse(Number(name))),
    removeUnused: (forMs) => remove((_, slotDir) => ageMs(join(slotDir, 'used'), clock) >= forMs),
  };
}

/** Whether something that was done to the slot's folder could explain the error. */
function mayBeTheSlot(error: unknown): boolean {
  if (error instanceof UnfitTree || error instanceof GitFailed) return true;
  return !(error instanceof LaneFault || error instanceof CandidateFault);
}

function explained(error: unknown, slotDir: string): LaneFault | CandidateFault {
  if (error instanceof LaneFault || error instanceof CandidateFault) return error;
  if (error instanceof Error && 'code' in error && error.code === 'ENAMETOOLONG' && 'path' in error) {
    const path = relative(join(slotDir, 'work'), String(error.path));
    const message = `A path is too long for this file system: ${JSON.stringify(path.slice(0, 200))}…`;
    return new CandidateFault(message, 'Give it a shorter one, and push the new head.', [path]);
  }
  return new LaneFault(
    'disk',
    `The checkout in ${slotDir} could not be made, even from nothing: ${messageOf(error)}`,
    'Check the disk, and that nothing else writes to that folder. The lane goes on by itself.',
  );
}
