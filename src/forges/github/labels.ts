import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import type { Labels } from '../../ports/forge.ts';
import { oldestFirst } from '../shared/lists.ts';
import type { Client } from './client.ts';
import { readPull } from './pulls.ts';

const Event = z.object({
  id: z.number(),
  event: z.string(),
  created_at: z.string(),
  actor: z.object({ login: z.string() }).nullable(),
  label: z.object({ name: z.string() }).optional(),
});
const Permission = z.object({ permission: z.string() });
const Activity = z.array(z.object({ after: z.string(), timestamp: z.string() }));

export function createLabels(client: Client): Labels {
  const { call, list } = client;

  // The triage role can set a label but not merge, and reads here as `read`.
  async function mayMerge(username: string): Promise<boolean> {
    const answer = await call('GET /repos/{owner}/{repo}/collaborators/{username}/permission', { username });
    return answer.status !== 404 && ['admin', 'write'].includes(answer.as(Permission).permission);
  }

  // A PR's timeline places commits by their own dates. The activity log has GitHub's time for each push.
  async function cameFirst(pr: number, head: CommitSha, setAt: string): Promise<boolean | null> {
    const { repo, ref } = (await readPull(client, pr)).head;
    if (repo === null) return null;
    const where = { owner: repo.owner.login, repo: repo.name, ref: `refs/heads/${ref}` };
    const answer = await call('GET /repos/{owner}/{repo}/activity', {
      ...where,
      direction: 'desc',
      per_page: 1,
    });
    if (answer.status === 403 || answer.status === 404) return null;
    const [last] = answer.as(Activity);
    if (!last) return null;
    if (last.after !== head) return false;
    // Times are in whole seconds, so equal ones show no order.
    const leadMs = Date.parse(setAt) - Date.parse(last.timestamp);
    return leadMs === 0 ? null : leadMs > 0;
  }

  return {
    async lastSet({ pr, head }, label) {
      const events = await list('GET /repos/{owner}/{repo}/issues/{issue_number}/events', Event, {
        issue_number: pr,
      });
      const set = oldestFirst(events).findLast(
        (event) => event.event === 'labeled' && event.label?.name.toLowerCase() === label.toLowerCase(),
      );
      if (!set) return null;
      return {
        id: String(set.id),
        by: set.actor?.login ?? 'a deleted account',
        mayMerge: set.actor !== null && (await mayMerge(set.actor.login)),
        headCameFirst: await cameFirst(pr, head, set.created_at),
      };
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
