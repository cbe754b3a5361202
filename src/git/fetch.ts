import type { Commit } from '../domain/commits.ts';
import { LaneFault } from '../domain/errors.ts';
import type { CommitSha } from '../domain/ids.ts';
import { branchRef, isBranchName, isFullRef } from '../domain/ref-names.ts';
import type { WantedHead } from '../ports/repository.ts';
import { resolveAddress } from './address.ts';
import { badBranchName, Damaged, diskFaultIn, remoteFault, showsStaleLock } from './faults.ts';
import { commitsAmong, inChunks, readCommit } from './history.ts';
import type { Exchange } from './launcher.ts';
import { exchange, type Link, listBranches } from './link.ts';
import type { Store } from './store.ts';

const TIP = 'refs/lane/tip';
/** The server is fine, but something that was asked for is not to be had. */
const NOT_THERE =
  /not our ref|unadvertised object|couldn't find remote ref|no such remote ref|want \S+ not valid|did not send all necessary objects|fsck error|bad object [0-9a-f]{40}/i;
/** Git then leaves the ref as it was, and still exits 0. */
const SHALLOW = /rejected (\S+) because shallow roots/g;
const NO_SHA_WANTS = /does not allow request for unadvertised object/;

export async function fetchRefs(link: Link, refspecs: readonly string[]): Promise<Exchange> {
  const command = ['fetch', '--progress', '--prune', '--no-tags', '--no-write-fetch-head'];
  const result = await exchange(link, command, refspecs);
  // `exchange` has removed such a lock.
  return showsStaleLock(result.stderr, link.store.git.gitDir) ? exchange(link, command, refspecs) : result;
}

/** Runs a fetch in its turn. If the copy is damaged, or turns out to be, the fetch starts again on an empty one. */
export function rebuildingIfDamaged<T>(store: Store, fetch: () => Promise<T>): Promise<T> {
  return store.exclusive(async () => {
    try {
      store.expectSound(store.rebuilds());
      return await fetch();
    } catch (error) {
      if (!(error instanceof Damaged)) throw error;
      await store.reset(store.format());
      return fetch();
    }
  });
}

export async function fetchBranch(
  link: Link,
  branch: string,
  heads: readonly WantedHead[],
): Promise<{ tip: Commit; missing: CommitSha[] }> {
  if (!isBranchName(branch)) throw badBranchName(branch);
  const { store } = link;
  const sources = new Map(heads.map((wanted) => [wanted.head, wanted]));
  const base = [`+${branchRef(branch)}:${TIP}`];

  async function fetchAll(): Promise<{ tip: Commit; missing: CommitSha[] }> {
    // Nearly always, this one call is all.
    const [first = []] = inChunks(await store.lacking([...sources.keys()]));
    const result = await fetchRefs(link, [...base, ...bySha(store, first)]);
    if (result.exitCode !== 0)
      await recoverBase(link, { branch, base, failed: result, hadHeads: first.length > 0 });
    else if (shallowRefs(result).length > 0) refuseShallowBranch(link, result);
    else store.fetched(await commitsAmong(store.git, first));

    const lacking = await store.lacking([...sources.keys()]);
    const missing = await fetchHeads(
      link,
      lacking.flatMap((head) => sources.get(head) ?? []),
    );
    const tip = await readCommit(store.git, TIP);
    store.noteTip(tip.commit);
    return { tip, missing };
  }

  return store.lock.use(() => rebuildingIfDamaged(store, fetchAll));
}

/** Works out why the first fetch failed, and gets the branch alone if that can be done. */
async function recoverBase(
  link: Link,
  attempt: { branch: string; base: string[]; failed: Exchange; hadHeads: boolean },
): Promise<void> {
  const { store, address } = link;
  const { branch, base } = attempt;
  let result = attempt.failed;
  if (attempt.hadHeads && mayBeOneHead(result)) result = await fetchRefs(link, base);
  if (/mismatched algorithms/.test(result.stderr)) {
    await store.reset(store.format() === 'sha1' ? 'sha256' : 'sha1');
    result = await fetchRefs(link, base);
  }
  if (result.exitCode === 0) return refuseShallowBranch(link, result);
  if (!result.stderr.includes("couldn't find remote ref")) throw remoteFault(address.url, result.stderr);
  throw noSuchBranch(address.url, `has no branch ${JSON.stringify(branch)}`, await listBranches(link));
}

function shallowRefs({ stderr }: Exchange): string[] {
  return [...stderr.matchAll(SHALLOW)].map(([, ref = '']) => ref);
}

