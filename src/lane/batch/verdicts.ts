import { GATE_TRIES } from '../../../machines/batch.ts';
import { rowsOf } from '../../domain/candidates.ts';
import { LaneFault } from '../../domain/errors.ts';
import type { TreeHash } from '../../domain/ids.ts';
import type { EndedRun, Run, RunOutcome } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { EvidenceStore } from '../evidence/store.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { FaultInStep } from '../journal/faults.ts';
import type { Queue } from '../queue/queue.ts';
import type { GateErrors } from './gate-errors.ts';

interface Deps {
  readonly evidence: EvidenceStore;
  readonly certificates: Pick<Certificates, 'digest'>;
  readonly health: HealthMonitor;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly queue: Queue;
  readonly gateErrors: GateErrors;
  readonly backoff: LaneBackoff;
  readonly clock: Now;
  readonly onPassedTreeLanded: (tree: TreeHash) => void;
}

/** Stores how a run ended, and all that follows from it for the rows and the branch. */
export function recordVerdict(deps: Deps, outcome: RunOutcome, errorsInARow: number): void {
  const { run, verdict } = outcome;
  const { tree } = run.candidate;
  deps.evidence.finish(outcome, deps.clock.nowMs(), (ended) => drawConclusions(deps, ended));
  if (verdict.result === 'error' && errorsInARow >= GATE_TRIES) giveUp(deps, run, verdict.reason);
  if (verdict.result === 'green' && tree === deps.branch.tip?.tree) deps.onPassedTreeLanded(tree);
}

function drawConclusions(
  { evidence, certificates, health, queue, gateErrors, backoff }: Deps,
  run: EndedRun,
): void {
  const { verdict } = run.end;
  const { tree, steps } = run.candidate;
  backoff.unblock('gate');
  if (backoff.blocked === null) backoff.reset();
  gateErrors.worked(rowsOf(run.candidate));
  // The required checks changed while it ran, so its verdict is about a gate that is gone.
  if (run.digest !== certificates.digest) return;

  const [first, ...others] = steps;
  if (verdict.result === 'green') {
    evidence.certify(run, verdict.commit);
    if (!first) health.baseWasGreen(tree, run.batchId);
  } else if (verdict.result === 'red') {
    if (!first) health.baseWasRed(tree, verdict.failure, run.batchId);
    else if (health.state.red && others.length === 0) queue.amend(first.row, { triedOn: first.treeBefore });
  }
}

/** Errors on the base block the lane. Errors that only one row brings park that row, so that the others go on. */
function giveUp({ gateErrors, queue, backoff }: Deps, { candidate, batchId }: Run, reason: string): void {
  const rows = rowsOf(candidate);
  const cause = gateErrors.keptFailing(rows);
  if (cause === 'lane') {
    const fault = new LaneFault(
      'gate',
      `the gate cannot run: ${reason}`,
      "Check the gate's settings and its log.",
    );
    backoff.block(new FaultInStep('gate', fault), batchId);
  } else if (cause === 'row') {
    const why = `the gate runs on the base but not with it (${reason}); send it again with retry, or a new head`;
    for (const row of rows) queue.holdBack(row, { kind: 'parked' }, why, batchId);
  }
}
