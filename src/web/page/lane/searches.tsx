import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { PrId } from '../../../domain/ids.ts';
import type { BatchView } from '../../../domain/views.ts';
import type { Search } from '../../wire.ts';
import { Age, Badge, Card, Empty, Place, PrLink } from '../pieces.tsx';
import { hrefOf } from '../route.ts';
import { Plain } from '../text.tsx';
import { counted, label, listed, toneOf } from '../words.ts';

const MARKS = { green: '✓', red: '✕', error: '!', cancelled: '–', running: '…' } as const;

interface Column {
  readonly run_id: string;
  readonly result: keyof typeof MARKS;
  readonly prs: readonly PrId[];
  readonly probe: boolean;
}

function finding({ prs, open, flaked, runs }: Search): string {
  const gate = runs[0]?.gate;
  const culprits = prs.filter(({ fate }) => fate === 'culprit').map(({ pr }) => label(pr));
  if (culprits.length > 0)
    return `${listed(culprits)} broke the gate${gate ? ` ${gate}` : ''}${open ? ', and the search goes on' : ''}`;
  if (open) return gate ? `Searching in the gate ${gate}` : 'Searching';
  return flaked ? 'A flake, so nobody is blamed' : 'Nobody is blamed';
}

function columnsOf(search: Search, batches: readonly BatchView[]): Column[] {
  const members = new Set(search.prs.map(({ pr }) => pr));
  const running = batches.flatMap(({ run_id, gate, prs, state }): Column[] => {
    const belongs =
      search.open && gate === search.runs[0]?.gate && (prs.length === 0 || prs.some((pr) => members.has(pr)));
    const isNew = !search.runs.some((run) => run.run_id === run_id);
    return run_id && belongs && isNew ? [{ run_id, prs, result: 'running', probe: state === 'probe' }] : [];
  });
  return [...search.runs, ...running];
}

/** A column for each tree that was tested, with a dot for each PR in it. */
function Trees({ search, columns }: { search: Search; columns: readonly Column[] }): VNode {
  const { lane } = useContext(Place);
  return (
    <div class="scroll">
      <table class="trees" aria-label={`Trees tested since ${search.id}`}>
        <thead>
          <tr>
            <th scope="col" class="muted">
              Run
            </th>
            {columns.map(({ run_id: run, result, prs, probe }) => {
              const told = `${run}${probe ? ', a probe' : ''}: ${result}, ${prs.length === 0 ? 'the base alone' : counted(prs.length, 'PR')}`;
              return (
                <th key={run} scope="col" data-tone={toneOf(result)} data-probe={probe || undefined}>
                  <a href={hrefOf({ lane, run })} title={told} aria-label={told}>
                    {run.replace('run-', '')}
                    <br />
                    {MARKS[result]}
                  </a>
                </th>
              );
            })}
            <th scope="col">
              <span class="unseen">Outcome</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {search.prs.map(({ pr, fate }) => (
            <tr key={pr}>
              <th scope="row">
                <PrLink pr={pr} />
              </th>
              {columns.map(({ run_id: run, result, prs, probe }) => (
                <td
                  key={run}
                  class={prs.includes(pr) ? 'in' : undefined}
                  data-tone={toneOf(result)}
                  data-probe={probe || undefined}
                >
                  {prs.includes(pr) && <span class="unseen">in</span>}
                </td>
              ))}
              <td>{fate && <Badge state={fate} />}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Searches(props: { searches: readonly Search[]; batches: readonly BatchView[] }): VNode {
  const lastCulprit = props.searches.find(({ prs }) => prs.some(({ fate }) => fate === 'culprit'));
  return (
    <Card title="Searches for a culprit">
      {props.searches.length === 0 && <Empty>No culprit has been searched for lately.</Empty>}
      {props.searches.map((search, index) => {
        const [first] = search.runs;
        const columns = columnsOf(search, props.batches);
        const probes = search.runs.filter(({ probe }) => probe).length;
        return (
          <details
            key={search.id}
            class="part search"
            open={index === 0 || search.open || search === lastCulprit}
          >
            <summary class="line unbroken">
              <span>
                <strong>
                  <Plain text={finding(search)} />
                </strong>{' '}
                <span class="muted small size">
                  {counted(search.prs.length, 'PR')},{' '}
                  {counted(search.runs.length - probes + search.runs_omitted, 'run')}
                  {probes > 0 && `, ${counted(probes, 'probe')}`}
                </span>
              </span>
              <Age at={search.at} />
            </summary>
            <Trees search={search} columns={columns} />
            <p class="muted small">
              {first && (
                <>
                  First red: <Plain text={listed(first.tests, first.tests_total)} />.{' '}
                </>
              )}
              Each column is a tested tree: the base, plus the PRs with a dot.
              {columns.some(({ probe }) => probe) &&
                ' A dashed one is a probe, which ran only the failing tests.'}
              {search.runs_omitted > 0 && ` Not shown: ${counted(search.runs_omitted, 'early run')}.`}
            </p>
          </details>
        );
      })}
    </Card>
  );
}
