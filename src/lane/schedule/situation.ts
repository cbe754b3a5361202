import type { Facts, Running, Strategy } from '../../domain/facts.ts';
import { awaitingSuccess, nextWithBase } from '../../domain/fault-search.ts';
import type { RowId } from '../../domain/ids.ts';
import { goesAlone, type Row } from '../../domain/rows.ts';
import { bisect } from '../../strategies/bisect.ts';
import { isUsableGreen } from '../../strategies/queue.ts';
import type { Batch } from '../batch/batch.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { FaultSearch } from '../evidence/fault-search.ts';
import type { LaneGate } from '../evidence/gates.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import type { Situation } from './decide.ts';
import type { EligibilityDeps } from './eligibility.ts';
import { type FactsDeps, factsOf } from './facts.ts';

export interface SituationDeps
  extends FactsDeps,
    Pick<EligibilityDeps, 'batches' | 'landingFaults' | 'rowGates'> {
  readonly strategy: Strategy;
  readonly health: HealthMonitor;
  readonly backoff: LaneBackoff;
}

/** What holds for all gates. */
export interface LaneCondition {
  readonly urgent: RowId | null;
  readonly paused: boolean;
  readonly strategy: Strategy;
  readonly freeSlots: number;
  readonly testing: readonly Batch[];
}

export function laneConditionOf(
  deps: SituationDeps,
  [first]: readonly Row[],
  freeSlots: number,
): LaneCondition {
  const urgent = first?.urgent ? first.id : null;
  const paused = deps.queue.paused !== null && urgent === null;
  const strategy = paused || urgent !== null || deps.branch.landing.oneAtATime ? bisect : deps.strategy;
  return {
    urgent,
    paused,
    strategy,
    freeSlots,
    testing: deps.batches.all.filter((batch) => batch.isTesting),
  };
}

/** Gathers what `decide` needs for one gate, whose rows are `eligible`. It changes nothing. */
export function situationOf(
  deps: SituationDeps,
  gate: LaneGate,
  eligible: readonly Row[],
  lane: LaneCondition,
): Situation {
  const { urgent, paused, strategy } = lane;
  const facts = factsOf(deps, gate, eligible, lane);
  // Batches without the urgent row may go on, but they are hidden so that it does not wait for them.
  const isShown = ({ rows, exact }: Running): boolean =>
    urgent === null || rows.includes(urgent) || (exact && rows.length === 0);
  const baseRetryDue = !paused && facts.nowMs >= deps.health.retryAtMs(gate.name);
  return {
    facts: urgent === null ? facts : { ...facts, running: facts.running.filter(isShown) },
    strategy,
    base: baseCondition(deps, gate, { paused, baseRetryDue }),
    baseRetryDue,
    errorSuspects: errorSuspectsAmong(gate.faults, eligible, facts),
  };
}

function baseCondition(
  { health, backoff, landingFaults }: SituationDeps,
  gate: LaneGate,
  { paused, baseRetryDue }: { paused: boolean; baseRetryDue: boolean },
): Situation['base'] {
  const { kind, red, redOnce } = health.of(gate.name);
  switch (kind) {
    case 'sound':
      return 'fine';
    // What the lane itself put on the branch is gated even in a pause.
    case 'mismatched':
      return 'doubted';
    case 'unproven':
      // A landing that was refused part of the way cannot be counted on to finish.
      return redOnce || awaitingSuccess(landingFaults.failures).length > 0 ? 'doubted' : 'unproven';
    case 'suspect':
      return !paused ? 'doubted' : red ? 'red' : 'fine';
    case 'red':
      if (!paused && !health.tipIsKnownRed(gate)) return 'doubted';
      // Otherwise a passed row that cannot land would be tried for ever, and the base never again.
      return baseRetryDue && backoff.blocked?.step === 'land' ? 'doubted' : 'red';
  }
}

function errorSuspectsAmong(
  search: FaultSearch,
  eligible: readonly Row[],
  { trials }: Facts,
): Situation['errorSuspects'] {
  if (search.failsOnBase) return eligible.length > 0 ? [] : null;
  if (search.failures.length === 0) return null;
  // Rows that have passed may be waiting for other gates, and their certificate would spare them any run.
  const cleared = trials.filter(isUsableGreen).flatMap(({ rows }) => rows);
  const ids = eligible.map((row) => row.id).filter((row) => !cleared.includes(row));
  const next = nextWithBase(search.failures, ids);
  return next && eligible.some((row) => next.includes(row.id) && goesAlone(row)) ? next.slice(0, 1) : next;
}
