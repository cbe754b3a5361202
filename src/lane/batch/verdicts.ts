import { GATE_TRIES } from '../../../machines/batch.ts';
import { rowsOf } from '../../domain/candidates.ts';
import { CandidateFault, LaneFault } from '../../domain/errors.ts';
import type { TreeHash } from '../../domain/ids.ts';
import type { EndedRun, RunOutcome } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { FaultSearch } from '../evidence/fault-search.ts';
import type { EvidenceStore } from '../evidence/store.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { FaultInStep } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import type { Queue } from '../queue/queue.ts';

const SEE_THE_LOG = "Check the gate's settings and its log.";

interface Deps {
  readonly evidence: EvidenceStore;
  readonly certificates: Pick<Certificates, 'digest'>;
  readonly health: HealthMonitor;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly queue: Queue;
  readonly gateFaults: FaultSearch;
  readonly journal: Pick<Journal, 'record' | 'lastSeq'>;
  readonly backoff: LaneBackoff;
  readonly clock: Now;
  readonly onPassedTreeLanded: (tree: TreeHash) => void;
}

/** Stores how a run ended, and all that follows from it for the rows and the branch. */
export function recordVerdict(deps: Deps, outcome: RunOutcome, errorsInARow: number): void {
  const { run, verdict } = outcome;
  const { tree } = run.candidate;
  const endedAtMs = deps.clock.nowMs();
  // The run has given its space back, so whatever it held up may go on.
  if (outcome.fault?.kind === 'disk') deps.backoff.hurry();
  deps.journal.record(() =>
    deps.evidence.finish(outcome, endedAtMs, (ended) => drawConclusions(deps, ended)),
  );
  // A probe proves nothing about its tree or the gate. After an error in one, whole runs take over.
  if (run.probe) return;
  if (verdict.result === 'error') {
    const isLastTry = errorsInARow >= GATE_TRIES || deps.gateFaults.expectsFailure(rowsOf(run.candidate));
    const fault = outcome.fault ?? (isLastTry && new CandidateFault(verdict.reason, SEE_THE_LOG));
    if (fault) searchFor(deps, outcome, fault);
  }
  if (verdict.result === 'green' && tree === deps.branch.tip?.tree) deps.onPassedTreeLanded(tree);
}

function drawConclusions(
  { evidence, certificates, health, queue, gateFaults, backoff }: Deps,
  run: EndedRun,
): void {
  const { verdict } = run.end;
  const { tree, steps } = run.candidate;
  backoff.unblock('gate');
  if (backoff.blocked === null) backoff.reset();
  gateFaults.worked({ rows: rowsOf(run.candidate), startedSeq: run.startedSeq, endedSeq: run.end.seq });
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

/** Errors on the base block the lane. Errors that only one row brings set that row aside, so that the others go on. */
function searchFor(
  { gateFaults, backoff, journal }: Deps,
  { run, hinted }: RunOutcome,
  fault: CandidateFault,
): void {
  const { candidate, batchId, startedSeq } = run;
  const [named, ...others] = hinted;
  if (named !== undefined && others.length === 0) return gateFaults.blame(named, fault, batchId);
  const attempt = { rows: rowsOf(candidate), startedSeq, endedSeq: journal.lastSeq };
  if (gateFaults.failed(attempt, fault, batchId) !== 'lane') return;
  const blocking = new LaneFault(fault.kind, `the gate cannot run: ${fault.message}`, fault.remedy);
  backoff.block(new FaultInStep('gate', blocking), batchId);
}
