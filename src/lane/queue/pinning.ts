import { LaneFault, Refusal } from '../../domain/errors.ts';
import { CommitSha, type PrId, prName, shortSha } from '../../domain/ids.ts';
import { LIMITS } from '../../domain/limits.ts';
import { canonicalPr } from '../../domain/pr-names.ts';
import type { Pull } from '../../domain/pulls.ts';
import type { RowRequest } from '../../domain/requests.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Remote, Repository } from '../../ports/repository.ts';
import type { LaneStore, RowReader } from '../../ports/store.ts';

type Unpinned = { readonly request: RowRequest; readonly pr: PrId };
export type Pinned = Unpinned &
  (
    | { readonly head: CommitSha; readonly rewound?: boolean; readonly pull?: Pull | undefined }
    | { readonly refusal: Refusal }
  );

export interface PinningDeps {
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly remote: Pick<Remote, 'fetch'>;
  readonly repository: Pick<Repository, 'containedIn' | 'resolve'>;
  readonly store: Pick<LaneStore, 'eventsOf'>;
  readonly branch: { readonly name: string | null; resolveName(): Promise<string> };
  /** The repository's address, to refuse a link to a PR elsewhere. Null on plain git. */
  readonly address: string | null;
}

/** Gives each request a full head SHA. A request that has one needs no remote, so it is taken in an outage too. */
export async function pinRequests(deps: PinningDeps, requests: readonly RowRequest[]): Promise<Pinned[]> {
  const checked = requests.map((request) => check(request, deps.address));
  const unpinned = checked.filter((entry) => !('head' in entry) && !('refusal' in entry));
  if (unpinned.length === 0) return checked.filter((entry) => 'head' in entry || 'refusal' in entry);

  const pinned: Pinned[] = [];
  const pulls = await orRefusal(async () =>
    deps.forge.readPulls([...new Set(unpinned.map(({ pr }) => pr))], await deps.branch.resolveName()),
  );
  for (const entry of checked) {
    if ('head' in entry || 'refusal' in entry) pinned.push(entry);
    else {
      const pull = pulls instanceof Refusal ? undefined : pulls.get(entry.pr);
      const head = pulls instanceof Refusal ? pulls : await orRefusal(() => headOf(deps, entry, pull));
      pinned.push(head instanceof Refusal ? { ...entry, refusal: head } : { ...entry, head, pull });
    }
  }
  return pinned;
}

/**
 * A branch can be rewound, so git is asked before a caller is told that a head has landed. A head that is no
 * longer there needs `retry`, since somebody removed it on purpose.
 */
export async function recheckLanded(
  { remote, repository, branch, store }: PinningDeps,
  rows: RowReader,
  pinned: readonly Pinned[],
): Promise<Pinned[]> {
  const landed = pinned.map((entry) => {
    const row = 'head' in entry ? rows.latestAt(entry.pr, entry.head) : null;
    if (row?.state !== 'merged') return null;
    // A squashed head is not on the branch itself, so the commit that brought it stands for it.
    const commit = store.eventsOf(row.id).find((event) => event.type === 'merged')?.commit ?? row.head;
    return { head: row.head, commit };
  });
  const heads = landed.flatMap((row) => (row ? [row.head, row.commit] : []));
  if (heads.length === 0) return [...pinned];
  const onBranch = await orRefusal(async () => {
    const { tip } = await remote.fetch(await branch.resolveName(), []);
    return repository.containedIn(tip.commit, heads);
  });
  return pinned.map((entry, at) => {
    const { request, pr } = entry;
    const row = landed[at];
    if (!row) return entry;
    if (onBranch instanceof Refusal) return { request, pr, refusal: onBranch };
    if (onBranch.has(row.head) || onBranch.has(row.commit)) return entry;
    if (request.retry) return { ...entry, rewound: true };
    const message = `${prName(pr)} at ${shortSha(row.head)} landed, but is no longer on ${branch.name}`;
    const refusal = new Refusal('already_ended', message, 'To land it again, send it with retry.');
    return { request, pr, refusal };
  });
}

/** A fault met while answering a request refuses that request, and does not block the lane. */
export async function orRefusal<T>(work: () => Promise<T>): Promise<T | Refusal> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refusal) return error;
    if (error instanceof LaneFault) return new Refusal('unreachable', error.message, error.remedy);
    throw error;
  }
}

function check(request: RowRequest, address: string | null): Pinned | Unpinned {
  try {
    const pr = canonicalPr(request.pr, address);
    if (new TextEncoder().encode(JSON.stringify(request.meta ?? null)).length > LIMITS.metaBytes) {
      const message = `its meta is over the limit of ${LIMITS.metaBytes} bytes (4 KiB) per row`;
      throw new Refusal('limit_exceeded', message, 'Keep the data yourself, and send a key to it.');
    }
    const full = CommitSha.safeParse(request.head_sha?.toLowerCase());
    return full.success ? { request, pr, head: full.data } : { request, pr };
  } catch (error) {
    if (error instanceof Refusal) return { request, pr: request.pr, refusal: error };
    throw error;
  }
}

async function headOf(deps: PinningDeps, { request, pr }: Unpinned, pull?: Pull): Promise<CommitSha> {
  if (!pull && typeof pr === 'number') {
    const message = `the repository has no PR ${prName(pr)}`;
    throw new Refusal('unknown_pr', message, 'Check the number and the lane.');
  }
  if (!pull) {
    const remedy = String(pr).startsWith('origin/')
      ? 'Name it as the repository does, without `origin/`.'
      : 'Check the name, and that it has been pushed.';
    throw new Refusal('unknown_pr', `the repository has no branch ${pr}`, remedy);
  }
  const prefix = request.head_sha?.toLowerCase() ?? '';
  if (pull.head.startsWith(prefix)) return pull.head;
  await deps.remote.fetch(await deps.branch.resolveName(), [pull]);
  const older = await deps.repository.resolve(prefix);
  if (older) return older;
  const message = `${prefix} is no commit of ${prName(pr)}, whose head is ${pull.head}`;
  throw new Refusal('unknown_sha', message, 'Check the SHA.');
}
