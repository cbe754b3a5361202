import { asSeen, type Candidate } from './candidates.ts';
import type { Probe, Trial } from './facts.ts';
import type { RowId, TreeHash } from './ids.ts';
import { reproducedBy } from './probes.ts';
import { type EndedRun, failureOf } from './runs.ts';
import { namedTests } from './verdicts.ts';

/** `held`: still queued, but not to be tested now. `failed`, `gone`: ended without landing. */
export type RowStatus = 'eligible' | 'alone' | 'held' | 'landed' | 'failed' | 'gone';

export function isOpen(status: RowStatus): boolean {
  return status !== 'landed' && status !== 'failed' && status !== 'gone';
}

/** The lane as it is now, against which an earlier run is read. Each tree is as one gate sees it. */
export interface Present {
  readonly baseTree: TreeHash | null;
  statusOf(row: RowId): RowStatus;
  passed(tree: TreeHash): boolean;
}

export type Relevance = Pick<Trial, 'rows' | 'exact' | 'tainted' | 'lostOnlyCulprits' | 'onPassedTree'>;

/** What a candidate, built some time ago, says about the rows that still wait. */
export function relevanceOf(candidate: Candidate, present: Present): Relevance {
  const steps = candidate.steps
    .map((step) => ({ step, status: present.statusOf(step.row) }))
    .filter(({ step, status }) => !(step.carried && status === 'landed'));
  const pending = steps.filter(({ status }) => isOpen(status));
  const [first] = pending;
  const last = pending.at(-1);

  // A row that must now go alone spoils the batch it was in, as one that left does.
  const isSpoiled =
    steps.some(({ status }) => status === 'gone') ||
    (pending.length > 1 && pending.some(({ status }) => status === 'alone'));
  const tainted = isSpoiled || steps.some(({ status }) => status === 'failed');
  const landedInOrder = !first || steps.indexOf(first) + pending.length === steps.length;
  return {
    rows: pending.map(({ step }) => step.row),
    tainted,
    lostOnlyCulprits: tainted && !isSpoiled,
    exact:
      !tainted &&
      landedInOrder &&
      (first?.step.treeBefore ?? candidate.tree) === present.baseTree &&
      pending.every(({ status }) => status !== 'held'),
    onPassedTree: last !== undefined && last === steps.at(-1) && present.passed(last.step.treeBefore),
  };
}

export function trialOf(run: EndedRun, present: Present): Trial {
  const seen = asSeen(run);
  const relevance = relevanceOf(seen, present);
  const failure = failureOf(run);
  const tests = failure ? namedTests(failure) : [];
  // Each field is named, because this runs for every run at every decision, and a spread is several times slower.
  return {
    rows: relevance.rows,
    exact: relevance.exact,
    tainted: relevance.tainted,
    lostOnlyCulprits: relevance.lostOnlyCulprits,
    onPassedTree: relevance.onPassedTree,
    result: failure ? 'red' : 'green',
    tree: seen.tree,
    passed: present.passed(seen.tree),
    startedSeq: run.startedSeq,
    startedAtMs: run.startedAtMs,
    endedSeq: run.end.seq,
    endedAtMs: run.end.atMs,
    hinted: run.end.hinted.filter((row) => relevance.rows.includes(row)),
    builtOn: run.end.builtOn ?? [],
    tests,
    namedAll: tests.length > 0 && failure?.timedOut === false && failure.testsTotal <= tests.length,
    timedOut: failure?.timedOut ? (run.limit?.kind ?? 'full') : null,
  };
}

/** What a run that has not begun would show, if it failed. */
export function trialIfRed(candidate: Candidate, present: Present): Trial {
  return {
    ...relevanceOf(candidate, present),
    result: 'red',
    tree: candidate.tree,
    passed: false,
    startedSeq: Infinity,
    startedAtMs: Infinity,
    endedSeq: Infinity,
    endedAtMs: Infinity,
    hinted: [],
    builtOn: [],
    tests: [],
    namedAll: false,
    timedOut: null,
  };
}

export function probeOf(run: EndedRun, present: Present): Probe {
  const { probe: asked = [], end } = run;
  const failure = failureOf(run);
  return {
    ...trialOf(run, present),
    result: end.verdict.result === 'green' ? 'green' : 'red',
    asked,
    tests: failure ? reproducedBy(failure, asked) : [],
    treeBefore: asSeen(run).steps.at(-1)?.treeBefore ?? null,
  };
}
