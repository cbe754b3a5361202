import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';

/** A flat chart as a Mermaid state diagram. Faults all go to one place, so they are a note, not arrows. */
export function toMermaid(machine: AnyStateMachine): string {
  const states: AnyStateNode[] = Object.values(machine.root.states);
  const transitions = states.flatMap(transitionsOf);
  const faults = transitions.filter(isFault);
  const faultTargets = new Set(faults.flatMap(targetsOf));
  const lines = [
    ...machine.root.initial.target.map((state) => `[*] --> ${state.key}`),
    ...transitions
      .filter((transition) => !isFault(transition))
      .flatMap((transition) =>
        targetsOf(transition).map((to) => `${transition.source.key} --> ${to}${labelOf(transition)}`),
      ),
    ...states.filter((state) => state.type === 'final').map((state) => `${state.key} --> [*]`),
    ...[...faultTargets].map((target) => {
      const sources = faults
        .filter((fault) => targetsOf(fault).includes(target))
        .map((fault) => fault.source.key);
      return `note right of ${target}: also after a fault in ${sources.join(', ')}`;
    }),
  ];
  return ['stateDiagram-v2', ...lines.map((line) => `  ${line}`)].join('\n');
}

export function transitionsOf(state: AnyStateNode): AnyTransitionDefinition[] {
  return [...state.transitions.values(), state.always ?? []].flat();
}

export function isFault(transition: AnyTransitionDefinition): boolean {
  return transition.eventType.startsWith('xstate.error.');
}

function targetsOf(transition: AnyTransitionDefinition): string[] {
  return transition.target?.map((state) => state.key) ?? [];
}

/** The event, unless it is only the end of the state's own work, and the guard in brackets. */
function labelOf({ eventType, guard }: AnyTransitionDefinition): string {
  const event = eventType === '' || eventType.startsWith('xstate.') ? [] : [eventType];
  const parts = guard ? [...event, `[${typeof guard === 'object' ? guard.type : String(guard)}]`] : event;
  return parts.length > 0 ? `: ${parts.join(' ')}` : '';
}
