import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import type { Commenter } from '../../domain/pulls.ts';
import { ForgeTime } from '../shared/head-order.ts';
import type { Client } from './client.ts';
import type { RestPull } from './pulls.ts';

const Permission = z.object({ permission: z.string() });
const Activity = z.array(z.object({ after: z.string(), timestamp: ForgeTime }));

/** For a label or a comment. `login` is as REST gives it, with an App's `[bot]`, and null for a deleted account. */
export async function requesterOf(
  client: Client,
  { login, atMs }: { login: string | null; atMs: number },
  { pull, head }: { pull: RestPull; head: CommitSha },
): Promise<Omit<Commenter, 'isAuthor'>> {
  const permission = login === null ? 'none' : await permissionOf(client, login);
  return {
    by: login ?? 'a deleted account',
    // The triage role can set a label but not merge, and reads here as `read`.
    mayMerge: permission === 'admin' || permission === 'write',
    isAdmin: permission === 'admin',
    headCameFirst: await cameFirst(client, pull, head, atMs),
  };
}

async function permissionOf({ call }: Client, username: string): Promise<string> {
  const answer = await call('GET /repos/{owner}/{repo}/collaborators/{username}/permission', { username });
  return answer.status === 404 ? 'none' : answer.as(Permission).permission;
}

// A PR's timeline places commits by their own dates. The activity log has GitHub's time for each push.
async function cameFirst(
  { call }: Client,
  pull: RestPull,
  head: CommitSha,
  atMs: number,
): Promise<boolean | null> {
  const { repo, ref } = pull.head;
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
  return atMs === last.timestamp ? null : atMs > last.timestamp;
}
