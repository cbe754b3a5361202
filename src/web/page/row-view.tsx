import type { VNode } from 'preact';
import type { Resolution } from '../../domain/resolution.ts';
import type { LaneStatus } from '../../domain/views.ts';
import type { RowDetail, RowEvent } from '../wire.ts';
import { GateLog } from './gate-log.tsx';
import { Age, Badge, Card, Empty, RunLink, Sentence } from './pieces.tsx';
import { counted, duration, label, listed, short } from './words.ts';

type Lane = Pick<LaneStatus, 'batches'>;

function toldResolution(one: Resolution): string {
  const paths = one.paths.map((path) => `\`${path}\``).join(', ');
  return `${paths}, by ${'run' in one ? `running \`${one.run}\`` : 'keeping the lines of both sides'}`;
}

function told(event: RowEvent): string {
  if (event.type === 'resolved') return `the lane resolved ${event.how.map(toldResolution).join('; ')}`;
  if (event.type === 'merged') return `it landed in \`${short(event.commit)}\``;
  if (event.type === 'superseded') return `its head moved to \`${short(event.current_sha)}\``;
  if ('reason' in event && event.reason) return event.reason;
  return 'head_sha' in event ? `at \`${short(event.head_sha)}\`` : '';
}

function Events({ events }: Pick<RowDetail, 'events'>): VNode {
  return (
    <Card title="Events">
      <ol class="entries">
        {events.map((event) => (
          <li key={event.seq} class="part">
            <p class="line">
              <Badge state={event.type} />
              <span class="muted small">{event.batch_id}</span>
              <Age at={event.at} />
            </p>
            <p class="small">
              <Sentence text={told(event)} />
            </p>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function Runs({ row, lane }: { row: RowDetail; lane: Lane }): VNode {
  return (
    <Card title="Gate runs">
      {row.run_ids.length === 0 && <Empty>No run has held this row.</Empty>}
      <ol class="entries">
        {row.run_ids.map((id) => {
          const run = row.runs.find(({ run_id }) => run_id === id);
          const result = run?.result ?? (lane.batches.some(({ run_id }) => run_id === id) ? 'running' : null);
          const company =
            run && (run.prs.length > 1 ? `with ${counted(run.prs.length - 1, 'other')}` : 'alone');
          return (
            <li key={id} class="part">
              <p class="line">
                <RunLink id={id} pr={row.pr} />
                {result && <Badge state={result} />}
                {run && (
                  <span class="muted small end">
                    {company}, {duration(run.duration_ms)}
                  </span>
                )}
              </p>
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

function Facts({ row }: { row: RowDetail }): VNode {
  const failure = row.events.find((event) => event.type === 'failed');
  const options = [
    row.urgent && 'urgent',
    row.alone && 'alone',
    row.priority !== 0 && `priority ${row.priority}`,
  ];
  const facts = {
    'Failing tests': failure && listed(failure.tests, failure.tests_total),
    'Conflicting paths': failure && listed(failure.paths),
    'Conflicts with': listed(failure?.conflicts_with?.map(label) ?? []),
    Options: options.filter(Boolean).join(', '),
    Queued: new Date(row.queued_at).toLocaleString(),
  };
  return (
    <dl class="part facts">
      {Object.entries(facts).flatMap(([name, value]) =>
        value
          ? [
              <dt key={name}>{name}</dt>,
              <dd key={`${name}:`}>
                <bdi>{value}</bdi>
              </dd>,
            ]
          : [],
      )}
      <dt>Pinned head</dt>
      <dd>
        <code>{row.head_sha}</code>
      </dd>
    </dl>
  );
}

export function RowView({
  written,
  row,
  lane,
}: {
  written: string;
  row: RowDetail | null;
  lane: Lane;
}): VNode {
  if (!row) {
    return (
      <>
        <h1>No such row</h1>
        <p>
          This lane has not taken <bdi>{written}</bdi>. This page changes as soon as it does.
        </p>
      </>
    );
  }
  const failure = row.events.find((event) => event.type === 'failed');
  const runId = failure?.run_id ?? row.run_ids.at(-1);
  return (
    <>
      <div class="line">
        <h1>
          <bdi>{label(row.pr)}</bdi> {row.title && <bdi class="title">{row.title}</bdi>}
        </h1>
        <span role="status">
          <Badge state={row.state} />
        </span>
      </div>
      <div class="columns">
        <div class="stack">
          <Card title="Where it stands">
            <p class="part">
              <Sentence text={row.reason} />
            </p>
            <Facts row={row} />
          </Card>
          {runId && <GateLog key={runId} runId={runId} excerpt={failure?.excerpt} />}
        </div>
        <div class="stack">
          <Events events={row.events} />
          <Runs row={row} lane={lane} />
        </div>
      </div>
    </>
  );
}
