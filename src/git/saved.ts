import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CommitSha } from '../domain/ids.ts';
import { asDiskFault } from './faults.ts';
import type { Store } from './store.ts';

// A signature or a resolver may give another result each time, and a candidate must be the same when it is built
// again. So each such commit is saved under a hash of its inputs, for as long as the mirror keeps the commit.

/** The commit that was saved for these inputs, if it is still there. */
export async function findSaved(store: Store, inputs: unknown): Promise<CommitSha | null> {
  const commit = commitIn(fileFor(store, inputs));
  return commit && (await store.lacking([commit])).length === 0 ? commit : null;
}

export async function save(store: Store, inputs: unknown, commit: CommitSha): Promise<CommitSha> {
  await store.keep([commit]);
  try {
    mkdirSync(folderOf(store), { recursive: true });
    writeFileSync(fileFor(store, inputs), commit, { flush: true });
  } catch (error) {
    throw asDiskFault(error);
  }
  return commit;
}

/** Call it after the store has released its unused commits. */
export function forgetReleased(store: Store): void {
  const folder = folderOf(store);
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (!store.isKept(commitIn(join(folder, name)) ?? '')) rmSync(join(folder, name), { force: true });
  }
}

function folderOf({ git }: Store): string {
  return join(git.gitDir, 'saved');
}

function fileFor(store: Store, inputs: unknown): string {
  return join(folderOf(store), createHash('sha256').update(JSON.stringify(inputs)).digest('hex'));
}

function commitIn(file: string): CommitSha | undefined {
  return existsSync(file) ? CommitSha.safeParse(readFileSync(file, 'utf8')).data : undefined;
}
