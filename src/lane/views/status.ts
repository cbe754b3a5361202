import { whatFailed } from '../../domain/failure-report.ts';
import { shortSha } from '../../domain/ids.ts';
import { gateField } from '../../domain/inputs.ts';
import { missingInputsAdvice } from '../../domain/missing-inputs.ts';
import { inQueueOrder } from '../../domain/rows.ts';
import type { Certificate } from '../../domain/runs.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { isoAt } from '../../domain/time.ts';
import type { Alert, BatchView, CertificateView, LaneStatus } from '../../domain/views.ts';
import type { Now } from '../../ports/clock.ts';
import type { Batch } from '../batch/batch.ts';
import type { LiveRuns } from '../batch/live-runs.ts';
import { DRAINING } from '../schedule/holds.ts';
import type { StallMonitor } from '../schedule/stalls.ts';
import { countInBatch, type RowViewDeps, rowViewer } from './rows.ts';

export type StatusDeps = RowViewDeps & {
  readonly config: Pick<LaneConfig, 'name' | 'landing'>;
  readonly stalls: Pick<StallMonitor, 'stalled'>;
  readonly liveRuns: Pick<LiveRuns, 'lastLineOf'>;
};

export function statusOf(deps: StatusDeps, rowLimit?: number): LaneStatus {
  const { config, queue, branch } = deps;
  const { mode, notice } = branch.landing;
  const rows = [...queue.rows.list('waiting', rowLimit), ...queue.rows.list('not_ready', rowLimit)];
  return {
    name: config.name,
    // An idle lane does not ask the remote for its default branch.
    branch: branch.name ?? queue.rows.newest()?.branch ?? null,
    strategy: config.strategy,
    landing: branch.awaitsRules ? config.landing : mode,
    paused: queue.paused !== null,
    pause_reason: queue.paused?.reason ?? null,
    alerts: alertsOf(deps),
    notices: [...(notice === null ? [] : [notice]), ...(deps.isDraining() ? [DRAINING] : [])],
    rows: rows.sort(inQueueOrder).slice(0, rowLimit).map(rowViewer(deps)),
    in_batch: countInBatch(deps),
    batches: deps.batches.all.map((batch) => batchView(deps, batch)),
  };
}

export function certificateView(
  lane: string,
  certificate: Certificate | null,
  clock: Now,
): CertificateView | null {
  if (!certificate) return null;
  const { tree, digest, commit, runId, prs, atMs, byHeadChecks, gates } = certificate;
  const view = {
    lane,
    tree,
    gate_digest: digest,
    commit,
    run_id: runId,
    prs: [...prs],
    at: isoAt(clock, atMs),
  };
  return { ...view, ...(byHeadChecks && { head_checks: true }), ...(gates && { gates: [...gates] }) };
}

function batchView({ queue, liveRuns, clock }: StatusDeps, batch: Batch): BatchView {
  const { slot, assignment, startedAtMs, built, run } = batch.context;
  return {
    batch_id: batch.id,
    slot,
    state: batch.state,
    prs: batch.rows.map((row) => queue.rows.get(row).pr),
    ...gateField(batch.gate),
    why: assignment.why,
    started_at: isoAt(clock, startedAtMs),
    tree: built?.candidate.tree ?? null,
    run_id: run?.id ?? null,
    run_started_at: run && isoAt(clock, run.startedAtMs),
    last_line: run && liveRuns.lastLineOf(run.id),
  };
}

function alertsOf(deps: StatusDeps): Alert[] {
  const { clock } = deps;
  const [{ blocked }, { stalled }, { mismatch, unsound }] = [deps.backoff, deps.stalls, deps.health];
  const branch = deps.branch.name ?? 'the branch';
  const alerts: Alert[] = [];
  if (blocked) {
    const { cause, reason, remedy } = blocked;
    alerts.push({ type: 'blocked', cause, reason, remedy, since: isoAt(clock, blocked.sinceMs) });
  }
  if (stalled) {
    alerts.push({
      type: 'stalled',
      reason: stalled.reason,
      remedy: stalled.remedy,
      since: isoAt(clock, stalled.sinceMs),
    });
  }
  if (mismatch) {
    const { actual, expected, sinceMs } = mismatch;
    alerts.push({
      type: 'tree_mismatch',
      reason: `${branch} holds the tree ${shortSha(actual)}, where the plan expected ${shortSha(expected)}`,
      remedy: 'The lane is gating the real branch. Find what else writes to it: `merge-lane audit`.',
      since: isoAt(clock, sinceMs),
    });
  }
  for (const { gate, red } of unsound) {
    if (!red) continue;
    const advice = red.missingInputs?.length
      ? missingInputsAdvice(gate, red.missingInputs)
      : 'Queue a fix, or mend what the gate depends on.';
    const meanwhile = deps.gates.isPlain
      ? 'No row fails meanwhile.'
      : 'Meanwhile, rows that touch its inputs wait, and the others land.';
    alerts.push({
      type: 'develop_red',
      ...gateField(gate),
      reason: `${branch} itself fails ${whatFailed(red.tests, red.tests.length, gate)}`,
      remedy: `${advice} ${meanwhile}`,
      since: isoAt(clock, red.sinceMs),
    });
  }
  return alerts;
}
