import type { VNode } from 'preact';
import type { Sections } from '../../wire.ts';
import { Badge, Titles } from '../pieces.tsx';
import type { Route } from '../route.ts';
import { Name } from '../text.tsx';
import type { Tone } from '../words.ts';
import { Figures } from './figures.tsx';
import { Queue } from './queue.tsx';
import { Flakes, Landings, Unlanded } from './recent.tsx';
import { Searches } from './searches.tsx';
import { Slots } from './slots.tsx';

type Lane = NonNullable<Sections['lane']>;

interface Props extends Pick<Sections, 'overview' | 'chart' | 'queue' | 'history'> {
  readonly route: Route;
  readonly lane: Lane;
}

function mood(lane: Lane, depth: number): { state: string; tone: Tone } {
  if (lane.alerts.length > 0) return { state: 'needs attention', tone: 'bad' };
  if (lane.paused) return { state: 'paused', tone: 'warn' };
  if (lane.batches.length > 0) return { state: 'working', tone: 'busy' };
  return { state: depth > 0 ? 'waiting' : 'idle', tone: 'plain' };
}

export function LaneView({ route, overview, lane, chart, queue, history }: Props): VNode {
  // Its notice says why there is nothing to show.
  if (lane.strategy === 'direct') {
    return (
      <div class="line heading">
        <h1>{lane.name}</h1>
        <Badge state="direct" />
        {lane.branch !== null && (
          <p class="muted small end">
            PRs are merged into{' '}
            <code>
              <Name text={lane.branch} />
            </code>
          </p>
        )}
      </div>
    );
  }
  const depth = overview.lanes.find(({ name }) => name === lane.name)?.depth ?? 0;
  const rows = [...queue.rows, ...queue.ended];
  const titles = new Map([...history.titles, ...rows.map(({ pr, title }) => [pr, title] as const)]);
  return (
    <Titles.Provider value={titles}>
      <div class="line heading">
        <h1>{lane.name}</h1>
        <Badge {...mood(lane, depth)} />
        <p class="muted small end">
          Lands on{' '}
          {lane.branch === null ? (
            'the default branch'
          ) : (
            <code>
              <Name text={lane.branch} />
            </code>
          )}{' '}
          · strategy <code>{lane.strategy}</code> · landing <code>{lane.landing}</code>
        </p>
      </div>
      <Figures depth={depth} inHand={Math.min(lane.in_batch, depth)} series={history.series} />
      <div class="columns">
        <div class="stack">
          <Slots lane={lane.name} overview={overview} batches={lane.batches} chart={chart} />
          <Queue route={route} queue={queue} />
          <Searches searches={history.searches} batches={lane.batches} />
        </div>
        <div class="stack">
          <Landings landings={history.landings} />
          <Unlanded unlanded={history.unlanded} />
          <Flakes flakes={history.flakes} total={history.flakes_total} />
        </div>
      </div>
    </Titles.Provider>
  );
}
