import type { RowEventDraft } from '../../domain/events.ts';
import { prName, shortSha } from '../../domain/ids.ts';
import type { FinalState, Row } from '../../domain/rows.ts';

export type Ending = Extract<RowEventDraft, { type: FinalState }>;

export function reasonFor(ending: Ending): string {
  switch (ending.type) {
    case 'merged':
      return `it landed in ${shortSha(ending.commit)}`;
    case 'superseded':
      return `its head moved to ${shortSha(ending.current_sha)}, which needs a new request`;
    case 'dequeued':
      return 'it was taken out of the lane';
    case 'closed':
    case 'failed':
      return ending.reason;
  }
}

/** How a stacked row ends, once the row that it was merged into has ended. */
export function endingOfCarried(carrier: Row, ending: Ending): Ending {
  if (ending.type === 'merged') return ending;
  const reason = `it was merged into ${prName(carrier.pr)}, whose row ended as ${carrier.state}`;
  return { type: 'closed', reason, on_branch: carrier.onBranch };
}
