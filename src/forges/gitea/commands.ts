import * as z from 'zod';
import type { CommandComment } from '../../domain/pulls.ts';
import type { Commands } from '../../ports/forge.ts';
import { commandLines, inOrderWritten, isSince } from '../shared/commands.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { isRepoAdmin } from './account.ts';
import { type Client, User } from './client.ts';
import { readPull } from './pulls.ts';
import { readTimeline, requesterOf } from './requester.ts';

const Comment = z.object({
  id: z.number(),
  body: z.string(),
  user: User.nullable(),
  /** Empty on an issue. */
  pull_request_url: z.string(),
  created_at: ForgeTime,
  updated_at: ForgeTime,
});

export function createCommands(client: Client): Commands {
  const { call, list, guard } = client;

  function commandIn(comment: z.infer<typeof Comment>): CommandComment | null {
    const pr = /\/pulls\/(\d+)$/.exec(comment.pull_request_url)?.[1];
    const lines = pr === undefined ? [] : commandLines(guard, comment.body);
    if (lines.length === 0 || comment.user === null) return null;
    return {
      id: String(comment.id),
      pr: Number(pr),
      by: comment.user.login,
      createdAtMs: comment.created_at,
      edited: comment.updated_at !== comment.created_at,
      lines,
    };
  }

  return {
    async since(sinceMs) {
      if (sinceMs === null) {
        await client.repo();
        return { comments: [], completeToMs: guard.forgeTimeMs() };
      }
      const query = { since: new Date(sinceMs).toISOString() };
      const changed = await list('/issues/comments', Comment, { query });
      const comments = changed
        .filter((comment) => isSince(comment.created_at, sinceMs))
        .flatMap((comment) => commandIn(comment) ?? []);
      return { comments: inOrderWritten(comments), completeToMs: guard.forgeTimeMs() };
    },

    async commenter({ id, pr }, { head }) {
      const timeline = await readTimeline(client, pr);
      const entry = timeline.find((one) => one.type === 'comment' && String(one.id) === id);
      // The stand-in for a deleted account has the id -1.
      if (!entry?.user || entry.user.id === -1) return null;
      return {
        ...(await requesterOf(client, entry, { head, timeline })),
        isAdmin: await isRepoAdmin(client, entry.user),
        isAuthor: (await readPull(client, pr)).user?.id === entry.user.id,
      };
    },

    async ensureReaction({ id }) {
      const path = `/issues/comments/${encodeURIComponent(id)}/reactions`;
      (await call('POST', path, { body: { content: '+1' } })).expect(404);
    },
  };
}
