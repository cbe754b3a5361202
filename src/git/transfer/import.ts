import { createWriteStream, statSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { LaneFault } from '../../domain/errors.ts';
import { shortSha } from '../../domain/ids.ts';
import type { Manifest } from '../../domain/manifests.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';
import type { Checkouts } from '../../ports/repository.ts';
import type { TreeExport } from '../../ports/transfer.ts';
import { resolveAddress } from '../address.ts';
import { formatOf } from '../bare.ts';
import { createCheckouts } from '../checkout/checkouts.ts';
import { readTags } from '../checkout/git-folder.ts';
import { objectPath } from '../checkout/lfs-objects.ts';
import { keepWhole, rebuildingIfDamaged } from '../fetch.ts';
import { ensureText, readText } from '../files.ts';
import { inChunks } from '../history.ts';
import type { Store } from '../store.ts';
import { openStores } from '../stores.ts';
import { idsIn, tagListOf } from '../tag-list.ts';
import { createTidy } from '../tidy.ts';
import { DEFAULT_TIMEOUTS } from '../transport.ts';
import { digestOfTags } from './export.ts';

const WANTS_PER_PACK = 10_000;
const MOST_HAVES = 1000;

type Entry = Manifest['repositories'][number];

/** A node's mirror. It gets all that it holds from the daemon, and never reaches the repository itself. */
export interface NodeMirror {
  /** Fetches what is new first. */
  readonly checkouts: Checkouts;
  readonly tidy: () => Promise<void>;
  readonly close: () => Promise<void>;
}

interface Options {
  /** No other process may write there during this call, `prepare` or `tidy`. */
  readonly dir: string;
  readonly source: TreeExport;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly logger: Logger;
}

export function openNodeMirror({ source, logger, ...options }: Options): NodeMirror {
  const { clock } = options;
  const { branch, part, repositories } = source.manifest;
  const { dir, store, modules, close } = openStores({ ...options, deadlineMs: DEFAULT_TIMEOUTS.deadlineMs });
  const lacksSomething = new LaneFault(
    'disk',
    "The node's mirror lost part of the tree.",
    'The next run fetches it again.',
  );
  const slots = createCheckouts({
    dir: join(dir, 'slots'),
    link: {
      store,
      address: resolveAddress(repositories[0].url),
      transport: () => Promise.reject(lacksSomething),
    },
    modules,
    tags: { read: async () => readText(tagListOf(store.git.gitDir)) },
    branch: () => branch,
    clock,
  });

  async function fetchAll(signal: AbortSignal): Promise<void> {
    for (const [index, entry] of repositories.entries()) {
      const format = formatOf(entry.commits[0] ?? '');
      const own = index === 0 ? store : modules.storeFor(entry.url, format);
      await rebuildingIfDamaged(own, async () => {
        if (own.format() !== format) await own.reset(format);
        await fetchRepository({ store: own, entry, index, source, signal });
      });
    }
  }

  return {
    checkouts: {
      async prepare(request, signal) {
        await fetchAll(signal);
        return slots.prepare({ ...request, part }, signal);
      },
      discard: (isInUse) => slots.discard(isInUse),
    },
    tidy: createTidy({ store, modules, checkouts: [slots], clock, logger }),
    close,
  };
}

interface Fetch {
  readonly store: Store;
  readonly entry: Entry;
  readonly index: number;
  readonly source: TreeExport;
  readonly signal: AbortSignal;
}

async function fetchRepository(fetch: Fetch): Promise<void> {
  const { store, entry } = fetch;
  await fetchObjects(fetch, await store.lacking(entry.commits));
  const [missing] = await keepWhole(store, entry.commits);
  if (missing) throw store.health.note(`it lacks part of ${shortSha(missing)}`);
  await fetchTags(fetch);
  for (const object of entry.lfs) await fetchLfsObject(fetch, object);
}

async function fetchObjects({ store, index, source, signal }: Fetch, ids: readonly string[]): Promise<void> {
  const { git } = store;
  for (const wants of inChunks(ids, WANTS_PER_PACK)) {
    const newest = ['--sort=-committerdate', `--count=${MOST_HAVES}`];
    const haves = await git.lines(['for-each-ref', ...newest, '--format=%(objectname)', 'refs/kept/']);
    const input = Readable.from(await source.pack(index, { wants, haves }, signal));
    await git.bytes(['index-pack', '--stdin', '--fix-thin'], { input, signal });
  }
}

/** As in the daemon's mirror, the top repository lists its tags in a file, and a submodule has refs for them. */
async function fetchTags(fetch: Fetch): Promise<void> {
  const { store, entry, index, source } = fetch;
  const { git } = store;
  const earlier = index === 0 ? readText(tagListOf(git.gitDir)) : await readTags(git);
  if (entry.tagsDigest === null || entry.tagsDigest === digestOfTags(earlier)) return;
  const tags = await source.tags(index);
  const had = new Set(idsIn(earlier));
  await fetchObjects(
    fetch,
    [...new Set(idsIn(tags))].filter((id) => !had.has(id)),
  );
  if (index === 0) return ensureText(tagListOf(git.gitDir), tags);
  // In two steps, because a new name may lie below an old one.
  for (const [text, command] of [
    [earlier, 'delete $2'],
    [tags, 'update $2 $1'],
  ] as const) {
    const input = Buffer.from(text.replace(/^(\w+) ([^\n]+)/gm, command), 'latin1');
    await git.bytes(['update-ref', '--stdin'], { input });
  }
}

/** The checkout compares its content with its name. */
async function fetchLfsObject(
  { store, index, source, signal }: Fetch,
  { oid, size }: Entry['lfs'][number],
): Promise<void> {
  const file = objectPath({ store }, oid);
  if (statSync(file, { throwIfNoEntry: false })?.size === size) return;
  await mkdir(dirname(file), { recursive: true });
  await pipeline(await source.lfsObject(index, oid, signal), createWriteStream(`${file}.part`), { signal });
  await rename(`${file}.part`, file);
}
