import { describeGate, inOrderOfInterest } from '../../domain/gate-views.ts';
import { firstOf } from '../../domain/sentences.ts';
import type { GateView } from '../../domain/views.ts';
import { safeLine } from './safe-text.ts';

/** One row of a table for each gate. */
export function gateRows(gates: readonly GateView[] = []): string[][] {
  return inOrderOfInterest(gates).map((view) => [
    safeLine(view.gate ?? 'gate'),
    safeLine(describeGate(view)),
  ]);
}

const SUMMARIES: Record<GateView['state'], string> = {
  running: 'running',
  needed: 'no certificate',
  ran: 'ran',
  head_checks: "a PR's own checks",
  red: 'red before, and untouched',
  reused: 'vouched for by earlier runs',
};
const GATES_PER_LINE = 8;

/** One line for each state, for a list of many commits. */
export function gateSummary(gates: readonly GateView[] = []): string[] {
  return [...new Set(inOrderOfInterest(gates).map(({ state }) => state))].map((state) => {
    const names = gates
      .filter((view) => view.state === state)
      .map(({ gate, run_id: run }) => `${gate ?? 'gate'}${run ? ` (${run})` : ''}`);
    return safeLine(`${SUMMARIES[state]}: ${firstOf(GATES_PER_LINE, names)}`);
  });
}
