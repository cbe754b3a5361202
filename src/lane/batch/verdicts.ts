import { GATE_TRIES } from '../../../machines/batch.ts';
import { asSeen, rowsOf } from '../../domain/candidates.ts';
import { CandidateFault, LaneFault } from '../../domain/errors.ts';
import type { TreeHash } from '../../domain/ids.ts';
import { gateLabel } from '../../domain/inputs.ts';
import type { EndedRun, RunOutcome } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { FaultInStep } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import type { Queue } from '../queue/queue.ts';

const SEE_THE_LOG = "Check the gate's settings and its log.";

interface Deps {
  readonly gates: Pick<Gates, 'all' | 'named'>;
  readonly health: HealthMonitor;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly queue: Queue;
  readonly journal: Pick<Journal, 'record' | 'lastSeq'>;
  readonly backoff: LaneBackoff;
  readonly clock: Now;
  readonly onPassedInputsLanded: (gate: LaneGate, inputs: TreeHash) => void;
}

/** Stores how a run ended, and all that follows from it for the rows and the branch. */
export function recordVerdict(deps: Deps, outcome: RunOutcome, errorsInARow: number): void {
  const { run, verdict } = outcome;
  const gate = deps.gates.named(run.scope?.gate);
  const { tree } = asSeen(run);
  const endedAtMs = deps.clock.nowMs();
  // The run has given its space back, so whatever it held up may go on.
  if (outcome.fault?.kind === 'disk') deps.backoff.hurry();
  deps.journal.record(() =>
    gate.evidence.finish(outcome, endedAtMs, (ended) => drawConclusions(deps, gate, ended)),
  );
  // A probe proves nothing about its tree or the gate. After an error in one, whole runs take over.
  if (run.probe) return;
  if (verdict.result === 'error') {
    const isLastTry = errorsInARow >= GATE_TRIES || gate.faults.expectsFailure(rowsOf(run.candidate));
    const fault = outcome.fault ?? (isLastTry && new CandidateFault(verdict.reason, SEE_THE_LOG));
    if (fault) searchFor(deps, gate, outcome, fault);
  }
  if (verdict.result === 'green' && tree === deps.branch.tip?.inputs(gate.name))
    deps.onPassedInputsLanded(gate, tree);
}

function drawConclusions({ gates, health, queue, backoff }: Deps, gate: LaneGate, run: EndedRun): void {
  const { verdict } = run.end;
  gate.faults.worked({ rows: rowsOf(run.candidate), startedSeq: run.startedSeq, endedSeq: run.end.seq });
  if (!gates.all.some(({ faults }) => faults.failsOnBase)) backoff.unblock('gate');
  if (backoff.blocked === null) backoff.reset();
  // The required checks changed while it ran, so its verdict is about a gate that is gone.
  if (run.digest !== gate.certificates.digest) return;

  const [first, ...others] = asSeen(run).steps;
  if (verdict.result === 'green') {
    gate.evidence.certify(run, verdict.commit);
    if (!first) health.baseWasGreen(gate, run);
  } else if (verdict.result === 'red') {
    if (!first) health.baseWasRed(gate, run, verdict.failure);
    else if (health.of(gate.name).red && others.length === 0)
      queue.amend(first.row, { triedOn: first.treeBefore });
  }
}

/** Errors on the base block the lane. Errors that only one row brings set that row aside, so that the others go on. */
function searchFor(
  { backoff, journal }: Deps,
  { name, faults }: LaneGate,
  { run, hinted }: RunOutcome,
  fault: CandidateFault,
): void {
  const { candidate, batchId, startedSeq } = run;
  const [named, ...others] = hinted;
  if (named !== undefined && others.length === 0) return faults.blame(named, fault, batchId);
  const attempt = { rows: rowsOf(candidate), startedSeq, endedSeq: journal.lastSeq };
  if (faults.failed(attempt, fault, batchId) !== 'lane') return;
  const blocking = new LaneFault(fault.kind, `${gateLabel(name)} cannot run: ${fault.message}`, fault.remedy);
  backoff.block(new FaultInStep('gate', blocking), batchId);
}
