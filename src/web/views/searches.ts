import type { LaneEvent } from '../../domain/events.ts';
import type { PrId } from '../../domain/ids.ts';
import type { RunRecord, Search } from '../wire.ts';

const KEPT_SEARCHES = 5;
const KEPT_RUNS = 40;
const KEPT_FATES = 2000;

type Fate = Search['prs'][number]['fate'];

interface Trail {
  readonly first: RunRecord;
  readonly fates: Map<PrId, Fate>;
  readonly runs: RunRecord[];
  /** The search is open while there is one. */
  unexplained: RunRecord[];
  omitted: number;
  flaked: boolean;
}

/**
 * Groups gate runs and probes into searches, for display alone. A search begins with a red candidate, may span batches,
 * and ends once each of its reds is explained. One that a red base explains is dropped.
 */
export class Searches {
  /** Newest first. */
  #trails: Trail[] = [];
  /** A run can end after one of its rows has. */
  readonly #ended = new Map<PrId, Fate>();
  /** The gates in which the base is red. Rows are then only tried as fixes, and their reds begin no search. */
  readonly #redGates = new Set<RunRecord['gate']>();

  addRun(run: RunRecord): void {
    if (this.#redGates.has(run.gate)) return;
    const open = this.#trails.filter(
      (trail) => trail.first.gate === run.gate && trail.unexplained.length > 0,
    );
    const joined = open.filter((trail) => run.prs.length === 0 || run.prs.some((pr) => trail.fates.has(pr)));
    if (joined.length === 0 && run.result === 'red' && run.prs.length > 0 && !run.probe) {
      const trail = {
        first: run,
        fates: new Map(),
        runs: [],
        unexplained: [],
        omitted: 0,
        flaked: false,
      };
      this.#trails = [trail, ...this.#trails].slice(0, KEPT_SEARCHES);
      joined.push(trail);
    }
    for (const trail of run.prs.length === 0 ? joined : joined.slice(0, 1)) extend(trail, run, this.#ended);
  }

  add(event: LaneEvent): void {
    if (event.type === 'queued') this.#ended.delete(event.pr);
    if (event.type === 'develop_red') {
      this.#redGates.add(event.gate);
      const hasCulprit = ({ fates }: Trail): boolean => [...fates.values()].includes('culprit');
      const explained = this.#trails.filter(
        (trail) => trail.first.gate === event.gate && trail.unexplained.length > 0,
      );
      this.#trails = this.#trails.filter((trail) => !explained.includes(trail) || hasCulprit(trail));
      for (const trail of explained) trail.unexplained = [];
    }
    if (event.type === 'develop_green') this.#redGates.delete(event.gate);
    const fate = fateIn(event);
    if (!fate || !('pr' in event)) return;
    this.#ended.set(event.pr, fate);
    const [oldest] = this.#ended.keys();
    if (this.#ended.size > KEPT_FATES && oldest !== undefined) this.#ended.delete(oldest);
    for (const trail of this.#trails) if (trail.fates.get(event.pr) === null) conclude(trail, event.pr, fate);
  }

  list(): Search[] {
    return this.#trails.map((trail) => ({
      id: trail.first.run_id,
      at: trail.first.at,
      open: trail.unexplained.length > 0,
      prs: [...trail.fates].map(([pr, fate]) => ({ pr, fate })),
      runs: [...trail.runs],
      runs_omitted: trail.omitted,
      flaked: trail.flaked,
    }));
  }
}

function fateIn(event: LaneEvent): Fate {
  switch (event.type) {
    case 'failed':
      return event.kind === 'tests' || event.kind === 'timeout' ? 'culprit' : 'failed';
    case 'merged':
    case 'superseded':
    case 'closed':
    case 'dequeued':
      return event.type;
    default:
      return null;
  }
}

function extend(trail: Trail, run: RunRecord, ended: ReadonlyMap<PrId, Fate>): void {
  if (trail.runs.push(run) > KEPT_RUNS) {
    trail.runs.splice(1, 1);
    trail.omitted += 1;
  }
  const drawn = new Set(trail.runs.flatMap(({ prs }) => prs));
  for (const pr of trail.fates.keys()) if (!drawn.has(pr)) trail.fates.delete(pr);
  for (const pr of run.prs) if (trail.fates.get(pr) !== 'culprit') trail.fates.set(pr, ended.get(pr) ?? null);

  // A probe is only drawn. It neither needs explaining nor explains a red.
  if (run.probe) return;
  if (run.result === 'red' && run.prs.length > 0) trail.unexplained.push(run);
  if (run.result === 'green' && trail.unexplained.some((red) => red.tree === run.tree)) trail.flaked = true;
  trail.unexplained = trail.unexplained
    .filter((red) => !(run.result === 'green' && red.tree === run.tree) && !isExplained(trail, red))
    .slice(-KEPT_RUNS);
}

/** One of its rows was taken out, or all of them have landed after all. */
function isExplained({ fates }: Trail, red: RunRecord): boolean {
  const ended = red.prs.map((pr) => fates.get(pr) ?? null).filter((fate) => fate !== null);
  return ended.length === red.prs.length || ended.some((fate) => fate !== 'merged');
}

function conclude(trail: Trail, pr: PrId, fate: Fate): void {
  trail.fates.set(pr, fate);
  trail.unexplained = trail.unexplained.filter((red) => !isExplained(trail, red));
}
