import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { LaneFault } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { RepoAddress } from '../../domain/repo-address.ts';
import { resolveAddress } from '../address.ts';
import { writeCommit } from '../commits.ts';
import type { Config } from '../environment.ts';
import { reasonIn, remoteFault } from '../faults.ts';
import type { Link } from '../link.ts';
import { asLines } from '../plumbing.ts';
import { readable, readSettings } from './listing.ts';
import type { Tree } from './submodules.ts';

export interface LfsFile {
  readonly path: string;
  /** The pointer's blob. */
  readonly blob: string;
  readonly oid: string;
  readonly size: number;
}

/** The server answered, and has no such object, or not as the pointer describes it. */
const NO_SUCH_OBJECT =
  /^\[[0-9a-f]{64}\] |remote missing object|object .*(does not exist|not found)|expected OID|LFS: .*(expected|size)/im;

export function objectPath({ store }: Link, oid: string): string {
  return join(store.git.gitDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid);
}

/** Downloads what the lane's store lacks. git-lfs runs in the bare mirror, where it sees no file of the PR. */
export async function ensureObjects(tree: Tree, files: readonly LfsFile[]): Promise<void> {
  const { link } = tree;
  const endpoint = await trustedEndpoint(tree);
  const isMissing = ({ oid, size }: LfsFile): boolean =>
    statSync(objectPath(link, oid), { throwIfNoEntry: false })?.size !== size;
  const wanted = files.filter(isMissing);
  if (wanted.length === 0) return;

  const { git } = link.store;
  // git-lfs fetches by commit, so it gets one that holds these pointers and nothing else.
  const entries = [...new Set(wanted.map(({ blob }) => `100644 blob ${blob}\t${blob}`))];
  const [pointers = ''] = await git.lines(['mktree'], { input: asLines(entries) });
  const commit = await writeCommit(git, { tree: pointers, parents: [], seconds: 0, message: 'LFS pointers' });
  const { kind, path, url } = link.address;
  const config: Config = [
    ['remote.origin.url', kind === 'local' ? pathToFileURL(path).href : url],
    ...(endpoint ? [['lfs.url', endpoint.url] as const] : []),
    // Relative, because git-lfs applies it to a local remote as well.
    ['lfs.storage', 'lfs'],
    ['lfs.fetchinclude', ''],
    ['lfs.fetchexclude', ''],
    ['lfs.fetchrecentalways', 'false'],
    ['lfs.forceprogress', 'true'],
    ['lfs.transfer.maxretries', '2'],
  ];
  const address = endpoint ?? link.address;
  const args = ['lfs', 'fetch', 'origin', commit];
  const { exitCode, stderr } = await link.transport({
    address,
    gitDir: git.gitDir,
    args,
    config,
    signal: link.signal,
  });

  const missing = wanted.find(isMissing);
  if (!missing) return;
  if (stderr.includes("'lfs' is not a git command")) {
    throw new LaneFault(
      'gate',
      'The repository uses Git LFS, but git-lfs is not installed.',
      'Install git-lfs.',
    );
  }
  if (exitCode !== 0 && !NO_SUCH_OBJECT.test(stderr)) throw remoteFault(address.url, stderr);
  throw new Error(
    `The LFS content of ${JSON.stringify(readable(missing.path))} is not in ${address.url}. Upload it there with \`git lfs push\`. ${reasonIn(stderr)}`.trim(),
  );
}

/** The server that `.lfsconfig` names; null for the repository's own. */
async function trustedEndpoint(tree: Tree): Promise<RepoAddress | null> {
  const read = async (commit: CommitSha | null): Promise<string | undefined> => {
    if (commit === null) return undefined;
    const settings = await readSettings(tree.link.store.git, commit, '.lfsconfig');
    return settings.get('lfs.url') ?? settings.get('remote.origin.lfsurl');
  };
  const url = await read(tree.commit);
  if (!url) return null;
  const address = resolveAddress(readable(url));
  if (url !== (await read(await tree.trusted()))) {
    throw new Error(
      `.lfsconfig has a new or changed address, ${address.url}. The lane fetches only from addresses that the base already has, so a person must merge this change.`,
    );
  }
  if (address.kind === 'local' && tree.link.address.kind !== 'local') {
    throw new Error('.lfsconfig names a local path, which only a local repository may use.');
  }
  return address;
}
