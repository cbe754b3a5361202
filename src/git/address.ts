import { posix, resolve } from 'node:path';
import { parseAddress, type RepoAddress } from '../domain/repo-address.ts';

/** Makes a relative address absolute. A submodule's `./` and `../` start at `parent`, which holds it. */
export function resolveAddress(text: string, parent?: RepoAddress): RepoAddress {
  if (!parent || !/^\.\.?\//.test(text)) {
    const address = parseAddress(text);
    return address.kind === 'local' && address.path === text ? parseAddress(resolve(text)) : address;
  }
  const { kind, url, path } = parent;
  if (kind === 'local') return parseAddress(resolve(path, text));
  return parseAddress(url.slice(0, url.length - path.length) + posix.join(path, text));
}
