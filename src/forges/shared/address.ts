import { UsageError } from '../../domain/errors.ts';
import { parseAddress, type RepoAddress, segmentsOf } from '../../domain/repo-address.ts';

export interface ForgeAddress extends RepoAddress {
  /** Where the forge's pages are. For an SSH address it is a guess: HTTPS on the same host. */
  readonly webOrigin: string;
  readonly segments: readonly string[];
}

export function forgeAddress(repo: string): ForgeAddress {
  const address = parseAddress(repo.trim());
  if (address.hostname === '' || address.kind === 'other') throw notARepo();
  const webOrigin = address.kind === 'http' ? address.origin : `https://${address.hostname}`;
  return { ...address, webOrigin, segments: segmentsOf(address) };
}

/** For forges whose repositories are `owner/name`. `root` includes the sub-path that the forge lives under. */
export function ownerAndName(address: ForgeAddress): { root: string; owner: string; name: string } {
  const [owner, name] = address.segments.slice(-2);
  if (owner === undefined || name === undefined) throw notARepo();
  const subPath = address.segments.slice(0, -2).map(encodeURIComponent);
  return { root: [address.webOrigin, ...subPath].join('/'), owner, name };
}

export function withoutFinalSlash(url: string): string {
  return url.replace(/\/+$/, '');
}

/** A branch name as part of a URL's path, with its slashes kept. */
export function encodePath(name: string): string {
  return name.split('/').map(encodeURIComponent).join('/');
}

// The address is not repeated, since it may hold a password.
function notARepo(): UsageError {
  return new UsageError(
    'The repository address does not name a repository on a forge.',
    'Give its clone URL, such as https://host/owner/name or git@host:owner/name.git.',
  );
}
