import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import { lastOfEach } from '../../domain/lists.ts';
import type { Labels } from '../../ports/forge.ts';
import { oldestFirst } from '../shared/lists.ts';
import { parseJson } from '../shared/words.ts';
import { mayWriteCode } from './account.ts';
import { type Client, listOf, User } from './client.ts';
import { readPull } from './pulls.ts';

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

export function createLabels(client: Client): Labels {
  return {
    async lastSet({ pr, head }, label) {
      const timeline = await readTimeline(client, pr);
      const set = timeline.findLast(
        (entry) =>
          entry.type === 'label' &&
          entry.body === '1' &&
          entry.label?.name.toLowerCase() === label.toLowerCase(),
      );
      if (!set) return null;
      return {
        id: String(set.id),
        by: set.user?.login ?? 'a deleted account',
        mayMerge: set.user !== null && (await mayWriteCode(client, set.user)),
        headCameFirst: cameFirst(head, set, timeline),
      };
    },

    async ensureRemoved(pr, label) {
      const { labels } = await readPull(client, pr);
      // A repository and its organisation may each have a label of this name.
      for (const { id } of labels.filter(({ name }) => name.toLowerCase() === label.toLowerCase())) {
        (await client.call('DELETE', `/issues/${pr}/labels/${id}`)).expect();
      }
    },
  };
}

// Gitea drops line comments from a page after cutting it, so a long review leaves empty pages in the middle.
// Asked for no page it gives all, though it does not promise to. So both are read.
async function readTimeline({ call, list }: Client, pr: number): Promise<Entry[]> {
  const path = `/issues/${pr}/timeline`;
  const entries = [
    ...(await list(path, Entry, { counted: false })),
    ...(await call('GET', path)).as(listOf(Entry)),
  ];
  return oldestFirst(lastOfEach(entries, (entry) => entry.id));
}

// Pushes are recorded in the background, so finding none after the label proves nothing: the last one
// must name this very head.
function cameFirst(head: CommitSha, set: Entry, timeline: readonly Entry[]): boolean | null {
  const pushes = timeline.filter((entry) => entry.type === 'pull_push');
  const last = pushes.at(-1);
  if (!last) return null;
  if (Push.safeParse(parseJson(last.body)).data?.commit_ids.at(-1) !== head) return false;
  // A PR that is opened with the label records the label before its first commits. So does one that was
  // opened empty and filled later, hence the same person and the same minute.
  const openedWithIt =
    pushes.length === 1 &&
    last.user?.id === set.user?.id &&
    Date.parse(last.created_at) - Date.parse(set.created_at) <= SAME_REQUEST_MS;
  return last.id < set.id || openedWithIt;
}
