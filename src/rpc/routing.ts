import { Refusal } from '../domain/errors.ts';
import type { PrId } from '../domain/ids.ts';
import { isLink } from '../domain/pr-names.ts';
import type { Intake, RowRequest } from '../domain/requests.ts';
import type { Engine, LaneControl } from '../ports/engine.ts';

type Lanes = Pick<Engine, 'lanes' | 'lane' | 'laneOf'>;

function isChosen({ lanes }: Lanes, name: string | undefined): boolean {
  return name !== undefined || lanes.length === 1;
}

/** Does the work in the lane that was named, else in the only one, else in that of the PR's URL. */
export function inLaneOf<T>(
  engine: Lanes,
  { lane, pr }: { lane?: string | undefined; pr: PrId },
  work: (lane: LaneControl) => T,
): T | Promise<T> {
  return !isChosen(engine, lane) && isLink(pr) ? engine.laneOf(pr).then(work) : work(engine.lane(lane));
}

/** Rows that are given as URLs may be for several lanes. */
export async function enqueue(
  engine: Lanes,
  name: string | undefined,
  rows: readonly RowRequest[],
): Promise<Intake> {
  if (isChosen(engine, name) || !rows.every(({ pr }) => isLink(pr)))
    return engine.lane(name).enqueue(rows, 'pushed');
  const intake: Intake = { accepted: [], ignored: [] };
  const byLane = new Map<LaneControl, RowRequest[]>();
  for (const row of rows) {
    try {
      const lane = await engine.laneOf(String(row.pr));
      const own = byLane.get(lane) ?? [];
      own.push(row);
      byLane.set(lane, own);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      intake.ignored.push({ pr: row.pr, code: error.code, reason: error.explanation });
    }
  }
  for (const [lane, own] of byLane) {
    const { accepted, ignored } = await lane.enqueue(own, 'pushed');
    intake.accepted.push(...accepted);
    intake.ignored.push(...ignored);
  }
  return intake;
}

/** The lanes that a pause or its end is for. */
export function lanesToPause(
  engine: Lanes,
  { lane, all }: { lane?: string | undefined; all?: boolean | undefined },
): LaneControl[] {
  if (!all) return [engine.lane(lane)];
  if (lane !== undefined)
    throw new Refusal('invalid_params', 'both one lane and all were named', 'Give only one of them.');
  return engine.lanes.filter((each) => each.status(0).strategy !== 'direct');
}
