import { Refusal } from '../../domain/errors.ts';
import { type PrId, prName, type RunId } from '../../domain/ids.ts';
import { type RowReport, RowView } from '../../domain/views.ts';
import type { LaneControl } from '../../ports/engine.ts';
import type { QueuePage, RowDetail, RowEvent, RunRecord } from '../wire.ts';

const PAGE_ROWS = 10;
const LISTED_EVENTS = 100;
const LISTED_RUNS = 100;

/** The latest row of a PR, written in any way that the lane accepts. */
export function lookUp(lane: LaneControl, written: PrId): RowReport | null {
  try {
    return lane.row(written);
  } catch (error) {
    if (error instanceof Refusal) return null;
    throw error;
  }
}

function matches(row: RowView, words: readonly string[]): boolean {
  const text = `${prName(row.pr)} ${row.title ?? ''} ${row.state.replace('_', ' ')}`.toLowerCase();
  return words.every((word) => text.includes(word) || (word.length >= 7 && row.head_sha.startsWith(word)));
}

/** One page of the queue. `allRows` is costly in a long queue, and the front needs no call of it. */
export function queuePage(
  lane: LaneControl,
  wanted: { readonly search: string; readonly page: number },
  allRows: () => readonly RowView[],
): QueuePage {
  const words = wanted.search.toLowerCase().split(/\s+/).filter(Boolean);
  const isFront = words.length === 0 && wanted.page === 1;
  const rows = isFront ? lane.status(PAGE_ROWS).rows : allRows();
  const named = words.length === 1 ? lookUp(lane, wanted.search) : null;

  const found: [index: number, row: RowView][] = [];
  for (const [index, row] of rows.entries()) {
    if (row.row_id === named?.row_id) found.unshift([index, row]);
    else if (words.length === 0 || matches(row, words)) found.push([index, row]);
  }
  const count = isFront ? lane.depth() : found.length;
  const pages = Math.max(1, Math.ceil(count / PAGE_ROWS));
  const page = Math.min(wanted.page, pages);
  return {
    matches: count,
    page,
    pages,
    rows: found
      .slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS)
      .map(([index, row]) => ({ ...row, position: index + 1 })),
    ended: named?.final ? RowView.parse(named) : null,
  };
}

/** `meta` belongs to whoever queued the row, and the page has no login, so it is left out. */
export function rowDetail(
  lane: LaneControl,
  written: string,
  runOf: (id: RunId) => RunRecord | null,
): RowDetail | null {
  const found = lookUp(lane, written);
  if (!found) return null;
  const { meta: _, ...report } = found;
  const runIds = report.run_ids.slice(-LISTED_RUNS);
  return {
    ...report,
    events: report.events.slice(-LISTED_EVENTS).map((event): RowEvent => {
      if (!('meta' in event)) return event;
      const { meta: _, ...rest } = event;
      return rest;
    }),
    run_ids: runIds,
    runs: runIds.flatMap((id) => runOf(id) ?? []),
  };
}
