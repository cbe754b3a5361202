import { Refusal } from '../../domain/errors.ts';
import { type CommitSha, type PrId, prName, type RowId, shortSha } from '../../domain/ids.ts';
import { LIMITS } from '../../domain/limits.ts';
import { canonicalPr } from '../../domain/pr-names.ts';
import type { ListedPull } from '../../domain/pulls.ts';
import { type LabelRank, reranked } from '../../domain/ranks.ts';
import type { Intake, RowRequest } from '../../domain/requests.ts';
import { isFinal, type NewRow, newRow, type Row } from '../../domain/rows.ts';
import type { Now } from '../../ports/clock.ts';
import type { Notes } from '../../ports/notes.ts';
import type { Journal } from '../journal/journal.ts';
import { type Pinned, type PinningDeps, pinRequests, recheckLanded } from './pinning.ts';
import type { Queue } from './queue.ts';

/** A control plane lists its `pulled` rows again and again. The other sources ask once. */
export type Origin =
  | { readonly kind: 'pushed' | 'pulled' | 'label' | 'command' }
  | { readonly kind: 'merge'; readonly path: string };

interface Deps {
  readonly laneName: string;
  readonly pinning: PinningDeps;
  readonly queue: Queue;
  readonly journal: Journal;
  readonly notes: Notes;
  readonly clock: Now;
  readonly stopping: AbortSignal;
  /** The rows whose write to the branch has been sent, and so cannot be called back. */
  readonly rowsInDoubt: () => ReadonlySet<RowId>;
  readonly onForge: boolean;
  /** What the last poll learned of a PR, if anything. */
  readonly lastListed: (pr: PrId) => { details: ListedPull | undefined; rank: LabelRank };
  readonly pollSoon: () => void;
}

