import { batchMachine } from '../../machines/batch.ts';
import { toMermaid } from '../../machines/diagram.ts';

export function renderChart(): string {
  const rows = Object.values(batchMachine.root.states).map(
    (state) => `| \`${state.key}\` | ${state.description} |`,
  );
  return [
    '# The batch statechart',
    '',
    '`npm run docs` generates this page from [machines/batch.ts](../../machines/batch.ts), the chart that drives',
    'every batch. A word on an arrow is an event from the coordinator, and one in brackets is a guard. An arrow with',
    "no event is taken when the state's work is done: the first whose guard holds. A batch that resumes a run skips the",
    'work of `fetch`.',
    '',
    'In any state, `cancel`, `stale` and `shutdown` abort the work in progress. The batch lets that work clean up,',
    'and from then on takes no event but `settle`.',
    '',
    '```mermaid',
    toMermaid(batchMachine),
    '```',
    '',
    '| State | What happens |',
    '|---|---|',
    ...rows,
    '',
  ].join('\n');
}
