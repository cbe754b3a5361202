import { asSeen, type Candidate } from '../../domain/candidates.ts';
import type { Facts, Running } from '../../domain/facts.ts';
import { limitFor } from '../../domain/hangs.ts';
import type { TestRecord } from '../../domain/history.ts';
import type { RowId, TreeHash } from '../../domain/ids.ts';
import { goesAlone, isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { TimeLimit } from '../../domain/time-limits.ts';
import {
  isOpen,
  type Present,
  probeOf,
  type RowStatus,
  relevanceOf,
  trialIfRed,
  trialOf,
} from '../../domain/trials.ts';
import type { Batch } from '../batch/batch.ts';
import type { LaneGate } from '../evidence/gates.ts';
import type { Journal } from '../journal/journal.ts';
import { type EligibilityDeps, eligibleRows } from './eligibility.ts';

export interface FactsDeps extends Pick<EligibilityDeps, 'queue' | 'branch' | 'clock'> {
  readonly config: Pick<LaneConfig, 'batchSize'>;
  readonly journal: Journal;
}

/** Rows that are taken to have landed already, and the tree that the gate then sees on the branch. */
export interface Assumed {
  readonly rows: readonly RowId[];
  readonly tree: TreeHash;
}

function presentOf(deps: FactsDeps, gate: LaneGate, eligible: readonly Row[], assumed?: Assumed): Present {
  const ids = new Set(eligible.map((row) => row.id));
  const landed = new Set(assumed?.rows);
  return {
    baseTree: assumed?.tree ?? deps.branch.tip?.inputs(gate.name) ?? null,
    passed: (tree) => gate.certificates.get(tree) !== null,
    statusOf(id: RowId): RowStatus {
      const row = deps.queue.rows.get(id);
      if (isFinal(row)) return row.onBranch ? 'landed' : row.state === 'failed' ? 'failed' : 'gone';
      if (landed.has(id)) return 'landed';
      if (!ids.has(id)) return 'held';
      return goesAlone(row) ? 'alone' : 'eligible';
    },
  };
}

/** The time that a run or a probe of this candidate gets. It is given as the gate sees it. */
export function limitOf(deps: FactsDeps & EligibilityDeps, gate: LaneGate, candidate: Candidate): TimeLimit {
  const { ended, limits } = gate.evidence;
  const { red, redOnce } = deps.health.of(gate.name);
  if (candidate.steps.length === 0 && (red || redOnce)) return limits.longest;
  const present = presentOf(deps, gate, eligibleRows(deps));
  const trials = ended.map((run) => trialOf(run, present));
  return limitFor(trialIfRed(candidate, present), trials, limits);
}

/** All that a strategy is told. */
export function factsOf(
  deps: FactsDeps,
  gate: LaneGate,
  eligible: readonly Row[],
  { freeSlots, testing }: { readonly freeSlots: number; readonly testing: readonly Batch[] },
  assumed?: Assumed,
): Facts {
  const { evidence, learning } = gate;
  const present = presentOf(deps, gate, eligible, assumed);
  const trials = evidence.ended.map((run) => trialOf(run, present));
  const tests = new Map<string, TestRecord>();
  for (const trial of trials) for (const test of trial.tests) tests.set(test, learning.ofTest(test));
  return {
    nowMs: deps.clock.nowMs(),
    rows: eligible
      .filter((row) => !assumed?.rows.includes(row.id))
      .map((row) => ({
        id: row.id,
        priority: row.priority,
        alone: goesAlone(row),
        queuedAtMs: row.queuedAtMs,
        byAuthor: learning.ofAuthor(row),
      })),
    trials,
    probes: evidence.probes.map((run) => probeOf(run, present)),
    canProbe: gate.adapter.canProbe,
    tests,
    running: testing
      .filter((batch) => batch.gate === gate.name)
      .map((batch) => runningOf(deps, batch, present)),
    freeSlots,
    batchSize: deps.config.batchSize,
    basePassed: present.baseTree !== null && present.passed(present.baseTree),
    history: learning.history,
  };
}

function runningOf({ journal, clock }: FactsDeps, batch: Batch, present: Present): Running {
  const { built, assignment, run } = batch.context;
  const { probe } = assignment;
  const { rows, exact } = built
    ? relevanceOf(asSeen(built), present)
    : { rows: assignment.rows.filter((row) => isOpen(present.statusOf(row))), exact: true };
  return {
    batchId: batch.id,
    rows,
    exact: exact && !probe,
    startedSeq: run?.startedSeq ?? journal.lastSeq,
    startedAtMs: run?.startedAtMs ?? clock.nowMs(),
    ...(probe && { probe }),
  };
}
