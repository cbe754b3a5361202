import type { RowId } from '../../domain/ids.ts';
import type { Forecast, SimulatedRun } from './forecast.ts';
import type { DecisionDiagram } from './inference.ts';
import { SAMPLE_COUNT, type Samples } from './samples.ts';

/** Each run in flight doubles the combinations of results, and every combination needs enough samples. */
const MAX_RELATED_RUNS = 4;

/** The samples, grouped by outcome: a bit mask of which of some runs in flight are red in the sample. */
interface Outcomes {
  readonly outcomeOf: Uint8Array;
  readonly sizes: readonly number[];
}

/** Whether some rows of a new run hold a bad one, and what the answer would add to those of the runs in flight. */
class Question {
  readonly #outcomes: Outcomes;
  readonly #flakeRate: number;
  readonly #hasBadRow = new Uint8Array(SAMPLE_COUNT);
  /** A sample is clean while none of the rows added so far is bad in it. */
  readonly #cleanByOutcome: number[];
  #clean = SAMPLE_COUNT;
  /** The chance that all the independent rows are good. They share no red and no run in flight, so need no samples. */
  #independentClean = 1;

  constructor(outcomes: Outcomes, flakeRate: number) {
    this.#outcomes = outcomes;
    this.#flakeRate = flakeRate;
    this.#cleanByOutcome = [...outcomes.sizes];
  }

  addIndependent(risk: number): void {
    this.#independentClean *= 1 - risk;
  }

  addSampled(badIn: readonly number[]): void {
    for (const sample of badIn) {
      if (this.#hasBadRow[sample]) continue;
      this.#hasBadRow[sample] = 1;
      this.#clean -= 1;
      const index = this.#outcomes.outcomeOf[sample] ?? 0;
      this.#cleanByOutcome[index] = (this.#cleanByOutcome[index] ?? 0) - 1;
    }
  }

  bits(): number {
    const passes = this.#independentClean * (1 - this.#flakeRate);
    let bits = -entropy(this.#flakeRate) * this.#clean * this.#independentClean;
    this.#outcomes.sizes.forEach((size, i) => {
      if (size > 0) bits += size * entropy((passes * (this.#cleanByOutcome[i] ?? 0)) / size);
    });
    return Math.max(0, bits / SAMPLE_COUNT);
  }
}

/** The expected information gain of a run, as rows are added to it. */
export interface Information {
  questionOf(row: RowId): Pick<Question, 'addIndependent' | 'addSampled'>;
  bits(): number;
}

/** Green or red answers one question. A red that names each failure answers one for each clue, and one for the rest. */
export function informationOf(rows: readonly RowId[], { runs }: Forecast, samples: Samples): Information {
  const { risk, rates } = samples.posterior;
  if (!samples.namesTell) {
    const related = mostRelated(rows, runs, risk).map(({ redIn }) => [redIn]);
    const whole = new Question(groupByOutcome(related), rates.flake.any);
    return { questionOf: () => whole, bits: () => whole.bits() };
  }
  const questions = new Map<DecisionDiagram | undefined, Question>();
  function questionOf(row: RowId): Question {
    const group = samples.diagramOf(row);
    const known = questions.get(group);
    if (known) return known;
    const inGroup = (other: RowId): boolean => samples.diagramOf(other) === group;
    const related = mostRelated(rows.filter(inGroup), runs, risk)
      .map((run) => run.rows.filter(inGroup).map(samples.badIn))
      .filter((lists) => lists.length > 0);
    const question = new Question(groupByOutcome(related), rates.flake.new);
    questions.set(group, question);
    return question;
  }
  return {
    questionOf,
    bits() {
      let sum = 0;
      for (const question of questions.values()) sum += question.bits();
      return sum;
    },
  };
}

/** The runs in flight that share the most risk with these rows, and so say the most about them. */
function mostRelated(
  rows: readonly RowId[],
  runs: readonly SimulatedRun[],
  risk: (row: RowId) => number,
): readonly SimulatedRun[] {
  if (runs.length <= MAX_RELATED_RUNS) return runs;
  const own = new Set(rows);
  return runs
    .map((run) => ({
      run,
      shared: run.rows.reduce((sum, row) => sum + (own.has(row) ? risk(row) : 0), 0),
    }))
    .sort((a, b) => b.shared - a.shared)
    .slice(0, MAX_RELATED_RUNS)
    .map(({ run }) => run);
}

/** Takes, for each run, lists of the samples in which it is red. */
function groupByOutcome(runs: readonly (readonly (readonly number[])[])[]): Outcomes {
  const outcomeOf = new Uint8Array(SAMPLE_COUNT);
  const sizes = Array<number>(2 ** runs.length).fill(0);
  sizes[0] = SAMPLE_COUNT;
  for (const [bit, lists] of runs.entries()) {
    for (const redIn of lists)
      for (const sample of redIn) {
        const from = outcomeOf[sample] ?? 0;
        const to = from | (1 << bit);
        outcomeOf[sample] = to;
        sizes[from] = (sizes[from] ?? 0) - 1;
        sizes[to] = (sizes[to] ?? 0) + 1;
      }
  }
  return { outcomeOf, sizes };
}

function entropy(chance: number): number {
  if (chance <= 0 || chance >= 1) return 0;
  return -chance * Math.log2(chance) - (1 - chance) * Math.log2(1 - chance);
}
