import { asSeen, type Built, prsOf } from '../../domain/candidates.ts';
import { flakyTestsOf, repeatsFlake } from '../../domain/flakes.ts';
import { withGreen, withInnocentRun, withRed } from '../../domain/history.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import { isFinal } from '../../domain/rows.ts';
import { endOfRun } from '../../domain/run-events.ts';
import {
  type Certificate,
  type EndedRun,
  failureOf,
  hasEnded,
  type Run,
  type RunOutcome,
} from '../../domain/runs.ts';
import { type TimeLimits, timeLimits, wasTooShort } from '../../domain/time-limits.ts';
import { namedTests } from '../../domain/verdicts.ts';
import type { Now } from '../../ports/clock.ts';
import type { Gate } from '../../ports/gate.ts';
import type { LaneStore, RowReader } from '../../ports/store.ts';
import type { Journal } from '../journal/journal.ts';
import type { Certificates } from './certificates.ts';
import type { Learning } from './learning.ts';

// A red run's row may wait for weeks, and the greens since then must not all stay in memory.
const SPARE_GREENS = 256;

interface Deps {
  readonly store: Pick<LaneStore, 'runs' | 'nextId'>;
  readonly rows: RowReader;
  readonly journal: Journal;
  readonly certificates: Certificates;
  readonly learning: Learning;
  readonly adapter: Pick<Gate, 'timeout'>;
  /** The stored runs that it takes up. */
  readonly live: readonly Run[];
  readonly clock: Now;
  /** A red run that began before this event may have failed because of the branch, and not of its rows. */
  readonly redsCountFromSeq: () => number;
}

/** One gate's runs and probes that still say something about a waiting row. What the others showed goes to `Learning`. */
export class EvidenceStore {
  /** The runs that were unfinished when the lane began. */
  readonly interrupted: readonly Run[];
  readonly #deps: Deps;
  #ended: EndedRun[];
  #probes: EndedRun[] = [];

  constructor(deps: Deps) {
    const { live } = deps;
    this.#deps = deps;
    this.#ended = live.filter(hasEnded).toSorted((a, b) => a.end.seq - b.end.seq);
    this.interrupted = live.filter((run) => !hasEnded(run));
  }

  /** Oldest first. After `prune`, only the greens and reds that count. */
  get ended(): readonly EndedRun[] {
    return this.#ended;
  }

  /** Oldest first. They are quick to repeat, so a restart forgets them. */
  get probes(): readonly EndedRun[] {
    return this.#probes;
  }

