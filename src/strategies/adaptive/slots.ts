import type { Decision, Running } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { bestChoice, type Choice, type SearchInputs } from './candidates.ts';
import { evaluate } from './evaluation.ts';
import {
  type ActiveRun,
  type Forecast,
  forecastRuns,
  type SimulatedRun,
  simulateRun,
  waitSaved,
} from './forecast.ts';
import { rank } from './ranking.ts';
import { explain } from './reasons.ts';
import { drawSamples } from './samples.ts';
import type { Situation } from './situation.ts';

// The unit of value is one row landing one run length sooner.

/** The least value for which a run is started while others are in flight. */
const RUN_COST = 0.55;
/** A run of less value is cancelled. This is far below `RUN_COST`, so a small change does not undo a start. */
const CANCEL_BELOW = 0.3 * RUN_COST;
/** The value of one bit of information, for each queued row that is not a suspect. */
const BIT_VALUE_PER_ROW = 0.35;
/** The extra value of a run of one suspect, which is needed before it can be blamed. */
const CONFIRMATION_VALUE = 0.6;
/** A run is replaced only by one with this many times its value. */
const PREEMPT_MARGIN = 1.25;
/** The least time that a run is assumed to have left, in run lengths, even when it is late. */
const MIN_REMAINING = 0.1;

/** The lane's slots while one decision is made: what runs, and what has been started or cancelled. */
export class Slots {
  readonly decisions: Decision[] = [];
  readonly #search: SearchInputs;
  readonly #runs: SimulatedRun[] = [];
  /** The runs that may be cancelled. */
  readonly #cancellable = new Map<SimulatedRun, Running>();
  /** A cache for `#forecastWithout`, cleared whenever a run is started or cancelled. */
  readonly #forecasts = new Map<SimulatedRun | null, { forecast: Forecast; bits: number }>();
  #free: number;

  constructor(situation: Situation, mayCancel: (running: Running) => boolean) {
    const { facts, posterior, nonSuspects } = situation;
    const valuePerBit = BIT_VALUE_PER_ROW * Math.max(1, nonSuspects.length);
    this.#search = { situation, samples: drawSamples(posterior), ranked: rank(situation), valuePerBit };
    // A lane with nothing running asks for a slot by naming a test, so it names one even if no slot is free.
    this.#free = facts.running.length === 0 ? Math.max(1, facts.freeSlots) : facts.freeSlots;
    for (const running of facts.running.toSorted((a, b) => a.startedSeq - b.startedSeq)) {
      const run = this.#track({ ...running, remaining: remaining(running, situation) });
      if (mayCancel(running)) this.#cancellable.set(run, running);
    }
  }

  get idle(): boolean {
    return this.#runs.length === 0;
  }

