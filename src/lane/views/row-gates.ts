import { asSeen } from '../../domain/candidates.ts';
import { isFinal, type Row } from '../../domain/rows.ts';
import type { GateView } from '../../domain/views.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { Batches } from '../batch/batches.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { type Gates, type LaneGate, vouchedBy } from '../evidence/gates.ts';
import type { RowGates } from '../evidence/row-gates.ts';

export interface RowGatesDeps {
  readonly gates: Gates;
  readonly rowGates: Pick<RowGates, 'of'>;
  readonly batches: Pick<Batches, 'all'>;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly health: Pick<HealthMonitor, 'tipIsKnownRed'>;
  readonly store: Pick<LaneStore, 'plans' | 'runs' | 'eventsOf'>;
}

/** How each gate stands with a row that waits or has landed. Undefined otherwise, and for a plain gate. */
export function gatesOfRow(deps: RowGatesDeps, row: Row): GateView[] | undefined {
  const { gates, rowGates, store } = deps;
  if (row.state === 'merged') {
    const commit = store.eventsOf(row.id).find((event) => event.type === 'merged')?.commit;
    return (commit && store.plans.behind(commit)?.gates)?.map((view) => ofOneRow(deps, view, row));
  }
  const touched = rowGates.of(row.id);
  if (gates.isPlain || !touched || isFinal(row)) return undefined;
  return gates.all.map((gate) => ({
    gate: gate.name ?? null,
    inputs: null,
    ...(touched.has(gate.name) ? withRow(deps, gate, row) : onBase(deps, gate)),
  }));
}

/** A plan's runs are those of all its rows. */
function ofOneRow({ store }: RowGatesDeps, view: GateView, { id }: Row): GateView {
  const heldRow =
    view.run_id !== null && store.runs.get(view.run_id)?.candidate.steps.some(({ row }) => row === id);
  return view.state === 'ran' && !heldRow ? { ...view, state: 'reused' } : view;
}

type Standing = Pick<GateView, 'state' | 'run_id'>;

function withRow(
  { batches }: RowGatesDeps,
  { name, evidence, certificates }: LaneGate,
  { id, pr }: Row,
): Standing {
  const batch = batches.all.find((each) => each.isTesting && each.gate === name && each.rows.includes(id));
  if (batch) return { state: 'running', run_id: batch.context.run?.id ?? null };
  const last = evidence.ended.findLast(({ candidate }) => candidate.steps.some(({ row }) => row === id));
  return vouchedBy(last ? certificates.get(asSeen(last).tree) : null, [pr]);
}

function onBase({ branch, health }: RowGatesDeps, gate: LaneGate): Standing {
  if (health.tipIsKnownRed(gate)) return { state: 'red', run_id: null };
  return vouchedBy(branch.tip && gate.certificates.get(branch.tip.inputs(gate.name)), []);
}
