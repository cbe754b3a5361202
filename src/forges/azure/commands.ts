import type { CommandComment } from '../../domain/pulls.ts';
import type { Commands } from '../../ports/forge.ts';
import { commandLines, isSince } from '../shared/commands.ts';
import { inRotation } from '../shared/comment-rotation.ts';
import { MANAGE_PERMISSIONS } from './account.ts';
import { type Client, readRepository } from './client.ts';
import { readPullRequest } from './pull-request.ts';
import { holds, loginOf, requesterOf } from './requester.ts';
import { type Comment, idOf, isEdited, readComments } from './threads.ts';

// What the rest of a poll leaves of 12 calls with 20 open PRs, and of 24 with 200.
const FEWEST_READS = 2;
const MOST_READS = 12;
const CALLS_PER_ROUND = 10;

/** This alone is the comment that goes with the tag `lane`. */
const TAG_COMMENT = /^\s*\/lane\s*$/i;

export function createCommands(client: Client): Commands {
  function commandIn(comment: Comment, pr: number): CommandComment | null {
    const content = comment.content ?? '';
    const lines = TAG_COMMENT.test(content) ? [] : commandLines(client.guard, content);
    if (lines.length === 0 || !comment.author) return null;
    return {
      id: idOf(comment),
      pr,
      by: loginOf(client, comment.author),
      createdAtMs: comment.publishedDate,
      edited: isEdited(comment),
      lines,
    };
  }

  return {
    since: inRotation({
      guard: client.guard,
      ping: () => readRepository(client),
      read: async (pr, sinceMs) =>
        (await readComments(client, pr))
          .filter((comment) => isSince(comment.publishedDate, sinceMs))
          .flatMap((comment) => commandIn(comment, pr) ?? []),
      readsPerCall: (open) => Math.min(MOST_READS, Math.max(FEWEST_READS, Math.ceil(open / CALLS_PER_ROUND))),
    }),

    async commenter({ id, pr }, { head, into }) {
      const comment = (await readComments(client, pr)).find((one) => idOf(one) === id);
      if (!comment?.author) return null;
      const { author, publishedDate: atMs } = comment;
      return {
        ...(await requesterOf(client, { author, atMs }, { pr, head, targetRef: `refs/heads/${into}` })),
        // On the repository, since whoever creates a branch has this permission on that branch.
        isAdmin: await holds(client, author, MANAGE_PERMISSIONS, null),
        isAuthor: (await readPullRequest(client, pr))?.createdBy?.id === author.id,
      };
    },

    async ensureReaction({ id, pr }) {
      const [thread, comment] = id.split('.').map(Number);
      (await client.repo('POST', `/pullRequests/${pr}/threads/${thread}/comments/${comment}/likes`)).expect(
        404,
      );
    },
  };
}
