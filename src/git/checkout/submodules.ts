import { join } from 'node:path';
import { CommitSha, shortSha } from '../../domain/ids.ts';
import type { RepoAddress } from '../../domain/repo-address.ts';
import { resolveAddress } from '../address.ts';
import { formatOf } from '../bare.ts';
import { remoteFault, showsDamage } from '../faults.ts';
import { bySha, fetchRefs, keepWhole, TAGS } from '../fetch.ts';
import type { Link } from '../link.ts';
import type { Modules } from '../modules.ts';
import { type Listing, readable, readSettings } from './listing.ts';

const DEEPEST = 10;

/** One repository's part of a checkout: the top one, or a submodule. */
export interface Tree {
  readonly link: Link;
  readonly root: string;
  readonly commit: CommitSha;
  readonly depth: number;
  /** The commit of this repository that the base has, whose addresses may be used. Fetched only if asked for. */
  trusted(): Promise<CommitSha | null>;
}

export interface Submodule extends Tree {
  readonly name: string;
}

interface Declared {
  readonly name: string;
  readonly path: string;
  readonly address: RepoAddress;
  readonly skipped: boolean;
}

/** The submodules to fill, by path, with their commits fetched. Any other stays an empty folder, as in git. */
export async function findSubmodules(
  tree: Tree,
  listing: Listing,
  modules: Modules,
): Promise<Map<string, Submodule>> {
  const found = new Map<string, Submodule>();
  if (listing.submodules.size === 0) return found;
  if (tree.depth >= DEEPEST) throw new Error(`Submodules are nested more than ${DEEPEST} deep.`);
  const base = await tree.trusted();
  const allowed = base === null ? [] : await readDeclared(tree.link, base);

  for (const { name, path, address, skipped } of await readDeclared(tree.link, tree.commit)) {
    const commit = listing.submodules.get(path);
    if (commit === undefined || skipped) continue;
    const alike = allowed.filter((other) => other.address.url === address.url && !other.skipped);
    const inBase = alike.find((other) => other.path === path) ?? alike[0];
    const subject = `The submodule ${JSON.stringify(readable(path))}`;
    if (base === null || !inBase) {
      throw new Error(
        `${subject} has a new or changed address, ${address.url}. The lane fetches only from addresses that the base already has, so a person must merge this change.`,
      );
    }
    if (address.kind === 'local' && tree.link.address.kind !== 'local') {
      throw new Error(`${subject} is at a local path, which only a local repository may use.`);
    }
    const link = {
      ...tree.link,
      address: inBase.address,
      store: modules.storeFor(address.url, formatOf(commit)),
    };
    if (!(await ensureFetched(link, commit))) {
      throw new Error(
        `${subject} needs the commit ${shortSha(commit)}, which ${address.url} does not have. Push it there.`,
      );
    }
    const trusted = async (): Promise<CommitSha | null> => {
      const pinned = await pinnedAt(tree.link, base, inBase.path);
      return pinned !== null && (await ensureFetched(link, pinned)) ? pinned : null;
    };
    found.set(path, {
      name,
      link,
      root: join(tree.root, readable(path)),
      commit,
      depth: tree.depth + 1,
      trusted,
    });
  }
  return found;
}

async function readDeclared({ store, address }: Link, commit: CommitSha): Promise<Declared[]> {
  const settings = await readSettings(store.git, commit, '.gitmodules');
  return [...settings].flatMap(([key, path]) => {
    const section = /^(submodule\..*)\.path$/s.exec(key)?.[1];
    const url = section && settings.get(`${section}.url`);
    if (!section || !url) return [];
    const skipped = settings.get(`${section}.update`) === 'none';
    const name = readable(section.slice('submodule.'.length));
    return [
      { name, path: path.replace(/\/+$/, ''), address: resolveAddress(readable(url), address), skipped },
    ];
  });
}

async function pinnedAt({ store }: Link, commit: CommitSha, path: string): Promise<CommitSha | null> {
  const [entry = ''] = await store.git.lines([
    '--literal-pathspecs',
    'ls-tree',
    commit,
    '--',
    readable(path),
  ]);
  return CommitSha.safeParse(/^160000 commit (\w+)/.exec(entry)?.[1]).data ?? null;
}

function ensureFetched(link: Link, commit: CommitSha): Promise<boolean> {
  const { store } = link;
  return store.exclusive(async () => {
    if (store.isDamaged()) await store.reset(store.format());
    if ((await store.lacking([commit])).length === 0) return true;
    const direct = await fetchRefs(link, [...bySha(store, [commit]), TAGS]);
    if (direct.exitCode !== 0) {
      if (showsDamage(direct.stderr)) await store.reset(store.format());
      // The server may not give out commits by their id.
      const all = await fetchRefs(link, ['+refs/heads/*:refs/lane/heads/*', TAGS]);
      if (all.exitCode !== 0) throw remoteFault(link.address.url, all.stderr);
    }
    return (await keepWhole(store, [commit])).length === 0;
  });
}
