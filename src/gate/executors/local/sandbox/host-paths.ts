import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

const MOST_LINKS = 40;

export interface Trace {
  /** Where the path leads. If nothing is there, the first part of it that is missing. */
  readonly real: string;
  readonly exists: boolean;
  /** The links on the way, which the sandbox needs too if the path is to work there. */
  readonly links: readonly { readonly path: string; readonly target: string }[];
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || folder === '/' || path.startsWith(`${folder}/`);
}

export function lstatOrNull(path: string): Stats | null {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) ?? null;
  } catch {
    return null;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export function trace(path: string): Trace {
  const links: { path: string; target: string }[] = [];
  const ahead = resolve(path).split('/');
  let real = '/';
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (name === '') continue;
    real = join(real, name);
    const info = lstatOrNull(real);
    if (info === null || links.length > MOST_LINKS) return { real, exists: false, links };
    if (!info.isSymbolicLink()) continue;
    const target = readlinkSync(real);
    links.push({ path: real, target });
    ahead.unshift(...target.split('/'));
    real = target.startsWith('/') ? '/' : dirname(real);
  }
  return { real, exists: true, links };
}
