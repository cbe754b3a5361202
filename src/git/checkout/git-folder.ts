import { constants, mkdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CommitSha } from '../../domain/ids.ts';
import { configText, formatOf } from '../bare.ts';
import type { Plumbing } from '../plumbing.ts';
import type { Submodule } from './submodules.ts';

/** The tags, as the text of a `packed-refs` file. */
export function readTags(git: Plumbing): Promise<Buffer> {
  return git.bytes(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']);
}

/**
 * Writes the `.git` that the gate sees. It reads the mirror's objects and has no remote. The lane never reads
 * it and replaces it before each run, so no hook, setting or index flag put there has any effect.
 */
export async function writeGitFolder(
  root: string,
  content: {
    commit: CommitSha;
    objects: string;
    index: string;
    tags: Buffer;
    submodules: readonly Submodule[];
  },
): Promise<string> {
  const folder = join(root, '.git');
  mkdirSync(folder);
  for (const name of ['objects/info', 'refs/heads', 'refs/tags', 'hooks']) {
    mkdirSync(join(folder, name), { recursive: true });
  }
  writeFileSync(join(folder, 'HEAD'), `${content.commit}\n`);
  writeFileSync(
    join(folder, 'config'),
    configText(formatOf(content.commit), false) + content.submodules.map(registration).join(''),
  );
  writeFileSync(join(folder, 'objects/info/alternates'), `${content.objects}\n`);
  writeFileSync(join(folder, 'packed-refs'), content.tags);
  await copyIndex(content.index, folder);
  return folder;
}

export async function copyIndex(index: string, folder: string): Promise<void> {
  await copyFile(index, join(folder, 'index'), constants.COPYFILE_FICLONE);
  // Git compares the content of files that are as new as the index, so the copy keeps that time.
  const { atime, mtime } = statSync(index);
  utimesSync(join(folder, 'index'), atime, mtime);
}

/** With this, a build script's `git submodule update --init` finds nothing to do or to write. */
function registration({ name, link }: Submodule): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return `[submodule ${quoted(name)}]\n\tactive = true\n\turl = ${quoted(link.address.url)}\n`;
}
