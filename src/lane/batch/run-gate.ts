import { backoffMs } from '../../domain/backoff.ts';
import { asSeen, type Built, type Candidate, prsOf } from '../../domain/candidates.ts';
import { CandidateFault, messageOf } from '../../domain/errors.ts';
import { rowsThatChanged } from '../../domain/hints.ts';
import type { RunId } from '../../domain/ids.ts';
import { gateField } from '../../domain/inputs.ts';
import type { Run, RunOutcome } from '../../domain/runs.ts';
import type { TimeLimit } from '../../domain/time-limits.ts';
import type { Verdict } from '../../domain/verdicts.ts';
import type { Clock } from '../../ports/clock.ts';
import type { BatchRef } from '../branch/refresh.ts';
import { reusableCertificate } from '../evidence/certificates.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
import { during, FaultInStep } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import { changedPaths, type ExamineDeps, examineRed } from './examine-red.ts';

interface Deps extends ExamineDeps {
  readonly gates: Pick<Gates, 'named'>;
  readonly journal: Pick<Journal, 'changed' | 'record'>;
  readonly clock: Clock;
  readonly limitOf: (gate: LaneGate, seen: Candidate) => TimeLimit;
}

interface Request extends Pick<Built, 'candidate' | 'scope'> {
  readonly slot: number;
  readonly errorsInARow: number;
  readonly probe?: readonly string[] | undefined;
  readonly onStarted: (run: Run) => void;
}

/** The chart's `gate`, `rerun` and `probe`. */
export class GateRunner {
  readonly #deps: Deps;
  readonly #lastLines = new Map<RunId, string>();

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** The latest output of a run in progress. */
  lastLineOf(run: RunId): string | null {
    return this.#lastLines.get(run) ?? null;
  }

  async run({ id: batchId, signal }: BatchRef, request: Request): Promise<RunOutcome | null> {
    const { gates, journal, clock, logger } = this.#deps;
    const { candidate, scope, slot, errorsInARow, probe } = request;
    const gate = gates.named(scope?.gate);
    const { adapter, evidence, certificates } = gate;
    const seen = asSeen(request);
    if (errorsInARow > 0) await clock.sleep(backoffMs(errorsInARow, 125, 5000), signal);
    await during('preflight', adapter.preflight(certificates.requiredChecks));
    // Another batch's run may have passed this tree during the wait.
    if (signal.aborted || reusableCertificate(certificates, request)) return null;

    const { run, resumed } = evidence.begin({
      candidate,
      scope,
      batchId,
      probe,
      limit: this.#deps.limitOf(gate, seen),
    });
    request.onStarted(run);
    logger.info(
      { batch_id: batchId, run_id: run.id, ...gateField(gate.name), prs: prsOf(candidate) },
      probe ? 'probe started' : 'run started',
    );
    journal.changed();
    const { base, commit, tree } = candidate;
    const { requiredChecks } = certificates;
    const onOutput = (line: string): void => void this.#lastLines.set(run.id, line);
    const job = {
      runId: run.id,
      batchId,
      slot,
      base,
      commit,
      tree,
      gate: gate.name,
      inputs: seen.tree,
      requiredChecks,
      onOutput,
      timeoutMs: run.limit.ms,
      probe: probe ?? null,
    };
    let verdict: Verdict;
    try {
      const judged = resumed && adapter.attach ? adapter.attach(job, signal) : adapter.start(job, signal);
      const cancel = async (): Promise<void> =>
        signal.reason === 'cancelled' ? adapter.cancel(run.id) : undefined;
      verdict = await judged.finally(cancel);
    } catch (error) {
      const outcome = { run, verdict: { result: 'error', reason: messageOf(error) }, hinted: [] } as const;
      if (error instanceof CandidateFault) {
        const touched = error.paths.length > 0 ? await changedPaths(this.#deps, candidate) : new Map();
        return { ...outcome, fault: error, hinted: rowsThatChanged(error.paths, touched) };
      }
      const endedAtMs = clock.nowMs();
      journal.record(() => evidence.finish(outcome, endedAtMs));
      throw new FaultInStep('gate', error);
    } finally {
      this.#lastLines.delete(run.id);
    }
    // The run goes on elsewhere, and the next process attaches to it.
    if (verdict.result === 'cancelled' && adapter.attach && signal.reason === 'shutdown') return null;
    if (verdict.result !== 'red') return { run, verdict, hinted: [] };
    return { run, verdict, ...(await examineRed(this.#deps, gate, run, verdict.failure)) };
  }
}