  /** Starts a run of one suspect, or of the base, if a slot is free and that run is not already under way. */
  check(rows: readonly [RowId] | readonly [], why: string): void {
    const underWay = this.#runs.some((run) => sameSet(run.rows, rows) && (run.exact || rows.length > 0));
    if (this.#free > 0 && !underWay) this.#start(rows, why);
  }

  /** Cancels the runs that are unlikely to land any rows or to reveal anything. */
  dropUseless(): void {
    for (const run of [...this.#cancellable.keys()].reverse()) {
      if (this.#valueOfKeeping(run, 2) < CANCEL_BELOW * run.remaining) this.#cancel(run);
    }
  }

  /** Gives each free slot the best run, as long as its value covers `RUN_COST`. */
  fill(): void {
    while (this.#free > 0) {
      const choice = this.#bestWithout(null);
      const mustStart = this.idle && this.#search.situation.nonSuspects.length > 0;
      if (!choice || (choice.value < RUN_COST && !mustStart)) return;
      this.#startChoice(choice);
    }
  }

  /** When every slot is taken, replaces the runs of least value with clearly better ones. */
  preempt(): void {
    while (this.#free === 0) {
      const nextSlot = Math.min(...this.#runs.map((run) => run.remaining));
      const [weakest] = [...this.#cancellable.keys()]
        .map((run) => ({ run, value: this.#valueOfKeeping(run, 1 + nextSlot) }))
        .sort((a, b) => a.value - b.value);
      const choice = weakest && this.#bestWithout(weakest.run);
      if (!choice) return;
      const { run, value } = weakest;
      // The new run could have the next free slot anyway, so preempting gains only the time until then.
      const isBetter = choice.value * nextSlot > value * PREEMPT_MARGIN + RUN_COST * (1 - run.remaining);
      // A check of the base gives way to any row, because a green run of that row is also evidence for blame.
      const isBaseCheck = run.rows.length === 0 && this.#search.situation.nonSuspects.length > 0;
      if (choice.value < RUN_COST || !(isBetter || isBaseCheck)) return;
      this.#cancel(run);
      this.#startChoice(choice);
    }
  }

  #bestWithout(run: SimulatedRun | null): Choice | undefined {
    const choice = bestChoice(this.#search, this.#forecastWithout(run).forecast);
    const rows = choice ? [...choice.prefix, ...choice.added] : [];
    return this.#runs.some((other) => other.exact && sameSet(other.rows, rows)) ? undefined : choice;
  }

  /** The value that would be lost, up to `horizon` run lengths from now, if this run alone were cancelled. */
  #valueOfKeeping(run: SimulatedRun, horizon: number): number {
    const { situation, valuePerBit } = this.#search;
    const [first, second] = run.rows;
    if (first === undefined) return situation.suspects.length > 0 ? CANCEL_BELOW : 0;
    const { forecast, bits } = this.#forecastWithout(run);
    const saved = waitSaved(this.#forecastWithout(null).forecast, horizon) - waitSaved(forecast, horizon);
    const value = saved + valuePerBit * bits * (horizon - run.remaining);
    const confirms = second === undefined && situation.suspects.some(({ id }) => id === first);
    return confirms ? Math.max(0, value) + CONFIRMATION_VALUE : value;
  }

  #forecastWithout(without: SimulatedRun | null): { forecast: Forecast; bits: number } {
    const known = this.#forecasts.get(without);
    if (known) return known;
    const forecast = forecastRuns(this.#runs.filter((run) => run !== without));
    const rows = without?.rows ?? [];
    const [whole] = evaluate(rows.slice(0, -1), rows.slice(-1), forecast, this.#search.samples);
    const result = { forecast, bits: whole?.bits ?? 0 };
    this.#forecasts.set(without, result);
    return result;
  }

  #startChoice(choice: Choice): void {
    this.#start([...choice.prefix, ...choice.added], explain(choice, this.#search.situation));
  }

  #start(rows: readonly RowId[], why: string): void {
    this.#free -= 1;
    this.decisions.push({ kind: 'test', rows, why });
    this.#track({ rows, exact: true, remaining: 1 });
  }

  #track(active: ActiveRun): SimulatedRun {
    const run = simulateRun(active, this.#search.samples);
    this.#runs.push(run);
    this.#forecasts.clear();
    return run;
  }

  #cancel(run: SimulatedRun): void {
    const running = this.#cancellable.get(run);
    if (running) this.decisions.push({ kind: 'cancel', batchId: running.batchId });
    this.#cancellable.delete(run);
    this.#runs.splice(this.#runs.indexOf(run), 1);
    this.#forecasts.clear();
    this.#free += 1;
  }
}

function remaining(running: Running, { facts }: Situation): number {
  const { runMs } = facts.history;
  if (!runMs) return MIN_REMAINING;
  return Math.min(1, Math.max(MIN_REMAINING, 1 - (facts.nowMs - running.startedAtMs) / runMs));
}

function sameSet(a: readonly RowId[], b: readonly RowId[]): boolean {
  return a.length === b.length && a.every((row) => b.includes(row));
}
