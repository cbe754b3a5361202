import type { VNode } from 'preact';
import type { BatchView } from '../../../domain/views.ts';
import type { Chart, Overview } from '../../wire.ts';
import { Age, Card, Empty, PrChips, RunLink } from '../pieces.tsx';
import { hrefOf } from '../route.ts';
import { Plain, Sentence } from '../text.tsx';
import { counted } from '../words.ts';
import { Statechart } from './statechart.tsx';

function Slot({ batch, chart }: { batch: BatchView; chart: Chart }): VNode {
  const doing = chart.states.find(({ name }) => name === batch.state)?.description;
  return (
    <div class="part stack">
      <div class="line unbroken">
        <h3>{batch.gate ? `${batch.batch_id}: ${batch.gate}` : batch.batch_id}</h3>
        <span class="muted small">
          <Sentence text={batch.why} />
        </span>
        <Age at={batch.run_started_at ?? batch.started_at} as="stopwatch" />
      </div>
      {batch.prs.length > 0 && <PrChips prs={batch.prs} />}
      <Statechart chart={chart} state={batch.state} />
      <p class="output one-line">
        <code>
          {batch.run_id && (
            <>
              <RunLink id={batch.run_id} />{' '}
            </>
          )}
          <Plain text={batch.last_line || doing || ''} />
        </code>
      </p>
    </div>
  );
}

export function Slots(props: {
  lane: string;
  overview: Overview;
  batches: readonly BatchView[];
  chart: Chart;
}): VNode {
  const { lane, overview, batches, chart } = props;
  const others = overview.lanes.filter(({ name, slots }) => name !== lane && slots > 0);
  return (
    <Card title="Slots" note={`${overview.in_flight} of ${overview.k} in use`}>
      {others.length > 0 && (
        <p class="part line">
          <span class="muted">Held by other lanes:</span>
          {others.map(({ name, slots }) => (
            <span key={name}>
              <a href={hrefOf({ lane: name })}>{name}</a>{' '}
              <span class="muted small">({counted(slots, 'slot')})</span>
            </span>
          ))}
        </p>
      )}
      {batches.length === 0 && <Empty>No batch is in flight in this lane.</Empty>}
      {batches
        .toSorted((a, b) => a.slot - b.slot)
        .map((batch) => (
          <Slot key={batch.slot} batch={batch} chart={chart} />
        ))}
    </Card>
  );
}
