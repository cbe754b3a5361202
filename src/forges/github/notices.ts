import * as z from 'zod';
import { LANE_STATUS } from '../../domain/pulls.ts';
import type { Notices } from '../../ports/forge.ts';
import { ensurePost, MARKER_LENGTH, withTopic } from '../shared/topics.ts';
import { shorten } from '../shared/words.ts';
import type { Client } from './client.ts';
import { BODY_LIMIT, TITLE_LIMIT } from './pulls.ts';

const DESCRIPTION_LIMIT = 140;

const Comment = z.object({
  id: z.number(),
  body: z
    .string()
    .nullish()
    .transform((body) => body ?? ''),
  user: z.object({ id: z.number() }).nullable(),
});
const Issue = Comment.extend({ number: z.int(), title: z.string(), pull_request: z.object({}).optional() });

export function createNotices({ call, list, self }: Client): Notices {
  const bodyLimit = BODY_LIMIT - MARKER_LENGTH;

  return {
    bodyLimit,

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

    async ensureStatus({ commit, state, description }) {
      // GitHub refuses a description with a character of four bytes, such as an emoji.
      const text = shorten(description.replace(/[\u{10000}-\u{10ffff}]/gu, '?'), DESCRIPTION_LIMIT);
      const status = { sha: commit, context: LANE_STATUS, state, description: text };
      (await call('POST /repos/{owner}/{repo}/statuses/{sha}', status)).expect();
    },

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