/** Turns requests into rows, or says why not. */
export class RowIntake {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** `noteHandled` runs in the rows' transaction. A request that a crash left unnoted would come again, as a retry. */
  async enqueue(
    requests: readonly RowRequest[],
    origin: Origin,
    noteHandled?: (intake: Intake) => void,
  ): Promise<Intake> {
    const { pinning, queue, journal, stopping, onForge, pollSoon } = this.#deps;
    let pinned = await pinRequests(pinning, requests);
    if (origin.kind === 'pushed') pinned = await recheckLanded(pinning, queue.rows, pinned);
    if (stopping.aborted)
      throw new Refusal('shutting_down', 'the lane is stopping', 'Send the rows again once it is back.');
    const intake: Intake = { accepted: [], ignored: [] };
    journal.atomically(() => {
      for (const entry of pinned) {
        const row = 'head' in entry ? this.#admit(entry, origin) : entry.refusal;
        if (row instanceof Refusal) {
          const ignored = { pr: entry.pr, code: row.code, reason: row.explanation };
          intake.ignored.push(ignored);
          if (origin.kind === 'pulled' || origin.kind === 'label') this.reportIgnored(entry.request, ignored);
        } else
          intake.accepted.push({ pr: row.pr, head_sha: row.head, row_id: row.id, lane: this.#deps.laneName });
      }
      noteHandled?.(intake);
    });
    journal.changed();
    if (onForge && intake.accepted.length > 0) pollSoon();
    return intake;
  }

  dequeue(written: PrId): Row {
    const { queue, rowsInDoubt } = this.#deps;
    const row = this.latestRow(written);
    if (isFinal(row)) {
      const message = `${prName(row.pr)} is not queued: its row ended as ${row.state}`;
      throw new Refusal('already_ended', message, 'There is nothing to take out.');
    }
    const collapsed = row.wait?.kind === 'collapsed';
    if (collapsed || rowsInDoubt().has(row.id)) {
      const message = `${prName(row.pr)} is being merged, which cannot be called back`;
      const remedy = collapsed ? 'Dequeue the root of its stack.' : 'Look at its status again in a moment.';
      throw new Refusal('landing_in_progress', message, remedy);
    }
    queue.end(row.id, { type: 'dequeued' });
    return queue.rows.get(row.id);
  }

  prOf(written: PrId): PrId {
    return canonicalPr(written, this.#deps.pinning.address);
  }

  latestRow(written: PrId): Row {
    const pr = this.prOf(written);
    const row = this.#deps.queue.rows.latest(pr);
    if (row) return row;
    const message = `the lane ${this.#deps.laneName} has no row for ${prName(pr)}`;
    throw new Refusal('unknown_pr', message, 'See `merge-lane status` for what is queued.');
  }

  /** Emits `ignored` once for each reason, however often the row is listed. */
  reportIgnored(request: RowRequest, ignored: Intake['ignored'][number]): void {
    const { queue, journal, notes } = this.#deps;
    const key = `ignored/${ignored.pr}`;
    const fingerprint = `${ignored.code} ${request.head_sha} ${queue.rows.latest(ignored.pr)?.id}`;
    if (notes.get(key) === fingerprint) return;
    notes.set(key, fingerprint);
    const meta = ignored.code === 'limit_exceeded' ? null : (request.meta ?? null);
    journal.emit({ type: 'ignored', ...ignored, meta });
  }

  #admit(
    { request, pr, head, rewound, pull }: Extract<Pinned, { head: CommitSha }>,
    origin: Origin,
  ): Row | Refusal {
    const { queue, journal, clock, pinning, rowsInDoubt } = this.#deps;
    const same = queue.rows.latestAt(pr, head);
    if (same && !isFinal(same)) return this.#renew(same, request, origin);
    const refusal = same && !rewound && whyNotAgain(same, request, origin);
    if (refusal) return refusal;

    const previous = queue.rows.latest(pr);
    const replaced = previous && !isFinal(previous) ? previous : null;
    if (!replaced && queue.rows.count() >= LIMITS.waitingRows) {
      const message = `the lane is at its limit of ${LIMITS.waitingRows} waiting rows`;
      return new Refusal('limit_exceeded', message, 'Send it again when some have landed.');
    }
    // If the old head's merge was sent, it may still land. The next fetch then decides how that row ends.
    if (replaced && !rowsInDoubt().has(replaced.id))
      queue.end(replaced.id, { type: 'superseded', current_sha: head });
    const start = { branch: pinning.branch.name, queuedAtMs: clock.nowMs(), clearedSeq: journal.lastSeq };
    const { details, rank } = this.#deps.lastListed(pr);
    const { title = null, author = null, url = null } = pull ?? details ?? previous ?? {};
    const headBranch = (pull ?? details)?.branch ?? previous?.headBranch ?? null;
    const fresh = { ...newRow({ pr, head, ...start }), title, author, url, headBranch };
    const row = queue.add({ ...fresh, ...optionsOf(fresh, request, origin, rank) });
    if (previous?.state === 'failed' || previous?.state === 'dequeued') {
      for (const held of queue.rows.list('not_ready')) {
        if (held.wait?.kind === 'built-on' && held.wait.pr === pr) queue.release(held.id);
      }
    }
    return row;
  }

  #renew(row: Row, request: RowRequest, origin: Origin): Row {
    const { queue, journal } = this.#deps;
    queue.adopt(row.id);
    queue.amend(row.id, optionsOf(row, request, origin));
    if (request.retry) {
      queue.amend(row.id, { clearedSeq: journal.lastSeq, triedOn: null });
      if (row.wait?.kind === 'purged') queue.amend(row.id, { allowedRewrite: row.wait.rewrite });
      if (row.wait && row.wait.kind !== 'collapsed' && !row.expects?.child) queue.release(row.id);
    }
    return queue.rows.get(row.id);
  }
}

function whyNotAgain(ended: Row, request: RowRequest, origin: Origin): Refusal | null {
  const name = `${prName(ended.pr)} at ${shortSha(ended.requestedSha)}`;
  const retry = 'Send a new head, or this one with retry.';
  if (request.retry && ended.state !== 'merged') return null;
  if (ended.state === 'merged')
    return new Refusal('already_merged', `${name} has landed`, 'There is nothing to do.');
  if (ended.state === 'failed')
    return new Refusal('already_failed', `${name} failed: ${ended.reason}`, retry);
  return origin.kind === 'pulled'
    ? new Refusal('already_ended', `${name} ended as ${ended.state}`, retry)
    : null;
}

function optionsOf(
  row: NewRow,
  { priority, alone, urgent, meta }: RowRequest,
  origin: Origin,
  byLabels?: LabelRank,
): Partial<NewRow> {
  const requested = { ...(priority !== undefined && { priority }), ...(urgent !== undefined && { urgent }) };
  return {
    ...reranked(row, { requested, ...(byLabels && { byLabels }) }),
    ...(alone === undefined ? {} : { alone }),
    ...(meta === undefined ? {} : { meta }),
    ...(origin.kind === 'label' ? { byLabel: true } : {}),
    ...(origin.kind === 'command' ? { byCommand: true } : {}),
    ...(origin.kind === 'merge' ? { path: origin.path } : {}),
  };
}
