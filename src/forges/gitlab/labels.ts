import * as z from 'zod';
import type { Labels } from '../../ports/forge.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { oldestFirst } from '../shared/lists.ts';
import type { Client } from './client.ts';
import { readMergeRequest } from './merge-request.ts';
import { requesterOf, User } from './requester.ts';

const LabelEvent = z.object({
  id: z.int(),
  action: z.string(),
  created_at: ForgeTime,
  // Either may have been deleted since.
  label: z.object({ name: z.string() }).nullable(),
  user: User.nullable(),
});

export function createLabels(client: Client): Labels {
  const { api, project } = client;
  return {
    async lastSet({ pr, head, into }, label) {
      const events = await client.list(`the label events of !${pr}`, LabelEvent, (paging) =>
        api.MergeRequestLabelEvents.all(project, pr, paging),
      );
      const event = oldestFirst(events).findLast(
        (one) => one.action === 'add' && one.label?.name.toLowerCase() === label.toLowerCase(),
      );
      const request = event && (await readMergeRequest(client, pr));
      if (!event || !request) return null;
      const pull = { pr, head, into: into ?? request.target_branch };
      const requester = await requesterOf(client, { user: event.user, atMs: event.created_at }, pull);
      return { id: String(event.id), ...requester };
    },

    async ensureRemoved(pr, label) {
      const labels = (await readMergeRequest(client, pr))?.labels ?? [];
      const present = labels.filter((name) => name.toLowerCase() === label.toLowerCase());
      if (present.length === 0) return;
      const call = api.MergeRequests.edit(project, pr, { removeLabels: present.join(',') });
      (await client.ask(`an edit of !${pr}`, call)).expect(404);
    },
  };
}
