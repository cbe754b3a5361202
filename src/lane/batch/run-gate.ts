import { backoffMs } from '../../domain/backoff.ts';
import { asSeen, type Built, type Candidate, prsOf } from '../../domain/candidates.ts';
import { CandidateFault, messageOf } from '../../domain/errors.ts';
import { rowsThatChanged } from '../../domain/hints.ts';
import { gateField } from '../../domain/inputs.ts';
import type { Run, RunOutcome } from '../../domain/runs.ts';
import type { TimeLimit } from '../../domain/time-limits.ts';
import type { Verdict } from '../../domain/verdicts.ts';
import type { Clock } from '../../ports/clock.ts';
import type { GateRequest } from '../../ports/gate.ts';
import type { BatchRef } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { reusableCertificate } from '../evidence/certificates.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { during, FaultInStep } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import { changedPaths, type ExamineDeps, examineRed } from './examine-red.ts';
import type { LiveRuns } from './live-runs.ts';
import type { Recovery } from './recovery.ts';

const READY_CHECK_MS = 100;
const CANCELLED: Verdict = { result: 'cancelled' };

interface Deps extends ExamineDeps {
  readonly gates: Pick<Gates, 'named'>;
  readonly journal: Pick<Journal, 'changed' | 'record'>;
  readonly liveRuns: LiveRuns;
  readonly recovery: Pick<Recovery, 'attempt' | 'isDone'>;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly backoff: Pick<LaneBackoff, 'isWaiting'>;
  readonly clock: Clock;
  readonly isDraining: () => boolean;
  readonly limitOf: (gate: LaneGate, seen: Candidate) => TimeLimit;
}

interface Request extends Pick<Built, 'candidate' | 'scope'> {
  readonly slot: number;
  readonly errorsInARow: number;
  readonly probe?: readonly string[] | undefined;
  readonly resumed?: Run | undefined;
  readonly onStarted: (run: Run) => void;
}

/** The chart's `gate`, `rerun` and `probe`. */
export class GateRunner {
  readonly #deps: Deps;
  #isHandingOver = false;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** From now on, a shutdown leaves the runs on this machine going, for the lane that replaces this one. */
  handOver(): void {
    this.#isHandingOver = true;
  }

  async run(batch: BatchRef, request: Request): Promise<RunOutcome | null> {
    const { gates, journal, clock, logger } = this.#deps;
    const { candidate, scope, probe, resumed } = request;
    const gate = gates.named(scope?.gate);
    const run = resumed ? { ...resumed, batchId: batch.id } : await this.#begin(gate, batch, request);
    if (!run) return null;
    request.onStarted(run);
    logger.info(
      { batch_id: batch.id, run_id: run.id, ...gateField(gate.name), prs: prsOf(candidate) },
      `${probe ? 'probe' : 'run'} ${resumed ? 'resumed' : 'started'}`,
    );
    journal.changed();
    if (resumed) await this.#untilReady(batch.signal);

    let verdict: Verdict | null;
    try {
      verdict = await this.#follow(gate, run, request, batch.signal);
    } catch (error) {
      const outcome = { run, verdict: { result: 'error', reason: messageOf(error) }, hinted: [] } as const;
      if (error instanceof CandidateFault) {
        const touched = error.paths.length > 0 ? await changedPaths(this.#deps, candidate) : new Map();
        return { ...outcome, fault: error, hinted: rowsThatChanged(error.paths, touched) };
      }
      const endedAtMs = clock.nowMs();
      journal.record(() => gate.evidence.finish(outcome, endedAtMs));
      throw new FaultInStep('gate', error);
    }
    if (verdict?.result !== 'red') return verdict && { run, verdict, hinted: [] };
    return { run, verdict, ...(await examineRed(this.#deps, gate, run, verdict.failure)) };
  }

  async #begin(gate: LaneGate, { id: batchId, signal }: BatchRef, request: Request): Promise<Run | null> {
    const { clock, isDraining, limitOf } = this.#deps;
    const { adapter, evidence, certificates } = gate;
    const { candidate, scope, slot, errorsInARow, probe } = request;
    if (errorsInARow > 0) await clock.sleep(backoffMs(errorsInARow, 125, 5000), signal);
    await during('preflight', adapter.preflight(certificates.requiredChecks, signal));
    // Another batch's run may have passed this tree during the wait.
    if (signal.aborted || isDraining() || reusableCertificate(certificates, request)) return null;
    return evidence.begin({ candidate, scope, batchId, slot, probe, limit: limitOf(gate, asSeen(request)) });
  }

  /** A verdict on the base says little before the branch has been read. If that fails, the run must not hold its slot for it. */
  async #untilReady(signal: AbortSignal): Promise<void> {
    const { recovery, branch, backoff, clock } = this.#deps;
    while (!signal.aborted && !(recovery.isDone && (branch.tip || backoff.isWaiting)))
      await clock.sleep(READY_CHECK_MS, signal);
    if (signal.reason === 'cancelled') await Promise.allSettled([recovery.attempt]);
  }

  /** Null if the run goes on, for a later lane or process to resume. */
  async #follow(gate: LaneGate, run: Run, request: Request, signal: AbortSignal): Promise<Verdict | null> {
    const { liveRuns } = this.#deps;
    const { adapter } = gate;
    const follow = (request.resumed && adapter.attach) || adapter.start;
    const live =
      liveRuns.get(run.id) ?? (signal.aborted ? null : liveRuns.add(follow, jobOf(gate, run, request.slot)));
    if (live && (await abortsBefore(live.verdict, signal))) {
      if (signal.reason === 'shutdown' && this.#isHandingOver && !adapter.attach) return null;
      live.abort();
    }
    try {
      const verdict = (await live?.verdict) ?? CANCELLED;
      return verdict.result === 'cancelled' && adapter.attach && signal.reason === 'shutdown'
        ? null
        : verdict;
    } finally {
      liveRuns.remove(run.id);
      if (signal.reason === 'cancelled') await adapter.cancel(run.id);
    }
  }
}

function jobOf(
  { name, evidence, certificates }: LaneGate,
  run: Run,
  slot: number,
): Omit<GateRequest, 'onOutput'> {
  const { base, commit, tree } = run.candidate;
  return {
    runId: run.id,
    batchId: run.batchId,
    slot,
    base,
    commit,
    tree,
    gate: name,
    inputs: asSeen(run).tree,
    requiredChecks: certificates.requiredChecks,
    timeoutMs: (run.limit ?? evidence.limits.longest).ms,
    probe: run.probe ?? null,
  };
}

function abortsBefore(work: Promise<unknown>, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const onAbort = (): void => resolve(true);
    if (signal.aborted) onAbort();
    signal.addEventListener('abort', onAbort);
    void Promise.allSettled([work]).then(() => {
      signal.removeEventListener('abort', onAbort);
      resolve(false);
    });
  });
}