/** With part of the history missing, a merge could show a conflict where there is none. */
function refuseShallowBranch({ address }: Link, result: Exchange): void {
  if (!shallowRefs(result).includes(TIP)) return;
  throw new LaneFault(
    'remote',
    `${address.url} is a shallow clone, and merging needs the whole history.`,
    'Run `git fetch --unshallow` there, or give the repository that it was cloned from as `repo` (--repo).',
  );
}

export function noSuchBranch(url: string, what: string, branches: ReadonlyMap<string, unknown>): LaneFault {
  if (branches.size === 0) {
    return new LaneFault('remote', `${url} is empty.`, 'Push a first commit to the integration branch.');
  }
  const usual = (name: string): number => Number(/^(main|master|develop|trunk)$/.test(name));
  const some = [...branches.keys()].sort((a, b) => usual(b) - usual(a)).slice(0, 5);
  return new LaneFault(
    'remote',
    `${url} ${what}.`,
    `Set \`integration_branch\` (--base) to one that exists, such as ${some.join(', ')}.`,
  );
}

/** Returns the heads that could not be had. */
async function fetchHeads(link: Link, wanted: readonly WantedHead[]): Promise<CommitSha[]> {
  const missing: CommitSha[] = [];
  const byUrl = new Map<string | undefined, WantedHead[]>();
  for (const item of wanted) byUrl.set(item.source.url, [...(byUrl.get(item.source.url) ?? []), item]);
  for (const [url, group] of byUrl) {
    const address = url === undefined ? link.address : resolveAddress(url);
    // The address comes from a PR, so it must not lead the lane to another server.
    const sameOrigin = address.origin === link.address.origin;
    for (const chunk of inChunks(group)) {
      if (sameOrigin) await fetchGroup({ ...link, address }, chunk, url !== undefined);
      missing.push(
        ...(await keepWhole(
          link.store,
          chunk.map(({ head }) => head),
        )),
      );
    }
  }
  return missing;
}

async function fetchGroup(link: Link, wanted: readonly WantedHead[], isFork: boolean): Promise<void> {
  const { store } = link;
  const heads = wanted.map(({ head }) => head);
  const get = (refspecs: string[]): Promise<void> => fetchEach(link, refspecs, isFork);
  try {
    await get(bySha(store, heads));
    const left = new Set(await keepWhole(store, heads));
    const refs = wanted.flatMap(({ head, source }) => (left.has(head) ? [source.ref] : []));
    // With no destination these bring objects alone: the ref may be ahead of the head, or lag behind it.
    await get([...new Set(refs)].filter(isFullRef));
  } catch (error) {
    // A fork that is gone, private or slow is that PR's trouble, not the lane's.
    const isForks = isFork && error instanceof LaneFault && error.kind !== 'disk' && error.retryAfterMs === 0;
    if (!isForks) throw error;
  }
}

/** Git gives up on all refspecs when one fails, so a failing list is halved until the bad ones stand alone. */
async function fetchEach(link: Link, refspecs: readonly string[], isFork: boolean): Promise<void> {
  if (refspecs.length === 0) return;
  const result = await fetchRefs(link, refspecs);
  if (result.exitCode === 0 || NO_SHA_WANTS.test(result.stderr)) return;
  if (!NOT_THERE.test(result.stderr)) {
    // Servers refuse in many words. If this one answers otherwise, the refusal was about what was asked for.
    if (isFork || !mayBeOneHead(result)) throw remoteFault(link.address.url, result.stderr);
    await listBranches(link);
  }
  if (refspecs.length === 1) return;
  const middle = Math.ceil(refspecs.length / 2);
  await fetchEach(link, refspecs.slice(0, middle), isFork);
  await fetchEach(link, refspecs.slice(middle), isFork);
}

/** Over HTTP, a server that refuses a want may just hang up. */
export function mayBeOneHead({ stderr }: Exchange): boolean {
  if (diskFaultIn(stderr)) return false;
  return (
    NOT_THERE.test(stderr) ||
    /remote error|hung up unexpectedly|expected '?(ack|packfile|flush)/i.test(stderr)
  );
}

/** Keeps those of the commits that are here with all their history and files, and returns the others. */
export async function keepWhole(store: Store, commits: readonly CommitSha[]): Promise<CommitSha[]> {
  const isWhole = async (some: readonly CommitSha[]): Promise<boolean> =>
    (await store.git.attempt(['rev-list', '--quiet', '--objects', ...some, '--not', '--all'])).exitCode === 0;
  const present = await commitsAmong(store.git, await store.lacking(commits));
  if (present.length > 0 && (await isWhole(present))) await store.keep(present);
  else for (const commit of present) if (await isWhole([commit])) await store.keep([commit]);
  return store.lacking(commits);
}

export function bySha(store: Store, commits: readonly CommitSha[]): string[] {
  return commits.map((commit) => `+${commit}:${store.keptRef(commit)}`);
}
