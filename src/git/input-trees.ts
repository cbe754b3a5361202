import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { CommitSha, type TreeHash } from '../domain/ids.ts';
import {
  type Claim,
  Claims,
  type GateName,
  GIT_FILES,
  type InputRules,
  isUnclaimed,
  ROOT,
} from '../domain/inputs.ts';
import { LANE_IDENTITY } from '../domain/people.ts';
import type { Inputs } from '../ports/repository.ts';
import { readable, readBlobs } from './checkout/listing.ts';
import type { Plumbing } from './plumbing.ts';

// A gate's inputs are a git tree: the repository's, without the entries that the gate may not see. Its id is worked out
// here, and its objects are written only for a checkout. Names and objects are latin1 strings, which hold any bytes.

const CACHED_FOLDERS = 50_000;
const ENTRIES_PER_TURN = 5000;
const [FOLDER, SUBMODULE] = ['40000', '160000'];

interface Entry {
  readonly mode: string;
  readonly name: string;
  readonly id: string;
}

interface ClaimedEntry extends Entry {
  readonly claim: Claim;
  /** The gates that get all of it, and not all of the folder that it is in. */
  readonly claimedBy: readonly GateName[];
}

/** What the gates see of a folder. A null id is for nothing. */
interface Folder {
  readonly id: string;
  /** The gates that have a pattern for something in it. */
  readonly own: ReadonlyMap<GateName, string | null>;
  /** For the other gates. */
  readonly common: string | null;
  /** Empty if no gate gets only a part of it. */
  readonly entries: readonly (ClaimedEntry & { readonly folder: Folder | undefined })[];
}

/** Stands for any gate with no pattern that matches. */
const OTHER_GATE = '';

export interface InputTrees extends Inputs {
  /** A commit with no parent, whose tree is the gate's inputs in this one. */
  commit(tree: TreeHash, gate: GateName): Promise<CommitSha>;
}

export function createInputTrees(git: Plumbing, rules: InputRules): InputTrees {
  /** By id and path, so a tree costs only the folders in which it differs from those before it. */
  let cache = new Map<string, Folder>();

  async function read(trees: readonly TreeHash[]): Promise<Folder[]> {
    if (cache.size > CACHED_FOLDERS) cache = new Map();
    const [known, claims] = [cache, new Claims(rules)];
    const unread: { key: string; id: string; isRoot: boolean; entries: ClaimedEntry[] }[] = [];
    let work = 0;
    const pause = async (entries: number): Promise<void> => {
      work += entries;
      if (work < ENTRIES_PER_TURN) return;
      work = 0;
      await nextTurn();
    };

    let level: readonly Pick<ClaimedEntry, 'id' | 'claim'>[] = trees.map((id) => ({ id, claim: ROOT }));
    while (level.length > 0) {
      const due = new Map(level.filter((each) => !known.has(keyOf(each))).map((each) => [keyOf(each), each]));
      const objects = await readBlobs(
        git,
        [...due.values()].map(({ id }) => id),
      );
      const from = unread.length;
      for (const [key, { id, claim }] of due) {
        const entries = parseTree(objects.get(id) ?? '', id.length / 2).map((entry) =>
          withClaim(entry, claim, claims),
        );
        unread.push({ key, id, isRoot: claim === ROOT, entries });
        await pause(entries.length);
      }
      level = unread.slice(from).flatMap(({ entries }) => entries.filter(({ mode }) => mode === FOLDER));
    }
    for (const { key, id, isRoot, entries } of unread.reverse()) {
      const linked = entries.map((entry) => ({
        ...entry,
        folder: entry.mode === FOLDER ? known.get(keyOf(entry)) : undefined,
      }));
      known.set(key, folderOf(id, linked, isRoot));
      await pause(entries.length);
    }
    return trees.flatMap((id) => known.get(keyOf({ id, claim: ROOT })) ?? []);
  }

  const patterns = [rules.gates.map(({ name, inputs }) => [name, inputs]), rules.ungated];
  return {
    digest: createHash('sha256').update(JSON.stringify(patterns)).digest('hex'),
    async hash(trees) {
      return (await read(trees)).map((root) => (gate) => idFor(root, gate) as TreeHash);
    },
    async files(tree) {
      const listed = await git.bytes(['ls-tree', '-r', '-z', '--format=%(objectmode) %(path)', tree]);
      const records = listed.toString().split('\0').filter(Boolean);
      return records.map((record) => record.slice(7) + (record.startsWith(SUBMODULE) ? '/' : ''));
    },
    async commit(tree, gate) {
      const [root] = await read([tree]);
      assert(root, 'each tree has a root');
      const input = Buffer.from(listingsOf(root, gate, true).join(''), 'latin1');
      if (input.length > 0) await git.bytes(['mktree', '-z', '--batch'], { input });
      const person = `${LANE_IDENTITY.name} <${LANE_IDENTITY.email}> 0 +0000`;
      const text = `tree ${idFor(root, gate)}\nauthor ${person}\ncommitter ${person}\n\nInputs\n`;
      const [commit] = await git.lines(['hash-object', '-w', '-t', 'commit', '--stdin'], { input: text });
      return CommitSha.parse(commit);
    },
  };
}

