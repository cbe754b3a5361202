import { prsOf } from './candidates.ts';
import type { EventDraft } from './events.ts';
import { gateField } from './inputs.ts';
import type { Run } from './runs.ts';
import type { Verdict } from './verdicts.ts';

/** The event that reports the end of a run or a probe. */
export function endOfRun(run: Run, verdict: Verdict, atMs: number): EventDraft {
  const failure = verdict.result === 'red' ? verdict.failure : null;
  const tests = [...(failure?.tests ?? [])];
  const common = {
    run_id: run.id,
    ...gateField(run.scope?.gate),
    tree: run.candidate.tree,
    result: verdict.result,
    duration_ms: Math.round(atMs - run.startedAtMs),
    prs: prsOf(run.candidate),
    ...(verdict.result === 'error' && { reason: verdict.reason }),
    ...(failure?.timedOut && { reason: 'it timed out' }),
  };
  if (run.probe) return { type: 'probe', ...common, tests: [...run.probe], failed_tests: tests };
  const limit = failure?.timedOut && run.limit && { timeout_ms: run.limit.ms };
  return { type: 'gate', ...common, tests, tests_total: failure?.testsTotal ?? 0, ...limit };
}
