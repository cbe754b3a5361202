import type { VNode } from 'preact';
import type { Sections } from '../wire.ts';
import { Age } from './pieces.tsx';
import { Name, Sentence } from './text.tsx';

const HEADLINES = {
  blocked: 'The lane is blocked',
  develop_red: 'The branch is red',
  stalled: 'Nothing is landing',
  tree_mismatch: 'The branch is not what was tested',
} as const;

/** What holds up a whole lane. It stands above every view, and a screen reader hears of changes. */
export function Notices({ lane, lost }: { lane: Sections['lane']; lost: boolean }): VNode {
  return (
    <div class="notices stack" aria-live="polite">
      {lost && (
        <p class="notice" data-tone="warn">
          <strong>The daemon does not answer.</strong> What you see may be out of date.
        </p>
      )}
      {lane?.alerts.map((alert) => (
        <div key={alert.type} class="notice" data-tone="bad">
          <p class="line">
            <strong>
              {HEADLINES[alert.type]}
              {alert.cause && ` (${alert.cause})`}
            </strong>
            <span class="end" aria-live="off">
              <Age at={alert.since} />
            </span>
          </p>
          <p>
            <Sentence text={alert.reason} />
          </p>
          <p class="muted">
            <Sentence text={alert.remedy} />
          </p>
        </div>
      ))}
      {lane?.paused && (
        <div class="notice" data-tone="warn">
          <p>
            <strong>Paused:</strong> <Name text={lane.pause_reason ?? ''} />
          </p>
          <p class="muted">
            <Sentence
              text={`Only urgent PRs land. To go on, run \`merge-lane resume --lane ${lane.name}\`.`}
            />
          </p>
        </div>
      )}
      {lane?.notices.map((text) => (
        <p key={text} class="notice" data-tone="plain">
          <Sentence text={text} />
        </p>
      ))}
    </div>
  );
}
