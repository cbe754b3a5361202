import { rowsOf } from '../../domain/candidates.ts';
import type { Strategy } from '../../domain/facts.ts';
import type { Row } from '../../domain/rows.ts';
import { bisect } from '../../strategies/bisect.ts';
import type { GateErrors } from '../batch/gate-errors.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import type { Situation } from './decide.ts';
import { goesAlone } from './eligibility.ts';
import { type FactsDeps, factsOf } from './facts.ts';

export interface SituationDeps extends FactsDeps {
  readonly strategy: Strategy;
  readonly health: HealthMonitor;
  readonly gateErrors: Pick<GateErrors, 'repeated'>;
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
    repeatedErrors: repeatedErrorsAmong(deps, eligible),
  };
}

function baseCondition(
  { health, backoff }: SituationDeps,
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
      return redOnce ? 'doubted' : 'unproven';
    case 'suspect':
      return !paused ? 'doubted' : red ? 'red' : 'fine';
    case 'red':
      if (!paused && !health.tipIsKnownRed) return 'doubted';
      // Otherwise a passed row that cannot land would be tried for ever, and the base never again.
      return baseRetryDue && backoff.blocked?.step === 'land' ? 'doubted' : 'red';
  }
}

function repeatedErrorsAmong(deps: SituationDeps, eligible: readonly Row[]): Situation['repeatedErrors'] {
  const { repeated } = deps.gateErrors;
  const suspects = repeated ? eligible.filter((row) => repeated.rows.includes(row.id)) : [];
  if (!repeated || suspects.length === 0) return null;
  const rows = suspects.some((row) => goesAlone(row, deps.retries)) ? suspects.slice(0, 1) : suspects;
  return { rows: rows.map((row) => row.id), baseWorks: repeated.baseWorks };
}
