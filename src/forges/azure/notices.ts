import { LANE_STATUS } from '../../domain/pulls.ts';
import type { Notices } from '../../ports/forge.ts';
import { oldestFirst } from '../shared/lists.ts';
import { oncePerToken } from '../shared/tokens.ts';
import { ensurePost, MARKER_LENGTH, withTopic } from '../shared/topics.ts';
import { readUser } from './account.ts';
import { Status } from './checks.ts';
import { type Client, listOf } from './client.ts';
import { inertText, oneLine } from './inert.ts';
import { readIterations } from './pull-request.ts';
import { readComments } from './threads.ts';
import { ensureWorkItem } from './work-items.ts';

// Azure DevOps takes 150,000 characters. A third is left for `inertText`, which can add one to every two.
const BODY_LIMIT = 100_000 - MARKER_LENGTH;
const LONGEST_DESCRIPTION = 255;
const STATES = { pending: 'pending', success: 'succeeded', failure: 'failed' } as const;

export function createNotices(client: Client): Notices {
  const self = oncePerToken(client.tokens, () => readUser(client));
  return {
    bodyLimit: BODY_LIMIT,
    mention: (pr) => `!${pr}`,

    async ensureComment({ pr, topic, body }) {
      const content = inertText(withTopic(topic, body, BODY_LIMIT));
      const authorId = (await self()).id;
      const posts = (await readComments(client, pr)).map((one) => ({ ...one, body: one.content ?? '' }));
      const threads = `/pullRequests/${pr}/threads`;
      // An active thread would hold the PR back under a policy on comment resolution.
      const thread = { status: 'closed', comments: [{ content, commentType: 'text' }] };
      await ensurePost(posts, { topic, authorId, body: content }, (own) =>
        own
          ? client.repo('PATCH', `${threads}/${own.threadId}/comments/${own.id}`, { body: { content } })
          : client.repo('POST', threads, { body: thread }),
      );
    },

    // On the iteration, so that it never speaks for a later head.
    async ensureStatus({ pr, commit, state, description, url }) {
      const iterations = await readIterations(client, pr);
      const iteration = iterations.findLast(({ sourceRefCommit }) => sourceRefCommit.commitId === commit);
      if (!iteration) return;
      const path = `/pullRequests/${pr}/iterations/${iteration.id}/statuses`;
      const wanted = {
        state: STATES[state],
        description: oneLine(description, LONGEST_DESCRIPTION),
        targetUrl: url ?? undefined,
      };
      const statuses = (await client.repo('GET', path)).as(listOf(Status));
      const last = oldestFirst(statuses).findLast(({ name }) => name === LANE_STATUS);
      const same = last?.state === wanted.state && last.description === wanted.description;
      if (same && (last.targetUrl ?? null) === url) return;
      (await client.repo('POST', path, { body: { ...wanted, context: { name: LANE_STATUS } } })).expect();
    },

    ensureIssue: (issue) => ensureWorkItem(client, issue, BODY_LIMIT),
  };
}
