import * as z from 'zod';
import { LANE_STATUS } from '../../domain/pulls.ts';
import type { Notices } from '../../ports/forge.ts';
import { ensurePost, MARKER_LENGTH, withTopic } from '../shared/topics.ts';
import { shorten } from '../shared/words.ts';
import { type Client, listOf, User } from './client.ts';
import { TITLE_LIMIT } from './pulls.ts';

// Gitea sets no limit of its own. This is GitHub's, which is as much as anyone will read.
const BODY_LIMIT = 65_536 - MARKER_LENGTH;
const DESCRIPTION_LIMIT = 255;

const Comment = z.object({ id: z.number(), body: z.string(), user: User.nullable() });
const Issue = Comment.extend({ number: z.int(), title: z.string() });

export function createNotices({ call, list, self }: Client): Notices {
  return {
    bodyLimit: BODY_LIMIT,
    mention: (pr) => `#${pr}`,

    async ensureComment({ pr, topic, body }) {
      const wanted = { body: withTopic(topic, body, BODY_LIMIT) };
      const path = `/issues/${pr}/comments`;
      // This list is not paged.
      const comments = (await call('GET', path)).as(listOf(Comment));
      const posts = comments.map((comment) => ({ ...comment, author: comment.user }));
      await ensurePost(posts, { topic, authorId: (await self()).id, ...wanted }, (own) =>
        own
          ? call('PATCH', `/issues/comments/${own.id}`, { body: wanted })
          : call('POST', path, { body: wanted }),
      );
    },

    async ensureStatus({ commit, state, description, url }) {
      const body = {
        context: LANE_STATUS,
        state,
        description: shorten(description, DESCRIPTION_LIMIT),
        target_url: url ?? '',
      };
      (await call('POST', `/statuses/${commit}`, { body })).expect();
    },

    async ensureIssue({ topic, title, body }) {
      const wanted = { title: shorten(title, TITLE_LIMIT), body: withTopic(topic, body, BODY_LIMIT) };
      const query = { type: 'issues', state: 'open', created_by: (await self()).login };
      const issues = await list('/issues', Issue, { query });
      const posts = issues.map((issue) => ({ ...issue, author: issue.user }));
      await ensurePost(posts, { topic, authorId: (await self()).id, ...wanted }, (own) =>
        own
          ? call('PATCH', `/issues/${own.number}`, { body: wanted })
          : call('POST', '/issues', { body: wanted }),
      );
    },
  };
}
