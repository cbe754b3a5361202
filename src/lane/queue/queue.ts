import type { RowEventDraft } from '../../domain/events.ts';
import { type BatchId, type CommitSha, prName, type RowId } from '../../domain/ids.ts';
import type { LaneState } from '../../domain/lane-state.ts';
import { LIMITS } from '../../domain/limits.ts';
import type { Resolution } from '../../domain/resolution.ts';
import { isFinal, isPatient, type NewRow, type Row, reachedBranch, type Wait } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { RowReader, RowTable } from '../../ports/store.ts';
import type { Journal, Stored } from '../journal/journal.ts';
import { type Ending, endingOfCarried, reasonFor } from './endings.ts';

export const SMALLEST_FRONT = 256;
export const NOT_AT_FRONT = 'not at the front of the lane';
export const READ_AT_ONCE = 100;

interface Deps {
  readonly table: RowTable;
  readonly journal: Journal;
  readonly config: Pick<LaneConfig, 'batchSize' | 'onFailure'>;
  /** Called inside the transaction that ends a row. */
  readonly onEnd: (row: RowId, ending: Ending) => void;
}

/**
 * The only writer of rows and of the pause. A change to a row that has ended is ignored, because a row can end
 * while its caller waits for git or the forge.
 */
export class Queue {
  readonly rows: RowReader;
  readonly #deps: Deps;
  readonly #stored: Stored<'paused' | 'front'>;
  /** For each row that was left out of a candidate, the unlanded rows that it conflicts with. */
  readonly #conflicts = new Map<RowId, readonly RowId[]>();

  constructor(deps: Deps) {
    this.rows = deps.table;
    this.#deps = deps;
    this.#stored = deps.journal.own('paused', 'front');
  }

  get paused(): LaneState['paused'] {
    return this.#stored.get().paused;
  }

  /** Where rows land one at a time, the row whose turn it is. */
  get turn(): RowId | null {
    return this.#stored.get().front;
  }

