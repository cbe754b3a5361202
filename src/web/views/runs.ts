import { prsOf } from '../../domain/candidates.ts';
import { failureOf, type Run } from '../../domain/runs.ts';
import type { RunDetail, RunRecord } from '../wire.ts';

export function runDetail(run: Run | null, recent: RunRecord | null): RunDetail | null {
  if (!run) return null;
  const { candidate, startedAtMs, end } = run;
  const failure = failureOf(run);
  return {
    gate: run.scope?.gate,
    base: candidate.base,
    probed: run.probe ?? null,
    tree: candidate.tree,
    prs: prsOf(candidate),
    result: end?.verdict.result ?? 'running',
    duration_ms: end && end.atMs - startedAtMs,
    at: recent?.at ?? null,
    tests: [...(failure?.tests ?? [])],
    tests_total: failure?.testsTotal ?? 0,
    reason: end?.verdict.result === 'error' ? end.verdict.reason : recent?.reason,
    excerpt: failure && (failure.failureExcerpt ?? failure.excerpt),
  };
}
