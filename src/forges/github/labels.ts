import * as z from 'zod';
import type { Labels } from '../../ports/forge.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { oldestFirst } from '../shared/lists.ts';
import type { Client } from './client.ts';
import { readPull } from './pulls.ts';
import { requesterOf } from './requester.ts';

const Event = z.object({
  id: z.number(),
  event: z.string(),
  created_at: ForgeTime,
  actor: z.object({ login: z.string() }).nullable(),
  label: z.object({ name: z.string() }).optional(),
});

export function createLabels(client: Client): Labels {
  const { call, list } = client;

  return {
    async lastSet({ pr, head }, label) {
      const events = await list('GET /repos/{owner}/{repo}/issues/{issue_number}/events', Event, {
        issue_number: pr,
      });
      const set = oldestFirst(events).findLast(
        (event) => event.event === 'labeled' && event.label?.name.toLowerCase() === label.toLowerCase(),
      );
      if (!set) return null;
      const { by, mayMerge, headCameFirst } = await requesterOf(
        client,
        { login: set.actor?.login ?? null, atMs: set.created_at },
        { pull: await readPull(client, pr), head },
      );
      return { id: String(set.id), by, mayMerge, headCameFirst };
    },

    async ensureRemoved(pr, label) {
      // Users report a 404 for a name in another case of letters, so the PR's own spelling is sent.
      const { labels } = await readPull(client, pr);
      const name = labels.find((each) => each.name.toLowerCase() === label.toLowerCase())?.name;
      if (name === undefined) return;
      const route = 'DELETE /repos/{owner}/{repo}/issues/{issue_number}/labels/{name}';
      (await call(route, { issue_number: pr, name })).expect(404);
    },
  };
}