function keyOf({ id, claim }: Pick<ClaimedEntry, 'id' | 'claim'>): string {
  return id + claim.path;
}

/** Each record is `<mode> <name>\0<id>`. */
function parseTree(object: string, idBytes: number): Entry[] {
  const bytes = Buffer.from(object, 'latin1');
  const entries: Entry[] = [];
  for (let at = 0; at < object.length; ) {
    const space = object.indexOf(' ', at);
    const end = object.indexOf('\0', space) + 1;
    const mode = object.slice(at, space).replace(/^0/, '');
    at = end + idBytes;
    entries.push({ mode, name: object.slice(space + 1, end - 1), id: bytes.toString('hex', end, at) });
  }
  return entries;
}

function withClaim({ mode, name, id }: Entry, folder: Claim, claims: Claims): ClaimedEntry {
  const claim = claims.inside(folder, readable(name) + (mode === FOLDER || mode === SUBMODULE ? '/' : ''));
  return { mode, name, id, claim, claimedBy: claim.gates.slice(folder.gates.length) };
}

function folderOf(id: string, entries: Folder['entries'], isRoot: boolean): Folder {
  function idSeenBy(gate: GateName): string | null {
    const seen = entriesFor(entries, gate, isRoot);
    if (seen.length === 0 && !isRoot) return null;
    const isWhole = seen.length === entries.length && seen.every((entry, at) => entry.id === entries[at]?.id);
    return isWhole ? id : hashTree(seen, id.length);
  }
  const gates = new Set(
    entries.flatMap(({ claimedBy, folder }) => [...claimedBy, ...(folder?.own.keys() ?? [])]),
  );
  const own = new Map([...gates].map((gate) => [gate, idSeenBy(gate)]));
  const common = idSeenBy(OTHER_GATE);
  const isSplit = [common, ...own.values()].some((seen) => seen !== null && seen !== id);
  return { id, own, common, entries: isSplit ? entries : [] };
}

function idFor({ own, common }: Folder, gate: GateName): string | null {
  return own.has(gate) ? (own.get(gate) ?? null) : common;
}

function entriesFor(entries: Folder['entries'], gate: GateName, isRoot: boolean): Entry[] {
  const seen: Entry[] = [];
  let hasInputs = isRoot;
  for (const { mode, name, id, claim, claimedBy, folder } of entries) {
    const part = folder ? idFor(folder, gate) : isUnclaimed(claim) ? id : null;
    const given = claimedBy.includes(gate) ? id : part;
    hasInputs ||= given !== null;
    if (given !== null || (!folder && GIT_FILES.has(name))) seen.push({ mode, name, id: given ?? id });
  }
  return hasInputs ? seen : [];
}

function hashTree(entries: readonly Entry[], idLength: number): string {
  const records = entries.map(
    ({ mode, name, id }) => `${mode} ${name}\0${Buffer.from(id, 'hex').toString('latin1')}`,
  );
  const body = records.join('');
  return createHash(idLength === 40 ? 'sha1' : 'sha256')
    .update(`tree ${body.length}\0${body}`, 'latin1')
    .digest('hex');
}

/** For `git mktree`: each folder that the gate gets a part of, after the folders in it. */
function listingsOf(folder: Folder, gate: GateName, isRoot = false): string[] {
  const id = idFor(folder, gate);
  if (id === null || id === folder.id) return [];
  const inner = folder.entries.flatMap((entry) =>
    entry.folder && !entry.claimedBy.includes(gate) ? listingsOf(entry.folder, gate) : [],
  );
  const records = entriesFor(folder.entries, gate, isRoot).map(({ mode, name, id: object }) => {
    const type = mode === FOLDER ? 'tree' : mode === SUBMODULE ? 'commit' : 'blob';
    return `${mode} ${type} ${object}\t${name}\0`;
  });
  return [...inner, `${records.join('')}\0`];
}
