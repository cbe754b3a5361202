import { existsSync, realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { ExplainedError, UsageError } from '../domain/errors.ts';
import { nameIn, parseAddress, type RepoAddress } from '../domain/repo-address.ts';
import { FORGE_NAMES, type ForgeName } from '../domain/settings.ts';

/** The forge is known, and cannot give the guarantee that the lane needs. */
export class UnsupportedForge extends ExplainedError {}

const KNOWN_HOSTS: readonly (readonly [RegExp, ForgeName | 'bitbucket'])[] = [
  [/^((www|ssh)\.)?github\.com$|\.ghe\.com$/, 'github'],
  [/^((www|altssh)\.)?gitlab\.com$/, 'gitlab'],
  [/^(ssh\.)?dev\.azure\.com$|\.visualstudio\.com$/, 'azure'],
  [/^(gitea\.com|codeberg\.org)$/, 'gitea'],
  [/^((www|altssh)\.)?bitbucket\.org$/, 'bitbucket'],
];

// The text is never echoed: a malformed URL may still hold a password.
function malformed(cause: string): UsageError {
  return new UsageError(
    `The repository ${cause}.`,
    'Give a path, or an address as for `git clone`: https://host/owner/name or git@host:owner/name.',
  );
}

function checkUrl(repo: string, { kind }: RepoAddress): void {
  const url = URL.parse(repo);
  if (url === null) throw malformed('is not a valid URL');
  if (kind === 'other') throw malformed(`uses ${url.protocol}//, which the lane does not speak`);
  try {
    if (kind === 'local') fileURLToPath(url);
  } catch {
    throw malformed('is not a valid file:// URL; that has three slashes, and %25 for a percent sign');
  }
}

/** Throws a `UsageError` for an address that the lane cannot use. */
export function parseRepo(repo: string): RepoAddress {
  if (repo.trim() === '') throw malformed('has an empty address');
  if (repo.startsWith('-') || /\p{Cc}/u.test(repo)) throw malformed('is neither a path nor a URL');
  if (/^[\w+.-]+::/.test(repo)) throw malformed('names a git remote helper, which the lane does not run');
  const address = parseAddress(repo);
  const isUrl = /^[a-z][a-z0-9+.-]*:\/\//i.test(repo);
  if (isUrl) checkUrl(repo, address);
  // With a slash missing, `https:/host/app` reads as SSH to a host called https.
  const badHost = /^(-|$)/.test(address.hostname) || (!isUrl && /^https?$/.test(address.hostname));
  if (address.kind !== 'local' && badHost) throw malformed('has no valid host');
  return address;
}

/**
 * The forge that was named, else that of a well-known host, else plain git for all but HTTP. Throws
 * `UnsupportedForge` for Bitbucket, and a `UsageError` where the forge must be named.
 */
export function detectForge(repo: string, named?: string): ForgeName {
  const address = parseRepo(repo);
  const known = KNOWN_HOSTS.find(([host]) => host.test(address.hostname));
  const name = named ?? known?.[1] ?? (address.kind === 'http' ? undefined : 'git');
  if (name === 'bitbucket') {
    throw new UnsupportedForge(
      'Bitbucket is not supported: its merge call cannot be pinned to a head, so an untested commit could land.',
      'Choose the forge `git` to land its branches by push, or merge in Bitbucket itself.',
    );
  }
  const forge = FORGE_NAMES.find((each) => each === name);
  if (forge !== undefined) return forge;
  throw new UsageError(
    named === undefined && address.kind !== 'local'
      ? `The host ${address.hostname} does not say which forge it runs.`
      : `There is no forge called "${named}".`,
    `Name one of ${FORGE_NAMES.join(', ')} with --forge, or with \`forge\` in the configuration; git treats branches as PRs.`,
  );
}

/** Equal for all spellings of one repository: with or without `.git`, a user name or a symlink. */
export function repoIdentity(repo: string): string {
  const address = parseRepo(repo);
  if (address.kind !== 'local') {
    const ignoresCase = KNOWN_HOSTS.some(([host]) => host.test(address.hostname));
    const path = ignoresCase ? address.name.toLowerCase() : address.name;
    return `${address.hostname}${address.port === '' ? '' : `:${address.port}`}/${path}`;
  }
  // `app` and `app.git` may be two repositories; git tries the second only when the first is missing.
  const path = address.path.replace(/(?<=.)\/$/, '');
  const found = [path, `${path}.git`].find((each) => existsSync(each));
  return (found === undefined ? path : realpathSync(found)).replace(/\/\.git$/, '');
}

/** The last part of the address, such as `app`. */
export function repoName(repo: string): string {
  return nameIn(repoIdentity(repo)).split('/').at(-1) ?? '';
}

/** `PR[@SHA]`. The PR stays as it was typed: only the lane knows whether `12` is a number or a branch. */
export function parsePrArgument(text: string): { pr: string | number; head_sha?: string } {
  const [, pr = text.trim(), sha] = /^(.*)@([0-9a-f]{7,64})$/i.exec(text.trim()) ?? [];
  if (pr === '') {
    throw new UsageError(
      `"${text}" names no PR.`,
      'Give a branch, a number or a URL, with @SHA after it to pin the head.',
    );
  }
  return sha === undefined ? { pr } : { pr, head_sha: sha.toLowerCase() };
}
