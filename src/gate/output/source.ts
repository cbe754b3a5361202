import type { ClueReader } from './clues.ts';
import type { OpenRuns, Run } from './open-runs.ts';
import { type Label, labelInHeading, labelled } from './prefixes.ts';
import type { PlaceKind, Report, Runner } from './runner.ts';
import { cargo } from './runners/cargo.ts';
import { compilers } from './runners/compilers.ts';
import { ctest } from './runners/ctest.ts';
import { dotnet } from './runners/dotnet.ts';
import { gateResult } from './runners/gate-result.ts';
import { go } from './runners/go.ts';
import { gradle } from './runners/gradle.ts';
import { jest } from './runners/jest.ts';
import { mocha } from './runners/mocha.ts';
import { nextest } from './runners/nextest.ts';
import { nodeSpec } from './runners/node-spec.ts';
import { playwright } from './runners/playwright.ts';
import { pytest } from './runners/pytest.ts';
import { rspec } from './runners/rspec.ts';
import { surefire } from './runners/surefire.ts';
import { tap } from './runners/tap.ts';
import { unittest } from './runners/unittest.ts';
import { unknown } from './runners/unknown.ts';
import { vitest } from './runners/vitest.ts';
import type { Passage } from './surroundings.ts';
import { tidyId } from './test-ids.ts';

const RUNNERS = [
  pytest,
  unittest,
  vitest,
  jest,
  mocha,
  playwright,
  tap,
  nodeSpec,
  rspec,
  go,
  cargo,
  nextest,
  ctest,
  surefire,
  gradle,
  dotnet,
  compilers,
  gateResult,
  unknown,
];
const LINES_BEFORE: Readonly<Record<PlaceKind, number>> = { detail: 3, mention: 20 };

/** The line being read. */
export interface Cursor {
  line(): number;
  passage(linesBefore: number, prefix: string): Passage | null;
}

/** Reads the lines behind one prefix. Tasks that run side by side have one each, so their lines do not mix. */
export class Source {
  readonly prefix: string;
  readonly #runs: OpenRuns;
  readonly #clues: ClueReader;
  readonly #cursor: Cursor;
  readonly #runners: readonly Runner[];
  #label: Label;
  #hasRun = false;

  constructor(prefix: string, label: Label, parts: { runs: OpenRuns; clues: ClueReader; cursor: Cursor }) {
    this.prefix = prefix;
    this.#label = label;
    this.#runs = parts.runs;
    this.#clues = parts.clues;
    this.#cursor = parts.cursor;
    this.#runners = RUNNERS.map((create) => create(this.#newReport()));
  }

  get cues(): RegExp[] {
    return this.#runners.map(({ cue }) => cue);
  }

  get isBusy(): boolean {
    return this.#runners.some((runner) => runner.busy?.());
  }

  /** A runner has been seen behind the prefix, which shows that it is one. */
  get hasRun(): boolean {
    return this.#hasRun;
  }

  read(line: string): void {
    this.#label = labelInHeading(line) ?? this.#label;
    this.#clues.read(line, this.#label);
    for (const runner of this.#runners) if (runner.busy?.() || runner.cue.test(line)) runner.read(line);
  }

  end(): void {
    for (const runner of this.#runners) runner.end?.();
  }

  #newReport(): Report {
    const [runs, cursor, owner] = [this.#runs, this.#cursor, { prefix: this.prefix }];
    const named = (id: string): string => tidyId(id) && tidyId(labelled(id.trim(), this.#label));
    const run = (): Run => {
      this.#hasRun = true;
      return runs.current(owner) ?? runs.begin(owner, cursor.line(), 'stray');
    };
    const place = (kind: PlaceKind, test: string | null = null): void => {
      const innermost = this.prefix.split('\n').at(-2)?.replace(/\|$/, '') ?? '';
      run().findings.addPlace(kind, cursor.line(), test, () => cursor.passage(LINES_BEFORE[kind], innermost));
    };
    const failed = (id: string, kind?: PlaceKind): void => {
      const test = named(id);
      if (test === '') return;
      run().findings.ids.add(test);
      this.#clues.sawFailure(id.trim(), test);
      if (kind) place(kind, test);
    };
    const startNested = (): void => {
      this.#hasRun = true;
      runs.begin(owner, cursor.line(), 'started');
    };
    return {
      start: () => (runs.current(owner)?.certainty === 'started' ? undefined : startNested()),
      startNested,
      suspect() {
        const current = run();
        if (current.certainty === 'stray') current.certainty = 'suspected';
      },
      isOpen: () => runs.current(owner) !== undefined,
      hasFailures: () => runs.current(owner)?.findings.ids.isEmpty() === false,
      failed,
      broken(file) {
        failed(file, 'detail');
        run().isBuild = true;
      },
      place,
      retract: (id) => runs.current(owner)?.findings.retract(named(id)),
      clear: () => runs.current(owner)?.findings.ids.clear(),
      end: () => runs.end(run(), cursor.line()),
      keep: () => runs.keep(run()),
    };
  }
}
