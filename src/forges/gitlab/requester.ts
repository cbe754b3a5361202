import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import type { Requester } from '../../domain/pulls.ts';
import { ForgeTime, wasHeadAt } from '../shared/head-order.ts';
import { oldestFirst } from '../shared/lists.ts';
import { ROLE, roleOf } from './account.ts';
import type { Client } from './client.ts';
import { mayMerge } from './protection.ts';

export const User = z.object({ id: z.int(), username: z.string() });

const Version = z.object({ id: z.int(), head_commit_sha: z.string().nullable(), created_at: ForgeTime });

/** For a label or a note. */
export async function requesterOf(
  client: Client,
  { user, atMs }: { user: z.infer<typeof User> | null; atMs: number },
  { pr, head, into }: { pr: number; head: CommitSha; into: string },
): Promise<Requester> {
  const versions = await client.list(`the versions of !${pr}`, Version, (paging) =>
    client.api.MergeRequests.allDiffVersions(client.project, pr, paging),
  );
  const arrivals = oldestFirst(versions).map((version) => ({
    head: version.head_commit_sha,
    atMs: version.created_at,
  }));
  return {
    by: client.guard.line(user?.username ?? 'a deleted account'),
    mayMerge: user !== null && (await mayQueue(client, user.id, into)),
    headCameFirst: wasHeadAt(arrivals, head, atMs),
  };
}

async function mayQueue(client: Client, userId: number, target: string): Promise<boolean> {
  // A maintainer can change the protection, so there is no need to know what it says.
  return (await mayMerge(client, userId, target)) ?? (await roleOf(client, userId)) >= ROLE.maintainer;
}
