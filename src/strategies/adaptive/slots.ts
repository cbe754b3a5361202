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
import { listsEveryFailure } from './rates.ts';
import { explain } from './reasons.ts';
import { drawSamples, SAMPLE_COUNT } from './samples.ts';
import type { Situation } from './situation.ts';
import type { SuspectStatus } from './suspects.ts';
import { worthOf } from './worth.ts';

// The unit of value is one row landing one run length sooner.

/** The least value for which a run is started while others are in flight. */
const RUN_COST = 0.42;
/** A run of less value is cancelled. This is far below `RUN_COST`, so a small change does not undo a start. */
const CANCEL_BELOW = 0.2 * RUN_COST;
/** A run is replaced only by one with this many times its value, and more for each run length that it has used. */
const PREEMPT = { margin: 1.05, perRunLengthLost: 0.3 };
/** The least time that a run is assumed to have left, in run lengths, even when it is late. A probe has this much. */
const MIN_REMAINING = 0.1;

/** The lane's slots while one decision is made: what runs, and what has been started or cancelled. */
export class Slots {
  readonly decisions: Decision[] = [];
  readonly #search: SearchInputs;
  readonly #suspects: readonly SuspectStatus[];
  /** The whole runs. Probes are too short to forecast or to cancel, so they are only counted. */
  readonly #runs: SimulatedRun[] = [];
  /** The runs that may be cancelled. */
  readonly #cancellable = new Map<SimulatedRun, Running>();
  /** A cache for `#forecastWithout`, cleared whenever a run is started or cancelled. */
  readonly #forecasts = new Map<SimulatedRun | null, { forecast: Forecast; bits: number }>();
  #probes = 0;
  #free: number;

  constructor(
    situation: Situation,
    suspects: readonly SuspectStatus[],
    mayCancel: (running: Running) => boolean,
  ) {
    const { facts, posterior } = situation;
    const samples = drawSamples(posterior, listsEveryFailure(facts.history));
    this.#search = { situation, samples, ranked: rank(situation), worth: worthOf(situation) };
    this.#suspects = suspects;
    // A lane with nothing running asks for a slot by naming a test, so it names one even if no slot is free.
    this.#free = facts.running.length === 0 ? Math.max(1, facts.freeSlots) : facts.freeSlots;
    for (const running of facts.running.toSorted((a, b) => a.startedSeq - b.startedSeq)) {
      const run = running.probe
        ? null
        : this.#track({ ...running, remaining: remaining(running, situation) });
      if (!run) this.#probes += 1;
      else if (mayCancel(running)) this.#cancellable.set(run, running);
    }
  }

  get idle(): boolean {
    return this.#runs.length + this.#probes === 0;
  }

  /** Starts a probe, if a slot is free. */
  probe(decision: Decision): void {
    if (this.#free === 0) return;
    this.#free -= 1;
    this.#probes += 1;
    this.decisions.push(decision);
  }

  /** Starts a run of the base, if a slot is free and that run is not already under way. */
  checkBase(why: string): void {
    if (this.#free > 0 && !this.#runs.some((run) => run.exact && run.rows.length === 0)) this.#start([], why);
  }

  /** The same for each of these suspects that needs a red run by itself. */
  confirm(isDue: (suspect: SuspectStatus) => boolean): void {
    for (const suspect of this.#suspects)
      if (this.#mayConfirm(suspect) && isDue(suspect)) this.#startAlone(suspect);
  }

  /** Cancels the runs that are unlikely to land any rows or to reveal anything. */
  dropUseless(): void {
    for (const run of [...this.#cancellable.keys()].reverse()) {
      if (this.#valueOfKeeping(run, 2) < CANCEL_BELOW * run.remaining) this.#cancel(run);
    }
  }

  /** Gives each free slot the best run that covers `RUN_COST`, or to a suspect that is worth more than all who wait. */
  fill(): void {
    while (this.#free > 0) {
      const choice = this.#bestWithout(null);
      const { rowsInFlight } = this.#forecastWithout(null).forecast;
      const waiting = this.#search.ranked.filter(({ id }) => !rowsInFlight.has(id)).length;
      const toBeat = Math.max(choice?.value ?? 0, waiting);
      const suspect = this.#suspects.find((each) => each.value > toBeat && this.#mayConfirm(each));
      if (suspect) this.#startAlone(suspect);
      else if (choice && (choice.value >= RUN_COST || this.idle)) this.#startChoice(choice);
      else return;
    }
  }

  /** When every slot is taken, replaces the runs of least value with clearly better ones. */
  preempt(): void {
    while (this.#free === 0) {
      const nextSlot = this.#probes > 0 ? MIN_REMAINING : Math.min(...this.#runs.map((run) => run.remaining));
      const [weakest] = [...this.#cancellable.keys()]
        .map((run) => ({ run, value: this.#valueOfKeeping(run, 1 + nextSlot) }))
        .sort((a, b) => a.value - b.value);
      const choice = weakest && this.#bestWithout(weakest.run);
      if (!choice) return;
      const { run, value } = weakest;
      // The new run could have the next free slot anyway, so preempting gains only the time until then.
      const isBetter =
        choice.value * nextSlot > value * PREEMPT.margin + PREEMPT.perRunLengthLost * (1 - run.remaining);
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
    const { situation, worth } = this.#search;
    const [first, second] = run.rows;
    if (first === undefined) return situation.suspects.length > 0 ? CANCEL_BELOW : 0;
    const { forecast, bits } = this.#forecastWithout(run);
    const saved = waitSaved(this.#forecastWithout(null).forecast, horizon) - waitSaved(forecast, horizon);
    const ifGreen = worth.parts.find(({ rows }) => sameSet(rows, run.rows))?.value ?? 0;
    const sooner = horizon - run.remaining;
    const value = saved + worth.perBit * bits * sooner + (ifGreen * run.greenIn.length) / SAMPLE_COUNT;
    const suspect = second === undefined ? this.#suspects.find(({ row }) => row === first) : undefined;
    return suspect ? Math.max(0, value) + suspect.value * sooner : value;
  }

  #mayConfirm({ row, needs }: SuspectStatus): boolean {
    return this.#free > 0 && needs === 'red' && !this.#runs.some((run) => sameSet(run.rows, [row]));
  }

  #startAlone({ row }: SuspectStatus): void {
    this.#start([row], 'a suspect by itself, to confirm or clear it');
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
