import { batchMachine } from '../../../machines/batch.ts';
import type { RowView } from '../../domain/views.ts';
import type { Engine, LaneControl } from '../../ports/engine.ts';
import type { Topic } from '../live.ts';
import type { Sections } from '../wire.ts';
import { chartOf } from './chart.ts';
import type { Histories } from './histories.ts';
import { queuePage, rowDetail } from './rows.ts';
import { runDetail } from './runs.ts';

const LONGEST_SEARCH = 1024;

/** What is worked out once in a round of updates, however many pages ask for it. */
export type Round = Map<LaneControl, readonly RowView[]>;

function topic<Name extends keyof Sections>(
  name: Name,
  about: readonly (string | number)[],
  read: (round: Round) => Sections[Name],
): Topic<Round> {
  return { name, key: JSON.stringify([name, ...about]), read };
}

/** The sections that a page needs, given its address: a run, a row, or else the whole lane. */
export function topicsFor(
  query: Readonly<Record<string, string>>,
  engine: Engine,
  histories: Pick<Histories, 'of'>,
): Topic<Round>[] {
  const overview = topic('overview', [], () => ({
    k: engine.k,
    in_flight: engine.inFlight(),
    lanes: engine.lanes.map((each) => {
      const { name, alerts, paused, batches } = each.status(0);
      return { name, depth: each.depth(), alerts: alerts.length, paused, slots: batches.length };
    }),
  }));
  const { lane: wanted, pr, run, q = '' } = query;
  const lane = engine.lanes.find((each) => !wanted || each.name === wanted);
  const history = lane && histories.of(lane.name);
  if (!lane || !history) return [overview, topic('lane', [], () => null)];

  const { name } = lane;
  const status = topic('lane', [name], () => {
    const { rows: _, ...rest } = lane.status(0);
    return rest;
  });
  if (run)
    return [overview, status, topic('run', [name, run], () => runDetail(lane.run(run), history.run(run)))];
  if (pr)
    return [overview, status, topic('row', [name, pr], () => rowDetail(lane, pr, (id) => history.run(id)))];

  const search = q.trim().slice(0, LONGEST_SEARCH);
  const page = Math.max(1, Math.trunc(Number(query.page)) || 1);
  const allRows = (round: Round): readonly RowView[] => {
    const rows = round.get(lane) ?? lane.status().rows;
    round.set(lane, rows);
    return rows;
  };
  return [
    overview,
    status,
    topic('chart', [], () => chartOf(batchMachine)),
    topic('history', [name], () => history.view()),
    topic('queue', [name, search, page], (round) =>
      queuePage(lane, { search, page }, () => allRows(round), history.ended),
    ),
  ];
}
