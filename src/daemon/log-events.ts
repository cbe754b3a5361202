import type { LaneEvent } from '../domain/events.ts';
import type { EventFeed } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';

const LOGGED_TESTS = 5;

/** Null for the small steps. Alerts are logged where they are raised, since the store may be what has failed. */
function lineFor(event: LaneEvent): [message: string, fields: object] | null {
  switch (event.type) {
    case 'queued':
    case 'dequeued':
    case 'superseded':
      return [event.type, { pr: event.pr, head_sha: event.head_sha }];
    case 'closed':
      return [event.type, { pr: event.pr, reason: event.reason }];
    case 'gate':
    case 'probe': {
      const { run_id, gate, prs, result, duration_ms, tests, reason } = event;
      return [
        event.type === 'gate' ? 'verdict' : 'probe',
        { run_id, gate, prs, result, duration_ms, tests: tests.slice(0, LOGGED_TESTS), reason },
      ];
    }
    case 'merged':
      return ['landed', { pr: event.pr, run_id: event.run_id, commit: event.commit }];
    case 'failed':
      return [event.type, { pr: event.pr, run_id: event.run_id, kind: event.kind, reason: event.reason }];
    case 'paused':
    case 'resumed':
    case 'unblocked':
    case 'unstalled':
      return [event.type, { reason: event.reason }];
    case 'develop_green':
      return [event.type, { gate: event.gate }];
    default:
      return null;
  }
}

/** Gives the daemon's log one line for each step that an operator would ask about. */
export function logEvents(events: EventFeed, logger: Logger): void {
  events.subscribe((event) => {
    const [message, fields] = lineFor(event) ?? [];
    if (message) logger.info({ lane: event.lane, seq: event.seq, ...fields }, message);
  });
}
