/** Reads one test runner's output, and reports each failure by the runner's own name for it. */
export interface Runner {
  /** Quick to search for, anywhere in a line. While the runner is not `busy`, it gets no line without this. */
  readonly cue: RegExp;
  read(line: string): void;
  /** Whether it is inside a section, and so needs every line. */
  busy?(): boolean;
  /** The output is over, perhaps in the middle of a run. */
  end?(): void;
}

/** `detail`: the explanation of a failure starts on this line. `mention`: any explanation came before it. */
export type PlaceKind = 'detail' | 'mention';

/** What a runner tells of its present run. Each call is about the line being read. */
export interface Report {
  /** The runner's banner. It joins a run that is open, as when projects run side by side. */
  start(): void;
  /** A banner that begins a run of its own, even inside another. */
  startNested(): void;
  /** A line that suggests a run, from a runner that prints no banner. */
  suspect(): void;
  isOpen(): boolean;
  hasFailures(): boolean;
  failed(id: string, place?: PlaceKind): void;
  /** A file that did not compile. */
  broken(file: string): void;
  place(kind: PlaceKind): void;
  /** The test passed on a retry, or a subtest explains it. */
  retract(id: string): void;
  /** Forgets the names so far, because the runner's own list follows or the run passed. */
  clear(): void;
  /** The run is over. Whatever other runners reported during it was only printed by its tests. */
  end(): void;
  /** What was reported is complete, and says nothing about other runners. */
  keep(): void;
}
