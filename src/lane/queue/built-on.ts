import { type BatchId, type CommitSha, prName, type RowId } from '../../domain/ids.ts';
import type { Row } from '../../domain/rows.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Journal } from '../journal/journal.ts';
import type { Landed } from './landed.ts';
import type { Queue } from './queue.ts';

interface Deps {
  readonly queue: Queue;
  readonly journal: Pick<Journal, 'lastSeq'>;
  readonly repository: Pick<Repository, 'containedIn' | 'builtOn' | 'resolve'>;
  readonly landed: Pick<Landed, 'among'>;
}

/** A row that failed or was dequeued is withdrawn. This holds back the rows that would land its commits anyway. */
export class Withdrawals {
  readonly #deps: Deps;
  /** The rows of the last refresh were compared with every withdrawal up to this event. */
  #refreshedSeq = 0;
  /** The front of the queue was compared with every withdrawal up to this event. */
  #sweptSeq: number;
  #blamedSeq = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#sweptSeq = deps.journal.lastSeq;
  }

  get sinceRefresh(): Row[] {
    return this.#deps.queue.rows.withdrawnAfter(this.#refreshedSeq);
  }

  get sinceSweep(): Row[] {
    return this.#deps.queue.rows.withdrawnAfter(this.#sweptSeq);
  }

  /** True from a blame until the next sweep. A row built on the culprit must be held back, not blamed as well. */
  get delaysBlame(): boolean {
    return this.#blamedSeq > this.#sweptSeq;
  }

  noteBlame(): void {
    if (this.#deps.queue.rows.count() > 0) this.#blamedSeq = this.#deps.journal.lastSeq;
  }

  /** For each of the rows in a refresh, the withdrawn row that it is built on, if any. */
  findUnder(rows: readonly Row[], base: CommitSha): Promise<Map<RowId, Row>> {
    this.#refreshedSeq = this.#deps.journal.lastSeq;
    return this.#find(rows, base, 0);
  }

  /** Checks the front of the queue. Its heads were fetched after the event `upToSeq`. */
  async sweep(base: CommitSha, upToSeq: number): Promise<void> {
    const found = await this.#find(this.#deps.queue.front(), base, this.#sweptSeq);
    for (const [row, under] of found) this.hold(row, under);
    this.#sweptSeq = upToSeq;
  }

  hold(id: RowId, under: Row, batchId?: BatchId): void {
    const { queue } = this.#deps;
    // Either row may have been sent again while git was being asked.
    if (queue.rows.latest(under.pr)?.id !== under.id) return;
    if (queue.rows.get(id).clearedSeq >= (under.endedSeq ?? 0)) return;
    const name = prName(under.pr);
    const fate = under.state === 'failed' ? 'failed' : 'was dequeued';
    const reason = `it is built on ${name}, which ${fate}; queue ${name} again, or send this with retry or a new head`;
    queue.holdBack(id, { kind: 'built-on', pr: under.pr }, reason, batchId);
  }

  async #find(rows: readonly Row[], base: CommitSha, afterSeq: number): Promise<Map<RowId, Row>> {
    const { queue, repository } = this.#deps;
    const found = new Map<RowId, Row>();
    if (rows.length === 0) return found;
    const since = Math.max(afterSeq, Math.min(...rows.map((row) => row.clearedSeq)));
    const candidates = queue.rows.withdrawnAfter(since);
    if (candidates.length === 0) return found;
    const heads = (of: readonly Row[]): CommitSha[] => of.map((row) => row.head);
    const landed = await this.#deps.landed.among(base, heads(candidates));
    const withdrawn = candidates.filter((row) => !landed.has(row.head));
    const applies = (row: Row, under: Row): boolean =>
      (under.endedSeq ?? 0) > row.clearedSeq && under.pr !== row.pr;

    // Each item of the outer loop costs a git call, so that loop takes the shorter list.
    if (withdrawn.length <= rows.length) {
      for (const under of withdrawn) {
        if (!(await repository.resolve(under.head))) continue;
        const above = await repository.builtOn(under.head, heads(rows));
        for (const row of rows) if (above.has(row.head) && applies(row, under)) found.set(row.id, under);
      }
      return found;
    }
    for (const row of rows) {
      if (!(await repository.resolve(row.head))) continue;
      const below = await repository.containedIn(row.head, heads(withdrawn));
      const under = withdrawn.find((other) => below.has(other.head) && applies(row, other));
      if (under) found.set(row.id, under);
    }
    return found;
  }
}
