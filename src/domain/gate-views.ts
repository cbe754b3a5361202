import type { GateView } from './views.ts';

const ORDER: readonly GateView['state'][] = ['running', 'needed', 'ran', 'head_checks', 'red', 'reused'];

/** The gates that a change does not touch come last, since there may be hundreds. */
export function inOrderOfInterest(gates: readonly GateView[]): GateView[] {
  return gates.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
}

export function describeGate({ state, run_id: id }: GateView, show = (run: string): string => run): string {
  const run = id === null ? null : show(id);
  const texts: Record<GateView['state'], string> = {
    running: run === null ? 'starting' : `running, in ${run}`,
    needed: 'has to run',
    ran: `passed in ${run}`,
    head_checks: "passed in a PR's own checks",
    red: 'red on the branch, with the same inputs',
    reused: `not run, since ${run} passed on the same inputs`,
  };
  return texts[state];
}
