import { type Candidate, prsOf } from '../../domain/candidates.ts';
import { type History, NO_HISTORY, withDuration, withInnocentRun, withRow } from '../../domain/history.ts';
import type { BatchId } from '../../domain/ids.ts';
import { isFinal } from '../../domain/rows.ts';
import { type Certificate, type EndedRun, hasEnded, type Run, type RunOutcome } from '../../domain/runs.ts';
import { wallMs } from '../../domain/time.ts';
import type { Now } from '../../ports/clock.ts';
import type { LaneStore, RowReader } from '../../ports/store.ts';
import type { Journal } from '../journal/journal.ts';
import type { Ending } from '../queue/endings.ts';
import type { Certificates } from './certificates.ts';

// A red run's row may wait for weeks, and the greens since then must not all stay in memory.
const SPARE_GREENS = 256;

interface Deps {
  readonly store: Pick<LaneStore, 'runs' | 'flakes' | 'notes' | 'nextId'>;
  readonly rows: RowReader;
  readonly journal: Journal;
  readonly certificates: Certificates;
  readonly clock: Now;
  /** A red run that began before this event may have failed because of the branch, and not of its rows. */
  readonly redsCountFromSeq: () => number;
}

/** The runs that still say something about a waiting row, the flakes, and the rates learned from past runs. */
export class EvidenceStore {
  readonly #deps: Deps;
  #ended: EndedRun[];
  #interrupted: Run[];

  constructor(deps: Deps) {
    const live = deps.store.runs.live();
    this.#deps = deps;
    this.#ended = live.filter(hasEnded).toSorted((a, b) => a.end.seq - b.end.seq);
    this.#interrupted = live.filter((run) => !hasEnded(run));
  }

  /** Oldest first. After `prune`, only the greens and reds that count. */
  get ended(): readonly EndedRun[] {
    return this.#ended;
  }

  /** The runs that the last process left unfinished. */
  get interrupted(): readonly Run[] {
    return this.#interrupted;
  }

  get history(): History {
    return { ...NO_HISTORY, ...(this.#deps.store.notes.get('history') as Partial<History> | undefined) };
  }

  learn(update: (history: History) => History): void {
    this.#deps.store.notes.set('history', { ...update(this.history) });
  }

  noteEnding(ending: Ending): void {
    if (ending.type === 'merged') this.learn((history) => withRow(history, 'merged'));
    if (ending.type === 'failed' && ending.run_id !== undefined)
      this.learn((history) => withRow(history, 'blamed'));
  }

  /** Records a new run, or takes up the interrupted run of the same commit. */
  begin(candidate: Candidate, batchId: BatchId, nowMs: number): { run: Run; resumed: boolean } {
    const { store, journal, certificates } = this.#deps;
    const { digest } = certificates;
    const earlier = this.#interrupted.find(
      (run) => run.candidate.commit === candidate.commit && run.digest === digest,
    );
    const begun = journal.atomically(() => {
      const start = earlier ?? {
        id: `run-${store.nextId('run')}`,
        startedSeq: journal.lastSeq,
        startedAtMs: nowMs,
      };
      const run = { ...start, batchId, digest, candidate, end: null };
      store.runs.save(run);
      return { run, resumed: earlier !== undefined };
    });
    this.#interrupted = this.#interrupted.filter((run) => run !== earlier);
    return begun;
  }

  /** Records how a run ended. For a green or a red, `onJudged` is called inside the same transaction. */
  finish(
    { run, verdict, hinted, failsWith }: RunOutcome,
    atMs: number,
    onJudged?: (run: EndedRun) => void,
  ): void {
    const { store, journal } = this.#deps;
    const failure = verdict.result === 'red' ? verdict.failure : null;
    const judged = journal.atomically((): EndedRun[] => {
      const seq = journal.emit(
        {
          type: 'gate',
          run_id: run.id,
          tree: run.candidate.tree,
          result: verdict.result,
          duration_ms: Math.round(atMs - run.startedAtMs),
          tests: [...(failure?.tests ?? [])],
          tests_total: failure?.testsTotal ?? 0,
          prs: prsOf(run.candidate),
          ...(verdict.result === 'error' ? { reason: verdict.reason } : {}),
          ...(failure?.timedOut ? { reason: 'it timed out' } : {}),
        },
        run.batchId,
      );
      const knownFlaky = failure?.tests.every((test) => test !== 'gate' && store.flakes.has(test)) ?? false;
      const ended = { ...run, end: { seq, atMs, verdict, hinted, knownFlaky, failsWith } };
      store.runs.save(ended);
      if (verdict.result === 'error' || verdict.result === 'cancelled') {
        // Such a run says nothing about its tree, so no decision may ever see it.
        store.runs.retire(run.id);
        return [];
      }
      this.learn((history) => withDuration(history, atMs - run.startedAtMs));
      onJudged?.(ended);
      return [ended];
    });
    this.#ended.push(...judged);
    this.#interrupted = this.#interrupted.filter(({ id }) => id !== run.id);
  }

  /** Gives a green run's tree its certificate. Tests that failed on the same tree before are flakes. */
  certify({ id, batchId, digest, candidate, end }: EndedRun, commit: Certificate['commit']): void {
    const { store, journal, certificates, clock } = this.#deps;
    const { tree } = candidate;
    certificates.add({ tree, digest, commit, runId: id, prs: prsOf(candidate), atMs: end.atMs });
    for (const red of store.runs.onTree(tree)) {
      if (red.end?.verdict.result !== 'red' || !this.#counts(red)) continue;
      for (const test of red.end.verdict.failure.tests) {
        const isNew = store.flakes.add({ test, tree, atMs: wallMs(clock, end.atMs) });
        if (isNew) journal.emit({ type: 'flake', test, tree }, batchId);
      }
    }
  }

  /**
   * Lets a certificate stand in for a run of this candidate. It is dated before every red, because only a
   * green that really ran after a red counts towards blame.
   */
  reuse(candidate: Candidate, { commit, digest, atMs }: Certificate, batchId: BatchId): void {
    const id = `reused-${candidate.commit}`;
    const verdict = { result: 'green', commit } as const;
    const end = { seq: this.#deps.journal.lastSeq, atMs, verdict, hinted: [], knownFlaky: false };
    const run = { id, batchId, digest, candidate, startedSeq: -1, startedAtMs: atMs, end };
    this.#ended = [...this.#ended.filter((other) => other.id !== id), run];
  }

  /** Retires the runs that no decision needs any more. */
  prune(): void {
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

    journal.atomically(() => {
      for (const run of this.#ended) {
        if (kept.has(run) || run.startedSeq < 0) continue;
        store.runs.retire(run.id);
        const { steps } = run.candidate;
        const allLanded = steps.length > 0 && steps.every(({ row }) => rows.get(row).state === 'merged');
        if (allLanded && valid.includes(run))
          this.learn((history) => withInnocentRun(history, isRed(run) ? 'red' : 'green'));
      }
    });
    this.#ended = this.#ended.filter((run) => kept.has(run));
  }

  #counts(red: Run): boolean {
    return red.digest === this.#deps.certificates.digest && red.startedSeq >= this.#deps.redsCountFromSeq();
  }
}
