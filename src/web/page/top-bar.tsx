import type { VNode } from 'preact';
import type { Overview } from '../wire.ts';
import type { Link } from './feed.ts';
import { Badge } from './pieces.tsx';
import { hrefOf } from './route.ts';
import { Name } from './text.tsx';
import { amount, counted } from './words.ts';

const LINKS = {
  connecting: { text: 'Connecting', tone: 'plain' },
  live: { text: 'Live', tone: 'good' },
  lost: { text: 'Reconnecting', tone: 'warn' },
} as const;

interface Props {
  readonly overview: Overview | undefined;
  readonly current: string;
  readonly link: Link;
  readonly canSearch: boolean;
}

export function TopBar({ overview, current, link, canSearch }: Props): VNode {
  return (
    <header class="top">
      <div>
        {canSearch && (
          <button type="button" class="skip" onClick={() => document.getElementById('find')?.focus()}>
            Skip to the queue
          </button>
        )}
        <span class="brand">
          <img src="assets/icon.svg" alt="" width="22" height="22" />
          merge-lane
        </span>
        <nav aria-label="Lanes">
          {overview?.lanes.map(({ name, depth, alerts, paused }) => (
            <a key={name} href={hrefOf({ lane: name })} aria-current={name === current ? 'page' : undefined}>
              <Name text={name} />
              {depth > 0 && <Badge state={amount(depth)} />}
              {paused && <Badge state="paused" tone="warn" />}
              {alerts > 0 && <Badge state={counted(alerts, 'alert')} tone="bad" />}
            </a>
          ))}
        </nav>
        <span class="link" role="status" data-tone={LINKS[link].tone}>
          {LINKS[link].text}
        </span>
      </div>
    </header>
  );
}
