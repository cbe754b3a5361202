import type { VNode } from 'preact';
import type { Resolution } from '../../domain/resolution.ts';
import type { LaneStatus } from '../../domain/views.ts';
import type { RowDetail, RowEvent, RunDetail } from '../wire.ts';
import { Failure } from './failure.tsx';
import { Gates } from './gates.tsx';
import { GateLog } from './log/gate-log.tsx';
import { Age, Badge, Card, Empty, Estimate, Facts, ForgeLink, RunLink } from './pieces.tsx';
import { Name, Sentence } from './text.tsx';
import { amount, counted, duration, label, short } from './words.ts';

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

function resultOf(id: string, { runs }: RowDetail, { batches }: Lane): RunDetail['result'] | undefined {
  const isRunning = batches.some(({ run_id }) => run_id === id);
  return runs.find(({ run_id }) => run_id === id)?.result ?? (isRunning ? 'running' : undefined);
}

function Runs({ row, lane }: { row: RowDetail; lane: Lane }): VNode {
  return (
    <Card title="Gate runs">
      {row.run_ids.length === 0 && <Empty>No run has held this row.</Empty>}
      <ol class="entries">
        {row.run_ids.map((id) => {
          const run = row.runs.find(({ run_id }) => run_id === id);
          const result = resultOf(id, row, lane);
          const company =
            run && (run.prs.length > 1 ? `with ${counted(run.prs.length - 1, 'other')}` : 'alone');
          return (
            <li key={id} class="part">
              <p class="line">
                <RunLink id={id} pr={row.pr} />
                {result && <Badge state={result} />}
                {run && (
                  <span class="muted small end">
                    {run.gate && `${run.gate}, `}
                    {run.probe && 'a probe, '}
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

function Standing({ row }: { row: RowDetail }): VNode {
  const options = [
    row.urgent && 'urgent',
    row.alone && 'alone',
    row.priority !== 0 && `priority ${row.priority}`,
  ];
  const facts = {
    Position: row.position && amount(row.position),
    'Should land': row.eta && <Estimate at={row.eta} />,
    Author: row.author && <Name text={row.author} />,
    Branch: row.head_branch && row.head_branch !== row.pr && <Name text={row.head_branch} />,
    Options: options.filter(Boolean).join(', '),
    Queued: new Date(row.queued_at).toLocaleString(),
    'Pinned head': <code>{row.head_sha}</code>,
  };
  return (
    <Card title="Where it stands">
      <p class="part">
        <Sentence text={row.reason} />
      </p>
      <Facts facts={facts} />
    </Card>
  );
}

function Earlier({ row: { pr, earlier } }: { row: RowDetail }): VNode {
  return (
    <Card title="Earlier tries">
      <ol class="entries">
        {earlier.map(({ row_id: id, state, head_sha: head, reason, queued_at: at, run_id: run }) => (
          <li key={id} class="part">
            <p class="line">
              <Badge state={state} />
              <code>{short(head)}</code>
              {run && <RunLink id={run} pr={pr} />}
              <Age at={at} />
            </p>
            <p class="small">
              <Sentence text={reason} />
            </p>
          </li>
        ))}
      </ol>
    </Card>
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
          This lane has not taken <Name text={written} />. This page changes as soon as it does.
        </p>
      </>
    );
  }
  const failure = row.events.find((event) => event.type === 'failed');
  const runId = failure?.run_id ?? row.run_ids.at(-1);
  const log = runId && (
    <GateLog
      key={runId}
      runId={runId}
      result={failure?.run_id ? 'red' : resultOf(runId, row, lane)}
      pr={row.pr}
    />
  );
  return (
    <>
      <div class="line">
        <h1>
          <Name text={label(row.pr)} /> {row.title && <Name class="title" text={row.title} />}
        </h1>
        <span role="status">
          <Badge state={row.state} />
        </span>
        {row.url && (
          <span class="end">
            <ForgeLink url={row.url} />
          </span>
        )}
      </div>
      <div class="columns">
        <div class="stack">
          {failure ? <Failure event={failure} /> : <Standing row={row} />}
          {log}
        </div>
        <div class="stack">
          {failure && <Standing row={row} />}
          {row.gates && (
            <Card title="Gates">
              <div class="part">
                <Gates gates={row.gates} />
              </div>
            </Card>
          )}
          <Events events={row.events} />
          <Runs row={row} lane={lane} />
          {row.earlier.length > 0 && <Earlier row={row} />}
        </div>
      </div>
    </>
  );
}
