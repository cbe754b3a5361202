import type { CommitSha } from '../../domain/ids.ts';
import { LANE_STATUS } from '../../domain/pulls.ts';
import type { Notices } from '../../ports/forge.ts';
import { shorten } from '../shared/words.ts';
import type { Client } from './client.ts';

const DESCRIPTION_LIMIT = 140;
// GitHub takes 1,000 statuses for a commit and context, and the verdict must still fit. The count here starts again
// with each process, so it stops well short.
const MOST_DESCRIPTIONS = 200;
const LASTING_DESCRIPTION = 'In the lane';
const MOST_COMMITS = 10_000;

export function createEnsureStatus({ call }: Client): Notices['ensureStatus'] {
  /** `lasting`: the commit shows the pending status that is not reworded any more. */
  const posted = new Map<CommitSha, { count: number; lasting: boolean }>();

  return async ({ commit, state, description, url }) => {
    const before = posted.get(commit) ?? { count: 0, lasting: false };
    const lasting = state === 'pending' && before.count >= MOST_DESCRIPTIONS;
    if (lasting && before.lasting) return;
    // GitHub refuses a description with a character of four bytes, such as an emoji.
    const text = lasting ? LASTING_DESCRIPTION : description.replace(/[\u{10000}-\u{10ffff}]/gu, '?');
    const status = {
      context: LANE_STATUS,
      state,
      description: shorten(text, DESCRIPTION_LIMIT),
      target_url: url,
    };

    // Counted first, since a call whose reply is lost may have taken effect.
    const after = { count: before.count + 1, lasting: false };
    posted.delete(commit);
    posted.set(commit, after);
    const [oldest] = posted.keys();
    if (oldest && posted.size > MOST_COMMITS) posted.delete(oldest);
    (await call('POST /repos/{owner}/{repo}/statuses/{sha}', { sha: commit, ...status })).expect();
    after.lasting = lasting;
  };
}
