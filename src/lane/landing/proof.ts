import type { PrId } from '../../domain/ids.ts';
import type { Proof } from '../../domain/runs.ts';
import type { GateView } from '../../domain/views.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { type Gates, type Hashed, type LaneGate, newestOf } from '../evidence/gates.ts';

export interface ProofDeps {
  readonly gates: Gates;
  readonly health: Pick<HealthMonitor, 'tipIsKnownRed'>;
  readonly branch: Pick<BranchTracker, 'tip'>;
}

/**
 * Promise 1: each gate has a certificate for its inputs in the tree. The one exception is a gate that is known to fail
 * on the branch, and whose inputs the tree leaves exactly as they are there.
 */
export function proofOf(
  { gates, health, branch }: ProofDeps,
  subject: Hashed,
  prs: readonly PrId[],
): { proof: Proof; lacking: LaneGate[] } {
  const certificates = gates.certificatesOf(subject);
  const isExcused = (gate: LaneGate): boolean =>
    !gates.isPlain &&
    health.tipIsKnownRed(gate) &&
    subject.inputs(gate.name) === branch.tip?.inputs(gate.name);
  const lacking = gates.all.filter((gate, at) => !certificates[at] && !isExcused(gate));
  const views = gates.viewOf(subject, prs)?.map((view): GateView => {
    const isRed = view.state === 'needed' && !lacking.includes(gates.named(view.gate ?? undefined));
    return isRed ? { ...view, state: 'red' } : view;
  });
  return { proof: { tree: subject.tree, certificate: newestOf(certificates), gates: views }, lacking };
}
