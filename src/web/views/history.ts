import type { EventOf, LaneEvent } from '../../domain/events.ts';
import { type PrId, type RunId, shortSha } from '../../domain/ids.ts';
import type { LaneControl } from '../../ports/engine.ts';
import type { HistoryView, Landing, RunRecord, UnlandedRow } from '../wire.ts';
import { EndedRows } from './find.ts';
import { lookUp } from './rows.ts';
import { Searches } from './searches.ts';
import { type Landed, seriesOf } from './series.ts';
import { Waits } from './waits.ts';

const LISTED = 8;
const LISTED_LANDINGS = 5;
/** A landing is closed by its `certified`, which a branch that others write to may never get. */
const PRS_PER_LANDING = 1000;
const LISTED_TITLES = 200;
const KEPT_RUNS = 2000;
const KEPT_LANDED = 10_000;
const TESTS_PER_RUN = 5;

/** A lane's recent past, folded from its events. Everything in it has a limit. */
export class History {
  readonly ended = new EndedRows();
  readonly #lane: LaneControl;
  readonly #waits: Waits;
  readonly #searches = new Searches();
  readonly #runs = new Map<RunId, RunRecord>();
  readonly #landed: Landed[] = [];
  #runsSinceLanding = 0;
  /** These two are newest first. */
  #landings: Landing[] = [];
  #unlanded: UnlandedRow[] = [];
  #flakes: Pick<HistoryView, 'flakes' | 'flakes_total'> | null = null;
  #titles = new Map<PrId, string | null>();
  #view: HistoryView | null = null;

  constructor(lane: LaneControl) {
    this.#lane = lane;
    this.#waits = new Waits(lane.status().rows);
  }

  add(event: LaneEvent): void {
    const waitMs = this.#waits.add(event);
    this.#searches.add(event);
    this.ended.add(event);
    if (event.type === 'not_ready' || event.type === 'candidate') return;
    if (event.type === 'queued' && !this.#unlanded.some(({ pr }) => pr === event.pr)) return;
    this.#view = null;
    if (event.type === 'gate' || event.type === 'probe') this.#addRun(event);
    if (event.type === 'merged') this.#addMerge(event, waitMs);
    if (event.type === 'flake') this.#flakes = null;
    const [last] = this.#landings;
    if (event.type === 'certified' && last?.tree === null) {
      this.#landings[0] = { ...last, commit: event.commit, tree: event.tree };
    }
    const entry = unlandedIn(event);
    if (entry || event.type === 'merged' || event.type === 'queued') {
      const others = this.#unlanded.filter(({ pr }) => !('pr' in event && pr === event.pr));
      this.#unlanded = (entry ? [entry, ...others] : others).slice(0, LISTED);
    }
  }

  run(id: RunId): RunRecord | null {
    return this.#runs.get(id) ?? null;
  }

  view(): HistoryView {
    if (this.#view) return this.#view;
    const searches = this.#searches.list();
    this.#keepTitles([
      ...this.#unlanded.map(({ pr }) => pr),
      ...this.#landings.flatMap(({ prs }) => prs),
      ...searches.flatMap(({ prs }) => prs.map(({ pr }) => pr)),
    ]);
    this.#view = {
      searches,
      titles: [...this.#titles],
      landings: this.#landings.map((landing) => this.#withEvidence(landing)),
      unlanded: this.#unlanded,
      series: seriesOf(this.#landed),
      ...(this.#flakes ??= flakesOf(this.#lane)),
    };
    return this.#view;
  }

  /** A landing beside a red gate has no certificate, so its gates are read from its last row. */
  #withEvidence(landing: Landing): HistoryView['landings'][number] {
    const certificate = landing.tree && this.#lane.certificate(landing.tree);
    const last = landing.prs.at(-1);
    const gates = certificate || last === undefined ? certificate?.gates : lookUp(this.#lane, last)?.gates;
    return { ...landing, certificate, gates };
  }

  /** Only a forge's PRs have titles. */
  #keepTitles(prs: readonly PrId[]): void {
    const shown = [...new Set(prs)].filter((pr) => typeof pr === 'number').slice(0, LISTED_TITLES);
    this.#titles = new Map(
      shown.map((pr) => [pr, this.#titles.get(pr) ?? lookUp(this.#lane, pr)?.title ?? null]),
    );
  }

  #addRun(event: EventOf<'gate' | 'probe'>): void {
    const { run_id, gate, at, tree, result, duration_ms, prs, reason } = event;
    const probe = event.type === 'probe';
    const [failed, tests_total] = probe
      ? [event.failed_tests, event.failed_tests.length]
      : [event.tests, event.tests_total];
    const tests = failed.slice(0, TESTS_PER_RUN);
    const run = { run_id, gate, at, tree, result, duration_ms, prs, tests, tests_total, reason, probe };
    this.#runs.set(run_id, run);
    const [oldest] = this.#runs.keys();
    if (this.#runs.size > KEPT_RUNS && oldest !== undefined) this.#runs.delete(oldest);
    if (!probe) this.#runsSinceLanding += 1;
    this.#searches.addRun(run);
  }

  #addMerge({ seq, at, pr, commit }: EventOf<'merged'>, waitMs: number | null): void {
    const landed = { atMs: Date.parse(at), waitMs, runs: this.#runsSinceLanding };
    if (this.#landed.push(landed) > KEPT_LANDED) this.#landed.shift();
    this.#runsSinceLanding = 0;
    const [last, ...earlier] = this.#landings;
    this.#landings =
      last?.tree === null && last.prs.length < PRS_PER_LANDING
        ? [{ ...last, at, commit, prs: [...last.prs, pr] }, ...earlier]
        : [{ seq, at, commit, prs: [pr], tree: null }, ...this.#landings].slice(0, LISTED_LANDINGS);
  }
}

function flakesOf(lane: LaneControl): Pick<HistoryView, 'flakes' | 'flakes_total'> {
  const all = lane.flakes();
  const flakes = all.slice(0, LISTED).map(({ test, gate, count, last_seen, came_in_with }) => ({
    test,
    gate,
    count,
    last_seen,
    came_in_with,
  }));
  return { flakes, flakes_total: all.length };
}

function unlandedIn(event: LaneEvent): UnlandedRow | null {
  if (!('pr' in event)) return null;
  const { at, pr } = event;
  switch (event.type) {
    case 'failed':
      return { at, pr, state: event.kind === 'refused' ? 'refused' : 'failed', reason: event.reason };
    case 'closed':
      return event.on_branch ? null : { at, pr, state: 'closed', reason: event.reason };
    case 'ignored':
      return event.code === 'already_merged' ? null : { at, pr, state: 'ignored', reason: event.reason };
    case 'superseded':
      return { at, pr, state: 'superseded', reason: `its head moved to ${shortSha(event.current_sha)}` };
    case 'dequeued':
      return { at, pr, state: 'dequeued', reason: 'it was taken out of the lane' };
    default:
      return null;
  }
}
