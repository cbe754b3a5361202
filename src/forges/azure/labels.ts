import * as z from 'zod';
import type { Labels } from '../../ports/forge.ts';
import { type Client, listOf } from './client.ts';
import { readPullRequest } from './pull-request.ts';
import { requesterOf } from './requester.ts';
import { type Comment, idOf, isEdited, readComments } from './threads.ts';

// Azure DevOps keeps no record of who tagged a PR or when, and any reader can. So a tag counts only beside a
// comment that reads `/<tag>`: a comment has an author and a time that the forge vouches for.

export const Tag = z.object({ id: z.string(), name: z.string(), active: z.boolean().optional() });
type Tag = z.infer<typeof Tag>;

export function createLabels(client: Client): Labels {
  return {
    async lastSet({ pr, head, into }, label) {
      const comment = (await readComments(client, pr)).findLast((one) => signs(one, label));
      if (!comment?.author) return null;
      const request = await readPullRequest(client, pr);
      if (!request) return null;
      const targetRef = into === undefined ? request.targetRefName : `refs/heads/${into}`;
      const written = { author: comment.author, atMs: comment.publishedDate };
      return { id: idOf(comment), ...(await requesterOf(client, written, { pr, head, targetRef })) };
    },

    howToSet: (label) =>
      `Azure DevOps does not record who sets a tag. So each time, first write a new comment that reads \`/${label}\` and nothing else, and then add the tag.`,

    async ensureRemoved(pr, label) {
      const tag = (await readTags(client, pr)).find(({ name }) => name.toLowerCase() === label.toLowerCase());
      if (!tag) return;
      // By id, since a name with a slash does not fit in the path.
      (await client.repo('DELETE', `/pullRequests/${pr}/labels/${encodeURIComponent(tag.id)}`)).expect(404);
    },
  };
}

export async function readTags(client: Client, pr: number): Promise<Tag[]> {
  return (await client.repo('GET', `/pullRequests/${pr}/labels`)).as(listOf(Tag));
}

export function namesOf(tags: readonly Tag[]): string[] {
  return tags.filter((tag) => tag.active !== false).map((tag) => tag.name);
}

/** An edited comment does not count: its first time is not when it said this. */
function signs(comment: Comment, label: string): boolean {
  return !isEdited(comment) && comment.content?.trim().toLowerCase() === `/${label.toLowerCase()}`;
}
