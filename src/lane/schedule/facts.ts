import type { Facts, Running } from '../../domain/facts.ts';
import type { RowId } from '../../domain/ids.ts';
import { goesAlone, isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { type Present, type RowStatus, relevanceOf, trialOf } from '../../domain/trials.ts';
import type { Batch } from '../batch/batch.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { Journal } from '../journal/journal.ts';
import type { EligibilityDeps } from './eligibility.ts';

export interface FactsDeps extends Omit<EligibilityDeps, 'config' | 'health'> {
  readonly config: Pick<LaneConfig, 'batchSize'>;
  readonly certificates: Pick<Certificates, 'get' | 'digest'>;
  readonly journal: Journal;
}

/** All that a strategy is told. */
export function factsOf(deps: FactsDeps, eligible: readonly Row[], freeSlots: number): Facts {
  const { queue, evidence } = deps;
  const ids = new Set(eligible.map((row) => row.id));
  const present: Present = {
    baseTree: deps.branch.tip?.tree ?? null,
    passed: (tree) => deps.certificates.get(tree) !== null,
    statusOf(id: RowId): RowStatus {
      const row = queue.rows.get(id);
      if (isFinal(row)) return row.onBranch ? 'landed' : 'gone';
      if (!ids.has(id)) return 'held';
      return goesAlone(row) ? 'alone' : 'eligible';
    },
  };
  return {
    nowMs: deps.clock.nowMs(),
    rows: eligible.map((row) => ({
      id: row.id,
      priority: row.priority,
      alone: goesAlone(row),
      queuedAtMs: row.queuedAtMs,
    })),
    trials: evidence.ended.map((run) => trialOf(run, present)),
    running: deps.batches.all
      .filter((batch) => batch.isTesting)
      .map((batch) => runningOf(deps, batch, present)),
    freeSlots,
    batchSize: deps.config.batchSize,
    basePassed: present.baseTree !== null && present.passed(present.baseTree),
    history: evidence.history,
  };
}

function runningOf({ queue, journal, clock }: FactsDeps, batch: Batch, present: Present): Running {
  const { built, assignment, run } = batch.context;
  const { rows, exact } = built
    ? relevanceOf(built.candidate, present)
    : { rows: assignment.rows.filter((row) => !isFinal(queue.rows.get(row))), exact: true };
  const startedSeq = run?.startedSeq ?? journal.lastSeq;
  return { batchId: batch.id, rows, exact, startedSeq, startedAtMs: run?.startedAtMs ?? clock.nowMs() };
}
