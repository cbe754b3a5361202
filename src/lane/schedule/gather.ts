import type { GateName } from '../../domain/inputs.ts';
import type { BatchPull } from '../../domain/lane-state.ts';
import { goesAlone, type Row } from '../../domain/rows.ts';
import { bisect } from '../../strategies/bisect.ts';
import type { GatedRow } from '../../strategies/groups.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
import { decide } from './decide.ts';
import { decideDuringLanding } from './during-landing.ts';
import { newestFirst } from './eligibility.ts';
import type { GateRound, Round } from './round.ts';
import { laneConditionOf, type SituationDeps, situationOf } from './situation.ts';

export interface RoundDeps extends SituationDeps {
  readonly gates: Gates;
  readonly batchPull: () => BatchPull | null;
}

/** Gathers what `acrossGates` needs. It changes nothing. A row is left out until the lane knows which gates it touches. */
export function roundOf(deps: RoundDeps, eligible: readonly Row[], freeSlots: number): Round {
  const { gates, rowGates, batches, health } = deps;
  const rows: GatedRow[] = [];
  const rowsByGate = new Map<GateName, Row[]>();
  const shared = new Set<GateName>();
  for (const row of eligible) {
    const touched = rowGates.of(row.id);
    if (!touched) continue;
    rows.push({ id: row.id, alone: goesAlone(row), queuedAtMs: row.queuedAtMs, gates: touched });
    for (const gate of touched) {
      if (!rowsByGate.get(gate)?.push(row)) rowsByGate.set(gate, [row]);
      if (touched.size > 1) shared.add(gate);
    }
  }

  const inFlight = batches.all;
  const landers = inFlight.filter((batch) => batch.isLanding);
  const landing = landers.length > 0 ? landers.flatMap((batch) => batch.rows) : null;
  const busy = new Set([
    ...inFlight.filter((batch) => batch.isTesting).map(({ gate }) => gate),
    ...health.unsound.map(({ gate }) => gate),
  ]);
  const lane = laneConditionOf(deps, eligible, freeSlots);
  function gateRound(gate: LaneGate): GateRound {
    const { name } = gate;
    const touching = rowsByGate.get(name) ?? [];
    const own = health.of(name).red ? newestFirst(touching) : touching;
    const situation = situationOf(deps, gate, own, lane);
    if (!gates.isPlain && (shared.has(name) || own.length === 0)) return { name, situation, own: null };
    const ahead = landing && decideDuringLanding(deps, gate, own, { situation, landing });
    return { name, situation, own: ahead ?? { landing: [], decisions: decide(situation) } };
  }

  const rounds = gates.all
    .filter(({ name }) => gates.isPlain || rowsByGate.has(name) || busy.has(name))
    .map(gateRound);
  // A landing comes before any run, so one that is always refused would keep a gate's base from being run.
  const isBaseFirst =
    deps.backoff.blocked?.step === 'land' && rounds.some(({ situation }) => situation.base === 'doubted');

  return {
    rows,
    gates: rounds,
    unsettled: new Set(
      gates.all.filter((gate) => !gates.isPlain && !health.isSettled(gate)).map(({ name }) => name),
    ),
    landing,
    batchPull: deps.batchPull()?.rows ?? [],
    mayLand: !health.mismatch && !isBaseFirst,
    testsAhead: lane.strategy !== bisect,
    freeSlots,
    batchSize: deps.config.batchSize,
  };
}
