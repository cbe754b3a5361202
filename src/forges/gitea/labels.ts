import type { Labels } from '../../ports/forge.ts';
import type { Client } from './client.ts';
import { readPull } from './pulls.ts';
import { readTimeline, requesterOf } from './requester.ts';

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
      return { id: String(set.id), ...(await requesterOf(client, set, { head, timeline })) };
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
