import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import { lastOfEach } from '../../domain/lists.ts';
import type { Requester } from '../../domain/pulls.ts';
import { oldestFirst } from '../shared/lists.ts';
import { parseJson } from '../shared/words.ts';
import { mayWriteCode } from './account.ts';
import { type Client, listOf, User } from './client.ts';

// Opening a PR runs git between two records. It may take as long as any request may.
const SAME_REQUEST_MS = 60_000;

const Entry = z.object({
  id: z.number(),
  type: z.string(),
  /** For a label, "1" if it was added. For a push, JSON. */
  body: z.string(),
  created_at: z.string(),
  user: User.nullable(),
  label: z.object({ name: z.string() }).nullish(),
});
type Entry = z.infer<typeof Entry>;

const Push = z.object({ commit_ids: z.array(z.string()) });

/** `request` is the entry of a label or a comment. */
export async function requesterOf(
  client: Client,
  request: Entry,
  { head, timeline }: { head: CommitSha; timeline: readonly Entry[] },
): Promise<Requester> {
  const { user } = request;
  return {
    by: user?.login ?? 'a deleted account',
    mayMerge: user !== null && (await mayWriteCode(client, user, { hasLabelled: request.type === 'label' })),
    headCameFirst: cameFirst(head, request, timeline),
  };
}

// Gitea drops line comments from a page after cutting it, so a long review leaves empty pages in the middle.
// Asked for no page it gives all, though it does not promise to. So both are read.
export async function readTimeline({ call, list }: Client, pr: number): Promise<Entry[]> {
  const path = `/issues/${pr}/timeline`;
  const entries = [
    ...(await list(path, Entry, { counted: false })),
    ...(await call('GET', path)).as(listOf(Entry)),
  ];
  return oldestFirst(lastOfEach(entries, (entry) => entry.id));
}

// Pushes are recorded in the background, so finding none after the request proves nothing: the last one
// must name this very head.
function cameFirst(head: CommitSha, request: Entry, timeline: readonly Entry[]): boolean | null {
  const pushes = timeline.filter((entry) => entry.type === 'pull_push');
  const last = pushes.at(-1);
  if (!last) return null;
  if (Push.safeParse(parseJson(last.body)).data?.commit_ids.at(-1) !== head) return false;
  // A PR that is opened with the label records the label before its first commits. So does one that was
  // opened empty and filled later, hence the same person and the same minute.
  const openedWithIt =
    pushes.length === 1 &&
    last.user?.id === request.user?.id &&
    Date.parse(last.created_at) - Date.parse(request.created_at) <= SAME_REQUEST_MS;
  return last.id < request.id || openedWithIt;
}
