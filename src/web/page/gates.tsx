import type { VNode } from 'preact';
import type { GateView } from '../../domain/views.ts';
import { Badge, RunLink } from './pieces.tsx';
import { Name } from './text.tsx';
import { counted } from './words.ts';

const STATES = {
  running: { word: 'running', tone: 'busy', before: 'in' },
  needed: { word: 'to run', tone: 'warn', before: '' },
  ran: { word: 'ran', tone: 'good', before: 'in' },
  head_checks: { word: 'passed', tone: 'good', before: "in a PR's own checks" },
  red: { word: 'red', tone: 'bad', before: 'on the branch, with the same inputs' },
  reused: { word: 'not run', tone: undefined, before: 'same inputs as' },
} as const;

function Gate({ view: { gate, state, run_id: run } }: { view: GateView }): VNode {
  const { word, tone, before } = STATES[state];
  return (
    <li class="line">
      <Name text={gate ?? 'gate'} />
      <Badge state={word} tone={tone} />
      <span class="muted small">
        {(run || state !== 'running') && before} {run && <RunLink id={run} />}
      </span>
    </li>
  );
}

/** The gates that a change does not touch are folded away, since there may be hundreds. */
export function Gates({ gates }: { gates: readonly GateView[] }): VNode {
  const list = (views: readonly GateView[]): VNode => (
    <ul class="gates">
      {views.map((view) => (
        <Gate key={view.gate} view={view} />
      ))}
    </ul>
  );
  const reused = gates.filter(({ state }) => state === 'reused');
  return (
    <>
      {reused.length < gates.length && list(gates.filter(({ state }) => state !== 'reused'))}
      {reused.length > 0 && (
        <details>
          <summary class="muted small">Earlier runs vouch for {counted(reused.length, 'gate')}</summary>
          {list(reused)}
        </details>
      )}
    </>
  );
}
