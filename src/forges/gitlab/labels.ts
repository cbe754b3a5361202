import * as z from 'zod';
import { matchesPattern } from '../../domain/patterns.ts';
import type { Labels } from '../../ports/forge.ts';
import { ForgeTime, wasHeadAt } from '../shared/head-order.ts';
import { oldestFirst } from '../shared/lists.ts';
import { ROLE, roleIn, roleOf } from './account.ts';
import type { Client } from './client.ts';
import { readMergeRequest } from './merge-request.ts';
import { readBranch } from './rules.ts';

const LabelEvent = z.object({
  id: z.int(),
  action: z.string(),
  created_at: ForgeTime,
  // Either may have been deleted since.
  label: z.object({ name: z.string() }).nullable(),
  user: z.object({ id: z.int(), username: z.string() }).nullable(),
});

const Version = z.object({ id: z.int(), head_commit_sha: z.string().nullable(), created_at: ForgeTime });

const Grant = z.object({
  access_level: z.int().nullable(),
  user_id: z.int().nullish(),
  group_id: z.int().nullish(),
  deploy_key_id: z.int().nullish(),
});
const Protection = z.object({
  name: z.string(),
  merge_access_levels: z.array(Grant),
  push_access_levels: z.array(Grant),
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
      const versions = await client.list(`the versions of !${pr}`, Version, (paging) =>
        api.MergeRequests.allDiffVersions(project, pr, paging),
      );
      const arrivals = oldestFirst(versions).map((version) => ({
        head: version.head_commit_sha,
        atMs: version.created_at,
      }));
      return {
        id: String(event.id),
        by: client.guard.line(event.user?.username ?? 'a deleted account'),
        mayMerge:
          event.user !== null && (await mayMerge(client, event.user.id, into ?? request.target_branch)),
        headCameFirst: wasHeadAt(arrivals, head, event.created_at),
      };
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

/** As GitLab decides it: whoever any matching rule lets merge or push. */
async function mayMerge(client: Client, userId: number, target: string): Promise<boolean> {
  const role = await roleOf(client, userId);
  if (role < ROLE.developer) return false;
  const branch = await readBranch(client, target);
  if (!branch.protected || branch.developers_can_merge) return true;

  const rules = await client.list('a list of protected branches', Protection, (paging) =>
    client.api.ProtectedBranches.all(client.project, paging),
  );
  const grants = rules
    .filter((rule) => matchesPattern(rule.name, target))
    .flatMap((rule) => [...rule.merge_access_levels, ...rule.push_access_levels]);
  for (const grant of grants) {
    if (await admits(client, grant, { id: userId, role })) return true;
  }
  return false;
}

/** A grant to a user, a group or a key carries an `access_level` too, which means nothing. */
async function admits(
  client: Client,
  grant: z.infer<typeof Grant>,
  user: { id: number; role: number },
): Promise<boolean> {
  if (grant.deploy_key_id) return false;
  if (grant.user_id) return grant.user_id === user.id;
  if (grant.group_id) {
    return (await roleIn(client, client.api.GroupMembers.show(grant.group_id, user.id))) >= ROLE.developer;
  }
  return grant.access_level !== null && grant.access_level > ROLE.none && user.role >= grant.access_level;
}
