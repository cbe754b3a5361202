import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export type ObjectFormat = 'sha1' | 'sha256';

export function formatOf(objectId: string): ObjectFormat {
  return objectId.length === 64 ? 'sha256' : 'sha1';
}

export function configText(format: ObjectFormat, bare: boolean): string {
  const core = `[core]\n\trepositoryformatversion = ${format === 'sha1' ? 0 : 1}\n\tbare = ${bare}\n`;
  return format === 'sha1' ? core : `${core}[extensions]\n\tobjectformat = sha256\n`;
}

/**
 * Makes a bare repository, or repairs what a killed process left of one. It is written without `git init`, so
 * no template applies. The caller must be the only user of the folder.
 */
export function ensureBare(path: string, formatIfNew: ObjectFormat): ObjectFormat {
  const config = join(path, 'config');
  const earlier = existsSync(config) ? readFileSync(config, 'utf8') : '';
  const whole = earlier.includes('[core]') && existsSync(join(path, 'objects'));
  if (!whole) rmSync(path, { recursive: true, force: true });
  const format = whole ? (earlier.includes('sha256') ? 'sha256' : 'sha1') : formatIfNew;

  for (const folder of ['objects/pack', 'objects/info', 'refs/heads', 'refs/tags']) {
    mkdirSync(join(path, folder), { recursive: true });
  }
  // HEAD names no commit, so git and git-lfs find no in-tree attributes or settings here.
  ensureText(join(path, 'HEAD'), 'ref: refs/heads/none\n');
  ensureText(config, configText(format, true));
  removeMatching(path, /\.lock$|^gc\.(pid|log)$|^packed-refs\.new$/, false);
  removeMatching(join(path, 'refs'), /\.lock$/, true);
  removeMatching(join(path, 'objects/info'), /\.lock$/, true);
  removeUnfinishedPacks(path);
  return format;
}

/** With its lock file left behind, `git maintenance` would do nothing and report success. */
export function removeUnfinishedPacks(path: string): void {
  rmSync(join(path, 'objects/maintenance.lock'), { force: true });
  removeMatching(join(path, 'objects/pack'), /^\.?tmp|\.(keep|lock)$/, false);
}

function ensureText(file: string, text: string): void {
  if (!existsSync(file) || readFileSync(file, 'utf8') !== text) writeFileSync(file, text);
}

function removeMatching(folder: string, pattern: RegExp, recursive: boolean): void {
  for (const name of readdirSync(folder, { recursive, encoding: 'utf8' })) {
    if (pattern.test(name)) rmSync(join(folder, name), { force: true, recursive: true });
  }
}
