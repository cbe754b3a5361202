import * as z from 'zod';
import type { CommandComment } from '../../domain/pulls.ts';
import type { Commands } from '../../ports/forge.ts';
import { commandLines, inOrderWritten, isSince } from '../shared/commands.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { inGroupsOf } from '../shared/lists.ts';
import { type Client, PAGE_SIZE } from './client.ts';
import { readPull } from './pulls.ts';
import { requesterOf } from './requester.ts';

const COMMENT = '/repos/{owner}/{repo}/issues/comments/{comment_id}';
/** Takes the place of a deleted account. */
const GHOST = 'ghost';

const Comment = z.object({
  id: z.number(),
  node_id: z.string(),
  /** The only field that tells a PR's comment from an issue's. */
  html_url: z.string(),
  body: z.string().nullish(),
  user: z.object({ id: z.number(), login: z.string() }).nullable(),
  created_at: ForgeTime,
});

const EDITS = 'query Edits($ids: [ID!]!) { nodes(ids: $ids) { ... on IssueComment { id lastEditedAt } } }';
const Edits = z.object({
  nodes: z.array(z.object({ id: z.string(), lastEditedAt: z.string().nullable() }).nullable()),
});

type Found = Omit<CommandComment, 'edited'> & { readonly nodeId: string };

export function createCommands(client: Client): Commands {
  const { call, list, query, guard } = client;

  function commandIn({
    id,
    node_id,
    html_url,
    body,
    user,
    created_at,
  }: z.infer<typeof Comment>): Found | null {
    const pr = /\/pull\/(\d+)#[^/]*$/.exec(html_url)?.[1];
    const lines = pr === undefined ? [] : commandLines(guard, body ?? '');
    if (lines.length === 0 || user === null) return null;
    return {
      id: String(id),
      nodeId: node_id,
      pr: Number(pr),
      by: user.login,
      createdAtMs: created_at,
      lines,
    };
  }

  // REST's `updated_at` misses an edit in the first second, and can move without one.
  async function withEdits(found: readonly Found[]): Promise<CommandComment[]> {
    const ids = found.map(({ nodeId }) => nodeId);
    const { data } = await query(EDITS, { ids }, ({ type }) => type === 'NOT_FOUND');
    const { nodes } = guard.parse('a query for comments', Edits, data);
    return found.flatMap(({ nodeId, ...comment }) => {
      const node = nodes.find((each) => each?.id === nodeId);
      return node ? { ...comment, edited: node.lastEditedAt !== null } : [];
    });
  }

  return {
    async since(sinceMs) {
      if (sinceMs === null) {
        (await call('GET /repos/{owner}/{repo}')).expect();
        return { comments: [], completeToMs: guard.forgeTimeMs() };
      }
      // GitHub takes whole seconds, and says "after".
      const since = new Date(sinceMs - 1000).toISOString().replace(/\.\d+Z$/, 'Z');
      const order = { sort: 'created', direction: 'asc' };
      const changed = await list('GET /repos/{owner}/{repo}/issues/comments', Comment, { since, ...order });
      const completeToMs = guard.forgeTimeMs();
      const found = changed
        .filter((comment) => isSince(comment.created_at, sinceMs))
        .flatMap((comment) => commandIn(comment) ?? []);
      const comments: CommandComment[] = [];
      for (const group of inGroupsOf(PAGE_SIZE, found)) comments.push(...(await withEdits(group)));
      return { comments: inOrderWritten(comments), completeToMs };
    },

    async commenter({ id, pr }, { head }) {
      const answer = await call(`GET ${COMMENT}`, { comment_id: id });
      if (answer.status === 404) return null;
      const { user, created_at: atMs } = answer.as(Comment);
      if (user === null || user.login === GHOST) return null;
      const pull = await readPull(client, pr);
      const requester = await requesterOf(client, { login: user.login, atMs }, { pull, head });
      return { ...requester, isAuthor: pull.user?.id === user.id };
    },

    async ensureReaction({ id }) {
      (await call(`POST ${COMMENT}/reactions`, { comment_id: id, content: '+1' })).expect(404);
    },
  };
}
