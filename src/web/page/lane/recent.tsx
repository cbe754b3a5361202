import type { VNode } from 'preact';
import type { HistoryView } from '../../wire.ts';
import { Gates } from '../gates.tsx';
import { Age, Badge, Card, Empty, PrChips, PrLink, RunLink } from '../pieces.tsx';
import { Plain, Sentence } from '../text.tsx';
import { amount, counted, short } from '../words.ts';

function Evidence({
  landing: { tree, certificate, gates },
}: {
  landing: HistoryView['landings'][number];
}): VNode {
  if (gates) return <Gates gates={gates} />;
  if (!tree) return <p class="muted small">The branch has not been seen to hold a tree that passed yet.</p>;
  return (
    <p class="muted small">
      Tree <code title={tree}>{short(tree)}</code>{' '}
      {certificate ? (
        <>passed in {certificate.head_checks ? "its PR's own checks" : <RunLink id={certificate.run_id} />}</>
      ) : (
        'passed, but its certificate no longer holds'
      )}
    </p>
  );
}

export function Landings({ landings }: Pick<HistoryView, 'landings'>): VNode {
  return (
    <Card title="Recent landings">
      {landings.length === 0 && <Empty>Nothing has landed lately.</Empty>}
      <ol class="entries">
        {landings.map((landing) => (
          <li key={landing.seq} class="part">
            <p class="line">
              {landing.tree ? (
                <Badge state="certified" tone="good" />
              ) : (
                <Badge state="not certified" tone="warn" />
              )}
              <code title={`Commit ${landing.commit}`}>{short(landing.commit)}</code>
              <Age at={landing.at} />
            </p>
            <PrChips prs={landing.prs} />
            <Evidence landing={landing} />
          </li>
        ))}
      </ol>
    </Card>
  );
}

export function Unlanded({ unlanded }: Pick<HistoryView, 'unlanded'>): VNode {
  return (
    <Card title="Did not land">
      {unlanded.length === 0 && <Empty>Nothing has failed or been refused lately.</Empty>}
      <ol class="entries">
        {unlanded.map(({ pr, state, reason, at }) => (
          <li key={pr} class="part">
            <p class="line unbroken">
              <Badge state={state} />
              <PrLink pr={pr} />
              <Age at={at} />
            </p>
            <p class="muted small">
              <Sentence text={reason} />
            </p>
          </li>
        ))}
      </ol>
    </Card>
  );
}

export function Flakes({ flakes, total }: Pick<HistoryView, 'flakes'> & { total: number }): VNode {
  return (
    <Card
      title="Flaky tests"
      note={total > flakes.length ? `the worst ${flakes.length} of ${amount(total)}` : undefined}
    >
      {flakes.length === 0 && <Empty>No test has flaked.</Empty>}
      <ol class="entries">
        {flakes.map(({ test, gate, count, last_seen: at, came_in_with: origin }) => (
          <li key={`${gate} ${test}`} class="part">
            <Plain text={gate ? `${gate}: ${test}` : test} />
            <p class="line">
              <Badge state={counted(count, 'flake')} tone="warn" />
              {origin !== null && (
                <span class="muted small">
                  came in with <PrLink pr={origin} />
                </span>
              )}
              <Age at={at} />
            </p>
          </li>
        ))}
      </ol>
    </Card>
  );
}
