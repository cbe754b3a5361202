import {
  type History,
  NEW_TEST,
  NO_HISTORY,
  NO_ROWS,
  type RowCounts,
  type TestRecord,
  withRow,
} from '../../domain/history.ts';
import type { BatchId, Json, PrId } from '../../domain/ids.ts';
import { gateField, type GateName } from '../../domain/inputs.ts';
import type { Row } from '../../domain/rows.ts';
import type { EndedRun } from '../../domain/runs.ts';
import { wallMs } from '../../domain/time.ts';
import { namesTests } from '../../domain/verdicts.ts';
import type { FlakeView } from '../../domain/views.ts';
import type { Now } from '../../ports/clock.ts';
import type { GateStore } from '../../ports/store.ts';
import type { Journal } from '../journal/journal.ts';
import type { Ending } from '../queue/endings.ts';

const CACHED_NOTES = 4096;

/** What is stored about a test. The flakes have a table of their own. */
type TestNote = Omit<TestRecord, 'hasFlaked'> & { readonly cameInWith?: PrId };

interface Deps {
  readonly name: GateName;
  readonly store: GateStore;
  readonly journal: Pick<Journal, 'emit' | 'lastSeq'>;
  readonly clock: Now;
}

/** What the lane has learned of one gate from runs and rows that are over: its rates, and the record of each author and test. */
export class Learning {
  readonly #deps: Deps;
  /** Every decision reads these. A write only drops its entry, since the transaction may yet fail. */
  readonly #cache = new Map<string, unknown>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  get history(): History {
    return this.#read('history', () => NO_HISTORY);
  }

  ofAuthor({ author }: Pick<Row, 'author'>): RowCounts {
    return author ? this.#read(`author/${author.login}`, () => NO_ROWS) : NO_ROWS;
  }

  ofTest(test: string): TestRecord & TestNote {
    return this.#read(`test/${test}`, () => ({ ...NEW_TEST, hasFlaked: this.#deps.store.flakes.has(test) }));
  }

  flakes(test?: string): FlakeView[] {
    const seen = this.#deps.store.flakes.list(test);
    return seen.map((flake) => ({
      ...flake,
      ...gateField(this.#deps.name),
      came_in_with: this.ofTest(flake.test).cameInWith ?? null,
    }));
  }

  learn(update: (history: History) => History): void {
    const history = update(this.history);
    this.#write('history', { ...history, greensMs: [...history.greensMs] });
  }

  noteEnding(row: Row, ending: Ending): void {
    const isBlame = ending.type === 'failed' && ending.run_id !== undefined;
    if (!isBlame && ending.type !== 'merged') return;
    const outcome = isBlame ? 'blamed' : 'merged';
    this.learn((history) => withRow(history, outcome));
    if (row.author) this.#write(`author/${row.author.login}`, { ...withRow(this.ofAuthor(row), outcome) });
    for (const test of isBlame && namesTests(ending.tests) ? ending.tests : [])
      this.#amendTest(test, {
        culprits: this.ofTest(test).culprits + 1,
        blamedAtSeq: this.#deps.journal.lastSeq,
      });
  }

  /** These tests of a red run have turned out to be flaky. */
  noteFlakes(red: EndedRun, tests: readonly string[], atMs: number, batchId?: BatchId): void {
    const { name, store, journal, clock } = this.#deps;
    const { tree } = red.candidate;
    const origins = new Map(red.end.origins);
    for (const test of tests) {
      const { hasFlaked, cameInWith: known } = this.ofTest(test);
      const cameInWith = hasFlaked ? known : origins.get(test);
      if (!store.flakes.add({ test, tree, atMs: wallMs(clock, atMs) })) continue;
      if (!hasFlaked) this.#amendTest(test, cameInWith === undefined ? {} : { cameInWith });
      journal.emit(
        {
          type: 'flake',
          test,
          tree,
          ...gateField(name),
          ...(cameInWith !== undefined && { came_in_with: cameInWith }),
        },
        batchId,
      );
    }
  }

  #amendTest(test: string, patch: Partial<TestNote>): void {
    const { hasFlaked: _, ...note } = this.ofTest(test);
    this.#write(`test/${test}`, { ...note, ...patch });
  }

  /** An earlier release stored fewer fields, so each has a default. */
  #read<Value extends object>(key: string, defaults: () => Value): Value {
    const cached = this.#cache.get(key);
    if (cached) return cached as Value;
    if (this.#cache.size > CACHED_NOTES) this.#cache.clear();
    const value = { ...defaults(), ...(this.#deps.store.notes.get(key) as Partial<Value> | undefined) };
    this.#cache.set(key, value);
    return value;
  }

  #write(key: string, value: Json): void {
    this.#cache.delete(key);
    this.#deps.store.notes.set(key, value);
  }
}
