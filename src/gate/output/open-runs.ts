import { Findings } from './findings.ts';

const MOST_OPEN = 200;
const MOST_ENDED = 200;

/** One runner's reader, for the lines behind one prefix. */
export interface Owner {
  readonly prefix: string;
}

/** How sure it is that a run has begun: by a banner, by a line that suggests one, or only by a failure. */
export type Certainty = 'started' | 'suspected' | 'stray';

export interface Run {
  readonly owner: Owner;
  /** Where it began. */
  readonly line: number;
  readonly findings: Findings;
  certainty: Certainty;
  /** It holds a compiler's errors, which no summary need follow. */
  isBuild: boolean;
  /** A run with no banner ended after it began, so that run's tests may have printed it. */
  doubted: boolean;
}

/** Wrappers nest, so lines behind a longer prefix are part of the output behind a shorter one. */
function isWithin(inner: Run, outer: Owner): boolean {
  return inner.owner.prefix.startsWith(outer.prefix);
}

/**
 * Tells a runner's failures from those that its tests only printed. A failure counts unless it lies inside a run
 * of another runner, or inside an outer run of its own. That is known only when the outer run ends.
 */
export class OpenRuns {
  readonly #idLimit: number | undefined;
  readonly #accept: (run: Run) => void;
  /** Oldest first. */
  #open: Run[] = [];
  /** Complete, but perhaps inside one that is open. */
  #ended: Run[] = [];

  constructor(idLimit: number | undefined, accept: (run: Run) => void) {
    this.#idLimit = idLimit;
    this.#accept = accept;
  }

  /** A stray failure is not continued inside a run that began after it. */
  current(owner: Owner): Run | undefined {
    const run = this.#open.findLast((each) => each.owner === owner);
    return run?.certainty === 'stray' && this.#open.some((other) => encloses(other, owner, run.line))
      ? undefined
      : run;
  }

  begin(owner: Owner, line: number, certainty: Certainty): Run {
    const run = {
      owner,
      line,
      certainty,
      findings: new Findings(this.#idLimit),
      isBuild: false,
      doubted: false,
    };
    const [oldest] = this.#open;
    if (this.#open.push(run) > MOST_OPEN && oldest) this.keep(oldest);
    return run;
  }

  end(run: Run, line: number): void {
    // The line that ends one run may begin the next.
    const isInside = (other: Run): boolean =>
      other !== run && isWithin(other, run.owner) && other.line >= run.line && other.line < line;
    this.#open = this.#open.filter((other) => !isInside(other));
    this.#ended = this.#ended.filter((other) => !isInside(other));
    this.#settleBefore(run);
    this.keep(run);
  }

  keep(run: Run): void {
    this.#open = this.#open.filter((other) => other !== run);
    this.#ended.push(run);
    const excess = this.#open.length === 0 ? this.#ended.length : this.#ended.length - MOST_ENDED;
    this.#acceptInOrder(this.#ended.splice(0, excess));
  }

  /** The output is over. A run that was cut short counts, unless it may be another's output. */
  finish(): void {
    const isPrinted = (run: Run): boolean => run.doubted || this.#open.some((outer) => outweighs(outer, run));
    this.#acceptInOrder([...this.#ended, ...this.#open.filter((run) => !isPrinted(run))]);
    this.#open = [];
    this.#ended = [];
  }

  /** A run with no banner began at some unknown line, so the stray failures before its first sign are its output. */
  #settleBefore(run: Run): void {
    const earlier = this.#open.filter((other) => other.line < run.line && isWithin(other, run.owner));
    for (const other of earlier.toReversed()) {
      const stands = run.certainty === 'started' || (other.isBuild && run.findings.ids.isEmpty());
      // What came before an enclosing run is that run's to settle.
      if (other.certainty === 'started' || (other.certainty === 'suspected' && stands)) return;
      if (other.certainty === 'suspected') other.doubted = true;
      else if (stands) this.keep(other);
      else this.#open = this.#open.filter((each) => each !== other);
    }
  }

  #acceptInOrder(runs: readonly Run[]): void {
    for (const run of runs.toSorted((a, b) => a.line - b.line)) this.#accept(run);
  }
}

function encloses(run: Run, owner: Owner, afterLine: number): boolean {
  return run.certainty !== 'stray' && run.line > afterLine && owner.prefix.startsWith(run.owner.prefix);
}

/** Neither has ended, and the later one is the less likely to be a run at all. */
function outweighs(outer: Run, inner: Run): boolean {
  if (outer.line >= inner.line || !isWithin(inner, outer.owner)) return false;
  if (outer.certainty === 'started') return inner.certainty !== 'started';
  return outer.certainty === 'suspected' && inner.certainty === 'stray' && !outer.findings.ids.isEmpty();
}
