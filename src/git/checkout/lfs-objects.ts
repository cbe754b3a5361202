import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { pathToFileURL } from 'node:url';
import { CandidateFault, LaneFault } from '../../domain/errors.ts';
import type { RepoAddress } from '../../domain/repo-address.ts';
import { removeTree } from '../../system/remove-tree.ts';
import { resolveAddress } from '../address.ts';
import { writeScratchCommit } from '../commits.ts';
import type { Config } from '../environment.ts';
import { reasonIn, remoteFault } from '../faults.ts';
import type { Link } from '../link.ts';
import { asLines } from '../plumbing.ts';
import { readable, readSettings, readTrustedSettings } from './listing.ts';
import { MERGE_BY_HAND, type Tree } from './submodules.ts';

export interface LfsFile {
  readonly path: string;
  /** The pointer's blob. */
  readonly blob: string;
  readonly oid: string;
  readonly size: number;
}

/** The server answered, and has no such object, or not as the pointer describes it. */
const NO_SUCH_OBJECT =
  /^\[[0-9a-f]{64}\] |remote missing object|object .*(does not exist|not found)|expected OID|LFS: .*\b(expected|size)\b/im;
/** The server answered for one object, but not that it lacks it. */
const MAY_PASS = /\[(401|403|408|5\d\d)\]/;

export function objectPath({ store }: Pick<Link, 'store'>, oid: string): string {
  return join(store.git.gitDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4), oid);
}

/** Removes a stored object that is not what its name says, so that it is downloaded again. */
export async function dropIfDamaged(link: Link, oid: string): Promise<void> {
  const hash = createHash('sha256');
  const isSound = await pipeline(createReadStream(objectPath(link, oid)), hash).then(
    () => hash.digest('hex') === oid,
    () => false,
  );
  if (!isSound) await removeTree(objectPath(link, oid));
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
  const commit = await writeScratchCommit(git, pointers, []);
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

  const missing = wanted.filter(isMissing).map((file) => readable(file.path));
  if (missing.length === 0) return;
  if (stderr.includes("'lfs' is not a git command")) {
    throw new LaneFault(
      'gate',
      'The repository uses Git LFS, but git-lfs is not installed.',
      'Install git-lfs.',
    );
  }
  if (MAY_PASS.test(stderr) || (exitCode !== 0 && !NO_SUCH_OBJECT.test(stderr))) {
    throw remoteFault(address.url, stderr);
  }
  // git-lfs may give up at the first object that it cannot get, and the others are not at fault.
  const named = wanted.filter((file) => isMissing(file) && stderr.includes(file.oid));
  const paths = named.length > 0 ? named.map((file) => readable(file.path)) : missing;
  throw new CandidateFault(
    `The LFS content of ${JSON.stringify(paths[0])} is not in ${address.url}. ${reasonIn(stderr)}`.trim(),
    'Upload it there with `git lfs push --all`, then send the PR again with retry.',
    paths,
  );
}

/** The server that `.lfsconfig` names; null for the repository's own. */
async function trustedEndpoint(tree: Tree): Promise<RepoAddress | null> {
  const { git } = tree.link.store;
  const urlIn = (settings: ReadonlyMap<string, string>): string | undefined =>
    settings.get('lfs.url') ?? settings.get('remote.origin.lfsurl');
  const url = urlIn(await readSettings(git, tree.commit, '.lfsconfig'));
  if (!url) return null;
  const address = resolveAddress(readable(url));
  if (url !== urlIn(await readTrustedSettings(git, await tree.trusted(), '.lfsconfig'))) {
    const message = `.lfsconfig has a new or changed address, ${address.url}.`;
    throw new CandidateFault(message, MERGE_BY_HAND, ['.lfsconfig']);
  }
  if (address.kind === 'local' && tree.link.address.kind !== 'local') {
    throw new CandidateFault(
      '.lfsconfig names a local path, which only a local repository may use.',
      'Have someone who may push to the branch put a URL there, or remove the setting.',
      ['.lfsconfig'],
    );
  }
  return address;
}
