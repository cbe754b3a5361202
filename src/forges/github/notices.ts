import * as z from 'zod';
import type { Notices } from '../../ports/forge.ts';
import { ensurePost, MARKER_LENGTH, withTopic } from '../shared/topics.ts';
import { shorten } from '../shared/words.ts';
import type { Client } from './client.ts';
import { BODY_LIMIT, TITLE_LIMIT } from './pulls.ts';
import { createEnsureStatus } from './statuses.ts';

const Comment = z.object({
  id: z.number(),
  body: z
    .string()
    .nullish()
    .transform((body) => body ?? ''),
  user: z.object({ id: z.number() }).nullable(),
});
const Issue = Comment.extend({ number: z.int(), title: z.string(), pull_request: z.object({}).optional() });

export function createNotices(client: Client): Notices {
  const { call, list, self } = client;
  const bodyLimit = BODY_LIMIT - MARKER_LENGTH;

  return {
    bodyLimit,
    mention: (pr) => `#${pr}`,

    async ensureComment({ pr, topic, body }) {
      const wanted = { body: withTopic(topic, body, bodyLimit) };
      const path = '/repos/{owner}/{repo}/issues/{issue_number}/comments';
      const comments = await list(`GET ${path}`, Comment, { issue_number: pr });
      const posts = comments.map((comment) => ({ ...comment, author: comment.user }));
      const edit = 'PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}';
      await ensurePost(posts, { topic, authorId: (await self()).databaseId, ...wanted }, (own) =>
        own
          ? call(edit, { comment_id: own.id, ...wanted })
          : call(`POST ${path}`, { issue_number: pr, ...wanted }),
      );
    },

    ensureStatus: createEnsureStatus(client),

    async ensureIssue({ topic, title, body }) {
      const wanted = { title: shorten(title, TITLE_LIMIT), body: withTopic(topic, body, bodyLimit) };
      const path = '/repos/{owner}/{repo}/issues';
      const open = await list(`GET ${path}`, Issue, { state: 'open', creator: (await self()).login });
      const posts = open.filter((each) => !each.pull_request).map((each) => ({ ...each, author: each.user }));
      await ensurePost(posts, { topic, authorId: (await self()).databaseId, ...wanted }, (own) =>
        own
          ? call(`PATCH ${path}/{issue_number}`, { issue_number: own.number, ...wanted })
          : call(`POST ${path}`, wanted),
      );
    },
  };
}
