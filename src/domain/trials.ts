import type { Candidate } from './candidates.ts';
import type { Trial } from './facts.ts';
import type { RowId, TreeHash } from './ids.ts';
import type { EndedRun } from './runs.ts';

/** `held`: still queued, but not to be tested now. `gone`: ended without landing. */
export type RowStatus = 'eligible' | 'alone' | 'held' | 'landed' | 'gone';

/** The lane as it is now, against which an earlier run is read. */
export interface Present {
  readonly baseTree: TreeHash | null;
  statusOf(row: RowId): RowStatus;
  passed(tree: TreeHash): boolean;
}

export type Relevance = Pick<Trial, 'rows' | 'exact' | 'tainted' | 'onPassedTree'>;

/** What a candidate, built some time ago, says about the rows that still wait. */
export function relevanceOf(candidate: Candidate, present: Present): Relevance {
  const steps = candidate.steps
    .map((step) => ({ step, status: present.statusOf(step.row) }))
    .filter(({ step, status }) => !(step.carried && status === 'landed'));
  const pending = steps.filter(({ status }) => status !== 'landed' && status !== 'gone');
  const [first] = pending;
  const last = pending.at(-1);

  // A row that must now go alone spoils the batch it was in, as one that left does.
  const tainted =
    steps.some(({ status }) => status === 'gone') ||
    (pending.length > 1 && pending.some(({ status }) => status === 'alone'));
  const landedInOrder = !first || steps.indexOf(first) + pending.length === steps.length;
  return {
    rows: pending.map(({ step }) => step.row),
    tainted,
    exact:
      !tainted &&
      landedInOrder &&
      (first?.step.treeBefore ?? candidate.tree) === present.baseTree &&
      pending.every(({ status }) => status !== 'held'),
    onPassedTree: last !== undefined && last === steps.at(-1) && present.passed(last.step.treeBefore),
  };
}

export function trialOf(run: EndedRun, present: Present): Trial {
  const relevance = relevanceOf(run.candidate, present);
  return {
    rows: relevance.rows,
    exact: relevance.exact,
    tainted: relevance.tainted,
    onPassedTree: relevance.onPassedTree,
    result: run.end.verdict.result === 'green' ? 'green' : 'red',
    tree: run.candidate.tree,
    passed: present.passed(run.candidate.tree),
    startedSeq: run.startedSeq,
    startedAtMs: run.startedAtMs,
    endedSeq: run.end.seq,
    endedAtMs: run.end.atMs,
    hinted: run.end.hinted.filter((row) => relevance.rows.includes(row)),
    knownFlaky: run.end.knownFlaky,
  };
}