  /** The first waiting rows. Decisions see only these, so their cost does not grow with the queue. */
  front(): readonly Row[] {
    return this.rows.list('waiting', Math.max(SMALLEST_FRONT, 4 * this.#deps.config.batchSize));
  }

  /** Rows at the front whose PR has not been read yet. */
  unread(): RowId[] {
    const unread = this.front().filter((row) => row.target === null);
    return unread.slice(0, READ_AT_ONCE).map((row) => row.id);
  }

  waitingAmong(ids: readonly RowId[]): Row[] {
    return ids.map((id) => this.rows.get(id)).filter((row) => row.state === 'waiting');
  }

  /** Whose turn it should be. A row keeps its turn while it waits for its checks, unless an urgent row comes. */
  nextTurn(nowMs: number, rows: readonly Row[] = this.front()): Row | undefined {
    const kept = this.turn === null ? undefined : this.rows.get(this.turn);
    const stays = kept && (rows.some((row) => row.id === kept.id) || isPatient(kept, nowMs));
    const urgent = rows.find((row) => row.urgent);
    return stays && (kept.urgent || !urgent) ? kept : (urgent ?? rows[0]);
  }

  updateTurn(nowMs: number, rows: readonly Row[]): void {
    this.#stored.set({ front: this.nextTurn(nowMs, rows)?.id ?? null });
  }

  /** The waiting rows whose conflict with this row keeps it out of a candidate. */
  rivalsOf(id: RowId): Row[] {
    return this.waitingAmong(this.#conflicts.get(id) ?? []);
  }

  noteRivals(id: RowId, rivals: readonly Row[]): void {
    const ids = rivals.map((rival) => rival.id);
    this.#conflicts.set(id, ids);
    this.amend(id, { clashedWith: rivals.map((rival) => rival.pr) });
  }

  add(fresh: NewRow): Row {
    return this.#deps.journal.atomically(() => {
      const row = this.#deps.table.insert(fresh);
      this.#emit(row, { type: 'queued' });
      return row;
    });
  }

  /** Takes over a row that an earlier `run` left. */
  adopt(id: RowId): void {
    this.#deps.table.adopt(id);
  }

  amend(id: RowId, patch: Partial<NewRow>): void {
    const row = this.rows.get(id);
    if (isFinal(row) || Object.entries(patch).every(([key, value]) => isSame(row[key as keyof Row], value)))
      return;
    this.#deps.table.update({ ...row, ...patch });
    this.#deps.journal.changed();
  }

  /** To the merge that the row `expects`, which has arrived on its branch. */
  movePin(id: RowId, head: CommitSha, batchId?: BatchId): void {
    const { expects, carries } = this.rows.get(id);
    this.#deps.journal.atomically(() => {
      this.amend(id, {
        head,
        expects: null,
        carries: expects?.child ? [...carries, expects.child.row] : carries,
      });
      this.reportResolved(id, expects?.resolved, batchId);
    });
  }

  reportResolved(id: RowId, resolutions: readonly Resolution[] = [], batchId?: BatchId): void {
    const row = this.rows.get(id);
    if (isFinal(row) || resolutions.length === 0) return;
    const how = resolutions.map((one) => ({ ...one, paths: one.paths.slice(0, LIMITS.idsPerEvent) }));
    const paths = how.flatMap((one) => one.paths).slice(0, LIMITS.idsPerEvent);
    this.#emit(row, { type: 'resolved', paths, how }, batchId);
  }

  holdBack(id: RowId, wait: Wait, reason: string, batchId?: BatchId): void {
    const row = this.rows.get(id);
    if (isFinal(row) || (row.reason === reason && JSON.stringify(row.wait) === JSON.stringify(wait))) return;
    this.#deps.journal.atomically(() => {
      this.amend(id, { state: 'not_ready', wait, reason });
      const code = wait.kind === 'depends' && wait.broken && ({ code: 'bad_dependency' } as const);
      if (row.reason !== reason) this.#emit(row, { type: 'not_ready', reason, ...code }, batchId);
    });
  }

  release(id: RowId): void {
    this.amend(id, { state: 'waiting', wait: null, reason: '' });
  }

  /** Reports that these rows lost their candidate and wait again. */
  requeue(ids: readonly RowId[], reason: string, batchId?: BatchId): void {
    const prs = ids.map((id) => this.rows.get(id)).flatMap((row) => (isFinal(row) ? [] : [row.pr]));
    if (prs.length > 0) this.#deps.journal.emit({ type: 'requeue', prs, reason }, batchId);
  }

  end(id: RowId, ending: Ending, batchId?: BatchId): void {
    const { table, journal, config, onEnd } = this.#deps;
    const row = table.get(id);
    if (isFinal(row)) return;
    journal.atomically(() => {
      const onBranch = reachedBranch(ending);
      const ended: Row = { ...row, state: ending.type, reason: reasonFor(ending), wait: null, onBranch };
      table.update({ ...ended, endedSeq: this.#emit(ended, ending, batchId) });
      for (const child of row.carries) this.end(child, endingOfCarried(ended, ending), batchId);
      // A stacked child was being merged into this row. Nobody knows whether that worked, so it is read again.
      if (row.expects?.child) this.amend(row.expects.child.row, { wait: { kind: 'stack', settles: true } });
      if (ending.type === 'failed' && config.onFailure === 'pause')
        this.pause(`${prName(row.pr)} failed, and \`on_failure\` is \`pause\``, batchId);
      onEnd(id, ending);
    });
    this.#conflicts.delete(id);
  }

  pause(reason: string, batchId?: BatchId): void {
    if (this.paused?.reason === reason) return;
    this.#deps.journal.atomically(() => {
      this.#stored.set({ paused: { reason } });
      this.#deps.journal.emit({ type: 'paused', reason }, batchId);
    });
  }

  resume(reason: string): void {
    if (!this.paused) return;
    this.#deps.journal.atomically(() => {
      this.#stored.set({ paused: null });
      this.#deps.journal.emit({ type: 'resumed', reason });
    });
  }

  #emit(row: Row, draft: RowEventDraft, batchId?: BatchId): number {
    const about = { row_id: row.id, pr: row.pr, head_sha: row.head, requested_sha: row.requestedSha };
    const pull = {
      pr_title: row.title,
      pr_author: row.author?.login ?? null,
      pr_url: row.url ?? null,
      pr_branch: row.headBranch ?? null,
    };
    return this.#deps.journal.emit(
      { ...draft, ...about, ...pull, meta: row.meta, final: isFinal(row) },
      batchId,
    );
  }
}

function isSame(one: unknown, other: unknown): boolean {
  return one === other || JSON.stringify(one) === JSON.stringify(other);
}
