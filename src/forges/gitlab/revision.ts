import { revisionOf } from '../shared/pull-text.ts';
import type { Listed } from './merge-request.ts';

// A note or an approval moves `updated_at` only if that is over a minute old, and the rest of a listed merge request may
// come from a cache that only `updated_at` clears. So the list can miss what happens in the minute after a change. The
// revision changes once more when that minute is over, which has the merge request read again.
const UNSEEN_FOR_MS = 65_000;

export function listedRevision(request: Listed, listedAtMs: number): string {
  const untilMs = request.updated_at + UNSEEN_FOR_MS;
  const { detailed_merge_status: status, user_notes_count: notes, draft, description, sha } = request;
  return `${untilMs} ${revisionOf(listedAtMs > untilMs, status, notes, draft, description, sha)}`;
}

/** A merge request that is listed with this revision has no note from after this time. */
export function noNoteAfterMs(revision: string): number {
  return Number.parseInt(revision, 10);
}
