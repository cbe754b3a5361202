import { Refusal } from '../../domain/errors.ts';
import { type PrId, type RunId } from '../../domain/ids.ts';
import { type RowReport, RowView } from '../../domain/views.ts';
import type { LaneControl } from '../../ports/engine.ts';
import type { QueuePage, RowDetail, RowEvent, RunRecord } from '../wire.ts';
import { type EndedRows, matches, wordsOf } from './find.ts';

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

/** One page of the queue. `allRows` is costly in a long queue, and the front needs no call of it. */
export function queuePage(
  lane: LaneControl,
  wanted: { readonly search: string; readonly page: number },
  allRows: () => readonly RowView[],
  ended: Pick<EndedRows, 'matching'>,
): QueuePage {
  const words = wordsOf(wanted.search);
  const isFront = words.length === 0 && wanted.page === 1;
  const rows = isFront ? lane.status(PAGE_ROWS).rows : allRows();
  const named = words.length === 1 ? lookUp(lane, wanted.search) : null;
  const found = [
    ...rows.filter((row) => row.row_id === named?.row_id),
    ...rows.filter((row) => row.row_id !== named?.row_id && (words.length === 0 || matches(row, words))),
  ];
  const count = isFront ? lane.depth() : found.length;
  const pages = Math.max(1, Math.ceil(count / PAGE_ROWS));
  const page = Math.min(wanted.page, pages);
  const endedPrs =
    words.length === 0 ? [] : new Set([...(named ? [named.pr] : []), ...ended.matching(words)]);
  return {
    matches: count,
    page,
    pages,
    rows: found.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS),
    ended: [...endedPrs].slice(0, PAGE_ROWS).flatMap((pr) => {
      const row = lookUp(lane, pr);
      return row?.final ? [RowView.parse(row)] : [];
    }),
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
