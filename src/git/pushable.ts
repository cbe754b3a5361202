import { accessSync, constants, existsSync } from 'node:fs';
import { join } from 'node:path';
import { LaneFault } from '../domain/errors.ts';
import { branchRef, isBranchName } from '../domain/ref-names.ts';
import { badBranchName, remoteFault } from './faults.ts';
import { rebuildingIfDamaged } from './fetch.ts';
import type { Exchange } from './launcher.ts';
import { exchange, type Link } from './link.ts';

export async function checkPushable(link: Link, branch: string): Promise<void> {
  if (!isBranchName(branch)) throw badBranchName(branch);
  const { kind, path, url } = link.address;
  const gitDir = kind === 'local' ? findGitDir(path) : undefined;
  if (gitDir !== undefined) return checkLocal(link, gitDir, branch);
  // This matches no ref, so it only asks the server whether it would take a push from this account.
  const ask = (): Promise<Exchange> =>
    exchange(link, ['push', '--dry-run'], ['refs/lane/none/*:refs/lane/none/*']);
  // The lane may ask this before its first fetch, so a damaged copy cannot be left for a fetch to replace.
  const result = await link.store.lock.use(() => rebuildingIfDamaged(link.store, ask));
  if (result.exitCode !== 0 && !result.stderr.includes('No refs in common'))
    throw remoteFault(url, result.stderr);
}

export function checkedOutFault(branch: string, where: string): LaneFault {
  return new LaneFault(
    'rules',
    `The branch ${branch} is checked out in ${where}, so git will not push to it.`,
    'Use a bare repository, switch that working copy to another branch, or run `git config receive.denyCurrentBranch updateInstead` there.',
  );
}

/** The places that git tries for a path, in its order. */
function findGitDir(path: string): string | undefined {
  const isGitDir = (place: string): boolean =>
    existsSync(place.endsWith('/.git') ? place : join(place, 'HEAD'));
  return [join(path, '.git'), path, `${path}.git/.git`, `${path}.git`].find(isGitDir);
}

async function checkLocal(link: Link, gitDir: string, branch: string): Promise<void> {
  const ask = (...args: string[]): Promise<Exchange> =>
    link.transport({ address: link.address, gitDir, args, signal: link.signal });
  checkWritable(gitDir);
  const listed = await ask('worktree', 'list', '--porcelain', '-z');
  if (listed.exitCode !== 0) throw remoteFault(link.address.url, listed.stderr);
  const holder = listed.stdout
    .split('\0\0')
    .map((record) => record.split('\0'))
    .find((fields) => fields.includes(`branch ${branchRef(branch)}`));
  if (!holder) return;
  const setting = await ask('config', '--get', 'receive.denyCurrentBranch');
  if (setting.stdout.trim().toLowerCase() === 'updateinstead') return;
  throw checkedOutFault(branch, holder[0]?.slice('worktree '.length) ?? link.address.url);
}

function checkWritable(gitDir: string): void {
  for (const folder of [join(gitDir, 'objects'), join(gitDir, 'refs/heads')].filter(existsSync)) {
    try {
      accessSync(folder, constants.W_OK);
    } catch {
      throw new LaneFault(
        'auth',
        `The lane may not write to ${folder}.`,
        "Give the lane's user write access to that repository (under systemd, also list it in ReadWritePaths).",
      );
    }
  }
}
