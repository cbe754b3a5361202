import type { Dirent } from 'node:fs';
import { opendir } from 'node:fs/promises';
import { posix } from 'node:path';
import { readCheckoutFile } from './checkout-file.ts';
import { MANIFESTS } from './manifests.ts';

const MOST_ENTRIES = 100_000;
const MOST_MANIFESTS = 2000;
const MANIFEST_BYTES = 256 * 1024;
const INSTALLED = new Set(['.git', 'node_modules']);
/** Cargo's `target`, a virtualenv and the like say so themselves. */
const MARKS_OF_A_CACHE = new Set(['CACHEDIR.TAG', 'pyvenv.cfg']);

export interface Package {
  /** Relative to the repository, whose own is `.`. */
  readonly folder: string;
  readonly name: string | null;
}

export interface Survey {
  readonly packages: readonly Package[];
  /** The regular files that have one of the names asked for. */
  readonly files: readonly string[];
  /** False if a limit ended it. The folders above a file that it did find were all read. */
  readonly complete: boolean;
}

async function entriesOf(folder: string, most: number): Promise<Dirent[]> {
  const entries: Dirent[] = [];
  for await (const entry of await opendir(folder, { bufferSize: 256 })) {
    if (entries.push(entry) > most) break;
  }
  return entries;
}

async function readPackage(root: string, path: string): Promise<Package[]> {
  const bytes = await readCheckoutFile(root, path, MANIFEST_BYTES).catch(() => null);
  const name = bytes === null ? null : MANIFESTS.get(posix.basename(path))?.(new TextDecoder().decode(bytes));
  return name === undefined ? [] : [{ folder: posix.dirname(path), name }];
}

/** Looks through a checkout from the top down, and follows no link. `root` is a real path. */
export async function surveyCheckout(root: string, fileNames: ReadonlySet<string>): Promise<Survey> {
  const packages: Package[] = [];
  const files: string[] = [];
  const folders = ['.'];
  let [entriesLeft, manifestsLeft] = [MOST_ENTRIES, MOST_MANIFESTS];
  for (const folder of folders) {
    const entries = await entriesOf(posix.join(root, folder), entriesLeft).catch(() => []);
    entriesLeft -= entries.length;
    if (entriesLeft < 0 || manifestsLeft < 0) return { packages, files, complete: false };
    if (entries.some(({ name }) => MARKS_OF_A_CACHE.has(name))) continue;
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = posix.join(folder, entry.name);
      if (entry.isDirectory() && !INSTALLED.has(entry.name)) folders.push(path);
      if (!entry.isFile()) continue;
      if (fileNames.has(entry.name)) files.push(path);
      if (!MANIFESTS.has(entry.name)) continue;
      manifestsLeft -= 1;
      packages.push(...(await readPackage(root, path)));
    }
  }
  return { packages, files, complete: true };
}
