/** Where a repository is, read as `git clone` would. */
export interface RepoAddress {
  readonly kind: 'local' | 'http' | 'ssh' | 'git' | 'other';
  /** What git is given. It holds no password, so it may be shown. */
  readonly url: string;
  /** Scheme, host and port. All local paths share one. */
  readonly origin: string;
  /** In lower case. Empty for a local repository or a malformed URL. */
  readonly hostname: string;
  /** Empty for the protocol's own. */
  readonly port: string;
  /** A local repository's folder, or else the end of `url` that follows the host. */
  readonly path: string;
  /** Such as `owner/app`. */
  readonly name: string;
  /** For HTTP only. An SSH user stays in `url`. */
  readonly user: string | null;
  readonly password: string | null;
}

// The last `@` ends the login, since people paste passwords without encoding them.
const WITH_SCHEME = /^([a-z][a-z0-9+.-]*):\/\/(?:([^/]*)@)?([^/]*)(.*)$/is;
const SCP_LIKE = /^(?:[^/@]*@)?(\[[^\]/]+\]|[^/:]+):(.*)$/s;
// Some hosts take a token in place of the user name. No one's name is this long and this plain.
const TOKEN_LIKE = /^(?=.*\d)\w{32,}$|^(gh[pousr]_|github_pat_|glpat-)/;
const KINDS = new Map<string, RepoAddress['kind']>([
  ['http', 'http'],
  ['https', 'http'],
  ['ssh', 'ssh'],
  ['git+ssh', 'ssh'],
  ['git', 'git'],
]);

/** It never throws: any text that is no URL and no `host:path` is a local path. */
export function parseAddress(text: string): RepoAddress {
  const [, scheme, login = '', host = '', path = ''] = WITH_SCHEME.exec(text) ?? [];
  if (scheme === undefined) return parseWithoutScheme(text);
  if (/^file$/i.test(scheme)) return local(text, decode(URL.parse(`file://${path}`)?.pathname ?? path));

  const kind = KINDS.get(scheme.toLowerCase()) ?? 'other';
  const { hostname = '', port = '', pathname = path } = URL.parse(text) ?? {};
  const [user = '', ...afterUser] = login.split(':');
  const address = {
    kind,
    url: `${scheme}://${user && `${user}@`}${host}${path}`,
    origin: `${scheme}://${host}`.toLowerCase(),
    hostname: hostname.toLowerCase(),
    port: kind === 'ssh' && port === '22' ? '' : port,
    path,
    name: nameIn(pathname),
    user: null,
    password: afterUser.length > 0 ? decode(afterUser.join(':')) : null,
  };
  if (kind !== 'http') return address;
  return {
    ...address,
    url: `${scheme.toLowerCase()}://${host}${path}`,
    origin: URL.parse(address.origin)?.origin ?? address.origin,
    user: decode(user) || null,
    password: address.password ?? (TOKEN_LIKE.test(user) ? '' : null),
  };
}

function parseWithoutScheme(text: string): RepoAddress {
  const [, host, path = text] = SCP_LIKE.exec(text) ?? [];
  if (host === undefined) return local(text, path);
  const hostname = host.toLowerCase();
  return { ...local(text, path), kind: 'ssh', origin: `ssh://${hostname}`, hostname };
}

function local(url: string, path: string): RepoAddress {
  const noHost = { origin: 'file://', hostname: '', port: '', user: null, password: null };
  return { ...noHost, kind: 'local', url, path, name: nameIn(path) };
}

/** A path with no slash at either end and no `.git`. */
export function nameIn(path: string): string {
  const parts = path.split('/').filter(Boolean);
  return parts.join('/').replace(/\/?\.git$/, '');
}

/** The parts of the name, decoded. */
export function segmentsOf({ name }: RepoAddress): string[] {
  return name.split('/').flatMap((part) => (part === '' || part === '.' ? [] : decode(part)));
}

/** The parts of the address as it was written that must never be shown. */
export function secretsOf({ user, password }: RepoAddress): string[] {
  const userIsToken = user !== null && (password === '' || password === 'x-oauth-basic');
  return [userIsToken ? user : password].filter((value): value is string => Boolean(value));
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
