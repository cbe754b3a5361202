import type { RowId } from '../../domain/ids.ts';
import type { PullSummary } from '../../domain/pulls.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { changedRows } from '../queue/changed-rows.ts';
import type { Queue } from '../queue/queue.ts';
import type { Listing } from './listing.ts';

/** Forges limit requests, so a long list of rows is read a part at a time. */
const ROWS_PER_POLL = 25;

interface Deps {
  readonly config: Pick<LaneConfig, 'label' | 'holdLabel'>;
  readonly queue: Pick<Queue, 'rows' | 'turn'>;
  /** Null on plain git. */
  readonly listing: Pick<Listing, 'settledAtMs'> | null;
}

export function isPolled({ wait }: Row): boolean {
  return wait?.kind === 'forge' || wait?.kind === 'stack' || wait?.kind === 'depends';
}

/** Only a reading of the PR itself can tell that its wait is over. */
export function needsOwnReading(row: Row): boolean {
  return isPolled(row) && !(row.wait?.kind === 'forge' && row.wait.showsInList);
}

/** Chooses the rows that a poll reads in full. One that waits for a review costs nothing until the list shows a change. */
export class DueRows {
  readonly #deps: Deps;
  #readAtMs = new Map<RowId, number>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** `thorough`: also the rows that only a person can release. */
  choose(open: readonly PullSummary[] | null, thorough: boolean): RowId[] {
    const { config, queue, listing } = this.#deps;
    const held = queue.rows.list('not_ready').filter(({ wait }) => wait?.kind !== 'collapsed');
    const readAtMs = ({ id }: Row): number => this.#readAtMs.get(id) ?? -1;
    const longestUnread = held.toSorted((a, b) => readAtMs(a) - readAtMs(b) || a.id - b.id);
    const listed = longestUnread.filter((row) => isPolled(row) && !needsOwnReading(row));
    const settledAtMs = ({ pr }: Row): number => listing?.settledAtMs(pr) ?? 0;
    const revised = listed.filter((row) => readAtMs(row) < settledAtMs(row));
    const known = open
      ? [...queue.rows.list('waiting'), ...held].filter(({ target }) => target !== null)
      : [];

    const rows = [
      ...held.filter(({ id }) => id === queue.turn),
      ...(thorough ? longestUnread.slice(0, 4 * ROWS_PER_POLL) : []),
      ...longestUnread.filter(needsOwnReading).slice(0, ROWS_PER_POLL),
      // The latest first, so that a backlog does not hide a new approval.
      ...revised.toSorted((a, b) => settledAtMs(b) - settledAtMs(a)).slice(0, ROWS_PER_POLL),
      // The list does not show a change of the branch's rules, and may be wrong.
      ...listed.slice(0, 1),
    ];
    const changed = changedRows(known, open ?? [], config).slice(0, 4 * ROWS_PER_POLL);
    return [...new Set([...changed, ...rows.map(({ id }) => id)])];
  }

  noteRead(ids: readonly RowId[], beganAtMs: number): void {
    const read = new Set(ids);
    const held = this.#deps.queue.rows.list('not_ready');
    this.#readAtMs = new Map(
      held.map(({ id }) => [id, read.has(id) ? beganAtMs : (this.#readAtMs.get(id) ?? -1)]),
    );
  }
}
