import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { Refusal } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import { Manifest } from '../../domain/manifests.ts';
import type { TreeExport } from '../../ports/transfer.ts';
import { removeTree } from '../../system/remove-tree.ts';
import { type CheckoutSetup, topTree, type Wanted } from '../checkout/checkouts.ts';
import { findPointers, usesLfs } from '../checkout/lfs-files.ts';
import { dropIfDamaged, ensureObjects, type LfsFile, objectPath } from '../checkout/lfs-objects.ts';
import { listTree, readable } from '../checkout/listing.ts';
import { findSubmodules, type Tree } from '../checkout/submodules.ts';
import { inSubmodule } from '../checkout/work-tree.ts';
import { commitsAmong } from '../history.ts';
import type { Link } from '../link.ts';
import { asLines } from '../plumbing.ts';
import { stamp } from '../stamps.ts';
import type { Store } from '../store.ts';
import { idsIn } from '../tag-list.ts';

/** What a checkout needs of one repository. */
interface Needs {
  readonly link: Link;
  readonly commits: Set<CommitSha>;
  readonly lfs: Map<string, { readonly file: LfsFile; readonly tree: Tree }>;
  tags: string | null;
}

export function digestOfTags(tags: string): string {
  return createHash('sha256').update(tags).digest('hex');
}

/** Goes through the tree as a checkout would, and fetches the same, but writes no file. */
export async function exportTree(
  setup: CheckoutSetup,
  wanted: Wanted,
  signal: AbortSignal,
): Promise<TreeExport> {
  const byStore = new Map<Store, Needs>();

  async function visit(given: Tree): Promise<void> {
    const { link, commit } = given;
    const needs = byStore.get(link.store) ?? { link, commits: new Set(), lfs: new Map(), tags: null };
    byStore.set(link.store, needs);
    needs.commits.add(commit);
    // The other machine's checkout will ask for the same commits.
    const trusted = async (): Promise<CommitSha | null> => {
      const found = await given.trusted();
      if (found) needs.commits.add(found);
      return found;
    };
    const tree = { ...given, trusted };
    if (given.base) needs.commits.add(given.base.commit);
    if (!wanted.part) needs.tags = await tree.tags();
    const listing = await listTree(link.store.git, commit);
    const files = (await usesLfs(link.store.git, listing)) ? await lfsFilesOf(tree) : [];
    if (files.length > 0) await ensureObjects(tree, files);
    for (const file of files) {
      stamp(objectPath(link, file.oid), setup.clock);
      needs.lfs.set(file.oid, { file, tree });
    }
    for (const [path, submodule] of await findSubmodules(tree, listing, setup.modules)) {
      await visit(submodule).catch((error: unknown) => {
        throw inSubmodule(readable(path), error);
      });
    }
  }

  await visit(topTree(setup, wanted, setup.dir, signal));
  const repositories = [...byStore.values()];
  const manifest = Manifest.parse({
    branch: setup.branch(),
    part: wanted.part,
    repositories: repositories.map(({ link, commits, tags, lfs }) => ({
      url: link.address.url,
      commits: [...commits],
      tagsDigest: tags === null ? null : digestOfTags(tags),
      lfs: Array.from(lfs.values(), ({ file: { oid, size } }) => ({ oid, size })),
    })),
  });
  return { manifest, ...contentOf(repositories) };
}

/** With an empty folder for its files, git takes the attributes from the index. */
async function lfsFilesOf(tree: Tree): Promise<LfsFile[]> {
  const scratch = await mkdtemp(join(tmpdir(), 'merge-lane-export-'));
  const [root, index] = [join(scratch, 'work'), join(scratch, 'index')];
  try {
    await mkdir(root);
    await tree.link.store.git.bytes(['read-tree', tree.commit], { env: { GIT_INDEX_FILE: index } });
    return await findPointers({ ...tree, root }, index);
  } finally {
    await removeTree(scratch);
  }
}

function contentOf(repositories: readonly Needs[]): Omit<TreeExport, 'manifest'> {
  function refuse(): never {
    throw new Refusal(
      'invalid_params',
      'That is no part of this run.',
      'Ask only for what its manifest names.',
    );
  }
  const at = (index: number): Needs => repositories[index] ?? refuse();

  return {
    tags: async (index) => at(index).tags ?? refuse(),

    async pack(index, { wants, haves }, signal) {
      const { link, commits, tags } = at(index);
      const { git, lock } = link.store;
      const offered = new Set([...commits, ...idsIn(tags ?? '')]);
      if (!wants.every((id) => offered.has(id))) refuse();
      const shared = await commitsAmong(git, haves);
      const input = asLines([...wants, ...shared.map((commit) => `^${commit}`)]);
      const args = ['pack-objects', '--quiet', '--revs', '--thin', '--delta-base-offset', '--stdout'];
      const output = new PassThrough();
      // The reader gets the error, and may have left before it.
      output.on('error', () => {});
      lock
        .use(() => git.bytes(args, { input, output, signal }))
        .then(
          () => output.end(),
          (error: Error) => output.destroy(error),
        );
      return output;
    },

    async lfsObject(index, oid, signal) {
      const { file, tree } = at(index).lfs.get(oid) ?? refuse();
      await dropIfDamaged(tree.link, oid);
      await ensureObjects({ ...tree, link: { ...tree.link, signal } }, [file]);
      return createReadStream(objectPath(tree.link, oid), { signal });
    },
  };
}
