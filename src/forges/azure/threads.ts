import * as z from 'zod';
import { ForgeTime } from '../shared/head-order.ts';
import { type Client, listOf } from './client.ts';

const Author = z.object({ id: z.string(), uniqueName: z.string().nullish() });
export type Author = z.infer<typeof Author>;

const Comment = z.object({
  id: z.int(),
  author: Author.nullish(),
  content: z.string().nullish(),
  commentType: z.string().nullish(),
  isDeleted: z.boolean().optional(),
  publishedDate: ForgeTime,
  lastContentUpdatedDate: ForgeTime.optional(),
});
const Thread = z.object({ id: z.int(), isDeleted: z.boolean().optional(), comments: z.array(Comment) });

export type Comment = z.infer<typeof Comment> & { readonly threadId: number };

/** A comment's own id is unique only within its thread. */
export function idOf({ threadId, id }: Comment): string {
  return `${threadId}.${id}`;
}

/** `lastUpdatedDate` would also move with a like. */
export function isEdited({ lastContentUpdatedDate, publishedDate }: Comment): boolean {
  return (lastContentUpdatedDate ?? 0) > publishedDate;
}

/** What people and programs have written on a PR, oldest first. The list has no pages. */
export async function readComments(client: Client, pr: number): Promise<Comment[]> {
  const threads = (await client.repo('GET', `/pullRequests/${pr}/threads`)).as(listOf(Thread));
  return threads
    .filter((thread) => !thread.isDeleted)
    .flatMap((thread) => thread.comments.map((comment) => ({ ...comment, threadId: thread.id })))
    .filter((comment) => !comment.isDeleted && comment.commentType !== 'system')
    .toSorted((a, b) => a.publishedDate - b.publishedDate);
}