  get limits(): TimeLimits {
    return timeLimits(this.#deps.adapter.timeout, this.#deps.learning.history.greensMs);
  }

  begin(request: Pick<Run, 'candidate' | 'scope' | 'batchId' | 'slot' | 'limit' | 'probe'>): Run {
    const { store, journal, certificates, clock } = this.#deps;
    return journal.atomically(() => {
      const run = {
        id: `run-${store.nextId('run')}`,
        startedSeq: journal.lastSeq,
        startedAtMs: clock.nowMs(),
        ...request,
        digest: certificates.digest,
        end: null,
      };
      store.runs.save(run);
      return run;
    });
  }

  /** Records how a run ended. For a green or a red of the whole gate, `onJudged` is called inside the same transaction. */
  finish(outcome: RunOutcome, atMs: number, onJudged?: (run: EndedRun) => void): void {
    const { store, journal, learning } = this.#deps;
    const { run, fault: _, ...found } = outcome;
    const { verdict } = found;
    const isJudged = !run.probe && (verdict.result === 'green' || verdict.result === 'red');
    const ended = journal.atomically((): EndedRun => {
      const seq = journal.emit(endOfRun(run, verdict, atMs), run.batchId);
      const failure = verdict.result === 'red' ? verdict.failure : null;
      const isNew =
        failure && (failure.timedOut || namedTests(failure).some((test) => !learning.ofTest(test).hasFlaked));
      const done = {
        ...run,
        end: { seq, atMs, ...found, ...(isNew && { isNew }) },
      };
      store.runs.save(done);
      // Such a run says nothing about its tree as a whole, so it must never be loaded as one that does.
      if (!isJudged) store.runs.retire(run.id);
      const durationMs = atMs - run.startedAtMs;
      if (isJudged && !failure?.timedOut)
        learning.learn((history) =>
          failure ? withRed(history, durationMs, namedTests(failure).length) : withGreen(history, durationMs),
        );
      if (isJudged) onJudged?.(done);
      return done;
    });
    if (isJudged) this.#ended.push(ended);
    if (run.probe && verdict.result !== 'cancelled') this.#probes.push(ended);
  }

  /** Gives a green run's inputs their certificate. Tests that failed on the same inputs before are flakes. */
  certify(run: EndedRun, commit: Certificate['commit']): void {
    const { store, certificates, learning } = this.#deps;
    const { id, batchId, digest, candidate, end } = run;
    const inputs = asSeen(run).tree;
    certificates.add(inputs, {
      tree: candidate.tree,
      digest,
      commit,
      runId: id,
      prs: prsOf(candidate),
      atMs: end.atMs,
    });
    for (const red of store.runs.onInputs(inputs).filter(hasEnded)) {
      if (!red.probe && this.#counts(red) && !wasCutShort(red))
        learning.noteFlakes(red, failureOf(red)?.tests ?? [], end.atMs, batchId);
    }
  }

  /**
   * Lets a certificate stand in for a run of this candidate. It is dated before every red, because only a
   * green that really ran after a red counts towards blame.
   */
  reuse(built: Built, certificate: Certificate, batchId: BatchId): void {
    const { candidate, scope } = built;
    const { commit, digest, atMs } = certificate;
    if (certificate.byHeadChecks) this.#deps.certificates.add(asSeen(built).tree, certificate);
    const id = `reused-${candidate.commit}`;
    const verdict = { result: 'green', commit } as const;
    const end = { seq: this.#deps.journal.lastSeq, atMs, verdict, hinted: [] };
    const run = { id, batchId, digest, candidate, scope, startedSeq: -1, startedAtMs: atMs, end };
    // It keeps its place, or two orders of the same rows would take turns as the one to land.
    const place = this.#ended.findIndex((other) => other.id === id);
    this.#ended = place < 0 ? [...this.#ended, run] : this.#ended.with(place, run);
  }

  /** These rows must be tested again, because together they do not give the inputs that passed. */
  dropGreensWith(rows: readonly RowId[]): void {
    const isKept = (run: EndedRun): boolean =>
      run.end.verdict.result === 'red' || !run.candidate.steps.some(({ row }) => rows.includes(row));
    for (const run of this.#ended) if (!isKept(run)) this.#deps.store.runs.retire(run.id);
    this.#ended = this.#ended.filter(isKept);
  }

  /** Retires the runs that no decision needs any more. A red whose rows have all landed was a flake. */
  prune(): void {
    if (this.#ended.length + this.#probes.length === 0) return;
    this.#pruneRuns();
    this.#pruneProbes();
  }

  #pruneRuns(): void {
    const { store, rows, journal, certificates } = this.#deps;
    const isRed = (run: EndedRun): boolean => run.end.verdict.result === 'red';
    const valid = this.#ended.filter((run) =>
      isRed(run)
        ? this.#counts(run)
        : run.end.verdict.result === 'green' && run.digest === certificates.digest,
    );
    const kept = new Set(
      valid.filter((run) => run.candidate.steps.some(({ row }) => !isFinal(rows.get(row)))),
    );
    // A green after a red is part of the evidence for blame, even when its own rows have landed.
    const firstRedEnded = [...kept].find(isRed)?.end.seq ?? Infinity;
    const spare = valid.filter((run) => !isRed(run) && run.startedSeq >= firstRedEnded);
    for (const green of spare.slice(-SPARE_GREENS)) kept.add(green);
    if (kept.size === this.#ended.length) return;

    const retired = this.#ended.filter((run) => !kept.has(run) && run.startedSeq >= 0);
    const innocent = retired.filter(
      (run) =>
        valid.includes(run) &&
        !wasCutShort(run) &&
        run.candidate.steps.length > 0 &&
        run.candidate.steps.every(({ row }) => rows.get(row).state === 'merged'),
    );
    journal.atomically(() => {
      for (const run of retired) store.runs.retire(run.id);
      for (const run of innocent) this.#learnFrom(run, innocent);
    });
    this.#ended = this.#ended.filter((run) => kept.has(run));
  }

  #learnFrom(run: EndedRun, innocent: readonly EndedRun[]): void {
    const { learning, clock } = this.#deps;
    const flake = failureOf(run) && { isNew: run.end.isNew ?? false, isRepeat: repeatsFlake(run, innocent) };
    learning.learn((history) => withInnocentRun(history, flake));
    learning.noteFlakes(run, flakyTestsOf(run, innocent), clock.nowMs());
  }

  /** A probe follows up a red that named its tests, and goes with the last such red. */
  #pruneProbes(): void {
    this.#probes = this.#probes.filter(({ startedSeq, digest, probe }) =>
      this.#ended.some(
        (red) =>
          red.end.seq <= startedSeq &&
          red.digest === digest &&
          failureOf(red)?.tests.some((test) => probe?.includes(test)),
      ),
    );
  }

  #counts(red: EndedRun): boolean {
    const { certificates, redsCountFromSeq } = this.#deps;
    const isOutgrown = failureOf(red)?.timedOut && red.limit && wasTooShort(red.limit, this.limits);
    return red.digest === certificates.digest && red.startedSeq >= redsCountFromSeq() && !isOutgrown;
  }
}

function wasCutShort(run: EndedRun): boolean {
  return run.limit?.kind === 'shortened' && failureOf(run)?.timedOut === true;
}
