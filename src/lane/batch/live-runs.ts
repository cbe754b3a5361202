import type { RunId } from '../../domain/ids.ts';
import type { Verdict } from '../../domain/verdicts.ts';
import type { FollowRun, GateRequest } from '../../ports/gate.ts';

export interface LiveRun {
  readonly verdict: Promise<Verdict>;
  readonly abort: () => void;
}

/** The runs that a lane's gates are working on. They belong to no batch, so that they can last through a reload. */
export class LiveRuns {
  readonly #runs = new Map<RunId, LiveRun>();
  readonly #lastLines = new Map<RunId, string>();

  get(id: RunId): LiveRun | undefined {
    return this.#runs.get(id);
  }

  /** The latest output of a run in progress. */
  lastLineOf(id: RunId): string | null {
    return this.#lastLines.get(id) ?? null;
  }

  add(follow: FollowRun, request: Omit<GateRequest, 'onOutput'>): LiveRun {
    const stop = new AbortController();
    const onOutput = (line: string): void => void this.#lastLines.set(request.runId, line);
    const run = { verdict: follow({ ...request, onOutput }, stop.signal), abort: () => stop.abort() };
    // It may fail during a reload, when no batch waits for it. The next one still gets the error.
    run.verdict.catch(() => {});
    this.#runs.set(request.runId, run);
    return run;
  }

  remove(id: RunId): void {
    this.#runs.delete(id);
    this.#lastLines.delete(id);
  }

  /** Stops all the others, and waits for them to end. */
  async keepOnly(wanted: readonly RunId[]): Promise<void> {
    const unwanted = [...this.#runs].filter(([id]) => !wanted.includes(id));
    for (const [, run] of unwanted) run.abort();
    await Promise.allSettled(unwanted.map(([, run]) => run.verdict));
    for (const [id] of unwanted) this.remove(id);
  }
}
