// A run's log by its lines, which are numbered from 1.

export interface LogLines {
  readonly first: number;
  /** Each line ends with a line break, and a very long one is cut short. */
  readonly text: string;
  /** How many lines the log has so far. */
  readonly total: number;
  readonly running: boolean;
}

export interface LogFailure {
  readonly line: number;
  readonly test: string | null;
}

export interface LogMatches {
  readonly lines: readonly number[];
  /** The search stopped at its limit. */
  readonly more: boolean;
}
