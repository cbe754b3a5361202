import type { VNode } from 'preact';
import type { RowView } from '../../../domain/views.ts';
import type { QueuePage } from '../../wire.ts';
import { Action, Age, Badge, Card, Empty, Estimate, ForgeLink, PrLink } from '../pieces.tsx';
import { amend, type Route } from '../route.ts';
import { SearchBox } from '../search-box.tsx';
import { Name, Sentence } from '../text.tsx';
import { amount, counted } from '../words.ts';

function Row({ row }: { row: RowView }): VNode {
  return (
    <li class="part">
      <span class="place">{row.position && amount(row.position)}</span>
      <PrLink pr={row.pr} />
      <Badge state={row.state} />
      <Age at={row.queued_at} as="age" />
      <p class="why muted small">
        <Sentence text={row.reason} />
      </p>
      <p class="why line muted small">
        {row.author && (
          <span>
            by <Name text={row.author} />
          </span>
        )}
        {row.eta && (
          <span>
            should land <Estimate at={row.eta} />
          </span>
        )}
        {row.url && <ForgeLink url={row.url} />}
      </p>
    </li>
  );
}

function Pages({ route, queue: { page, pages } }: { route: Route; queue: QueuePage }): VNode {
  const turn = (to: number) => () => amend({ ...route, page: to === 1 ? undefined : String(to) });
  return (
    <nav class="part line" aria-label="Pages of the queue">
      <span class="muted small" role="status">
        Page {amount(page)} of {amount(pages)}
      </span>
      <span class="line end">
        <Action possible={page > 1} act={turn(1)}>
          First
        </Action>
        <Action possible={page > 1} act={turn(page - 1)}>
          Previous
        </Action>
        <Action possible={page < pages} act={turn(page + 1)}>
          Next
        </Action>
        <Action possible={page < pages} act={turn(pages)}>
          Last
        </Action>
      </span>
    </nav>
  );
}

export function Queue({ route, queue }: { route: Route; queue: QueuePage }): VNode {
  const { rows, ended } = queue;
  const note = route.q ? `${amount(queue.matches + ended.length)} found` : counted(queue.matches, 'row');
  const find = (
    <SearchBox
      id="find"
      label="Find a PR by number, title, branch, author or state"
      placeholder="Find your PR"
      maxLength={1024}
      value={route.q ?? ''}
      onSearch={(q) => amend({ lane: route.lane, q })}
    />
  );
  const shown = queue.page === 1 ? [...rows, ...ended] : rows;
  return (
    <Card title="Queue" note={note} tools={find}>
      <p class="unseen" role="status">
        {route.q && note}
      </p>
      {shown.length === 0 ? (
        <Empty>
          {route.q
            ? 'No row matches. One that ended long ago is found by its exact number, or on plain git its branch.'
            : 'The queue is empty.'}
        </Empty>
      ) : (
        <ol class="queue">
          {shown.map((row) => (
            <Row key={row.row_id} row={row} />
          ))}
        </ol>
      )}
      {queue.pages > 1 && <Pages route={route} queue={queue} />}
    </Card>
  );
}
