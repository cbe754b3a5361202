import type { AnyStateMachine, AnyStateNode } from 'xstate';
import { isFault, transitionsOf } from '../../../machines/diagram.ts';
import type { Chart } from '../wire.ts';

export function chartOf(machine: AnyStateMachine): Chart {
  const states: AnyStateNode[] = Object.values(machine.root.states);
  return {
    states: states.map((state) => ({ name: state.key, description: state.description ?? '' })),
    arrows: states.flatMap((state, from) =>
      transitionsOf(state)
        .filter((transition) => !isFault(transition))
        .flatMap((transition) => transition.target ?? [])
        .map((target) => ({ from, to: states.indexOf(target) })),
    ),
  };
}
