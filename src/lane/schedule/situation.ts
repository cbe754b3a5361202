import { rowsOf } from '../../domain/candidates.ts';
import type { Strategy } from '../../domain/facts.ts';
import { awaitingSuccess, nextWithBase } from '../../domain/fault-search.ts';
import { goesAlone, type Row } from '../../domain/rows.ts';
import { bisect } from '../../strategies/bisect.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { FaultSearch } from '../evidence/fault-search.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import type { Situation } from './decide.ts';
import { type FactsDeps, factsOf } from './facts.ts';

export interface SituationDeps extends FactsDeps {
  readonly strategy: Strategy;
  readonly health: HealthMonitor;
  readonly gateFaults: FaultSearch;
  readonly backoff: LaneBackoff;
}

/** Gathers what `decide` needs. It changes nothing. */
export function situationOf(deps: SituationDeps, eligible: readonly Row[], freeSlots: number): Situation {
  const facts = factsOf(deps, eligible, freeSlots);
  const urgent = eligible[0]?.urgent ? eligible[0].id : null;
  // Batches without the urgent row may go on, but they are hidden so that it does not wait for them.
  const running = facts.running.filter(
    ({ rows, exact }) => urgent === null || rows.includes(urgent) || (exact && rows.length === 0),
  );
  const paused = deps.queue.paused !== null && urgent === null;
  const baseRetryDue = !paused && facts.nowMs >= deps.health.retryAtMs;
  return {
    facts: { ...facts, running },
    strategy: paused || urgent !== null || deps.branch.landing.oneAtATime ? bisect : deps.strategy,
    base: baseCondition(deps, { paused, baseRetryDue }),
    baseRetryDue,
    interrupted: paused ? [] : deps.evidence.interrupted.map((run) => rowsOf(run.candidate)),
    errorSuspects: errorSuspectsAmong(deps.gateFaults, eligible),
  };
}

function baseCondition(
  { health, backoff, landingFaults }: SituationDeps,
  { paused, baseRetryDue }: { paused: boolean; baseRetryDue: boolean },
): Situation['base'] {
  const { kind, red, redOnce } = health.state;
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
      if (!paused && !health.tipIsKnownRed) return 'doubted';
      // Otherwise a passed row that cannot land would be tried for ever, and the base never again.
      return baseRetryDue && backoff.blocked?.step === 'land' ? 'doubted' : 'red';
  }
}

function errorSuspectsAmong(search: FaultSearch, eligible: readonly Row[]): Situation['errorSuspects'] {
  if (search.failsOnBase) return eligible.length > 0 ? [] : null;
  const ids = eligible.map((row) => row.id);
  const next = nextWithBase(search.failures, ids);
  return next && eligible.some((row) => next.includes(row.id) && goesAlone(row)) ? next.slice(0, 1) : next;
}
