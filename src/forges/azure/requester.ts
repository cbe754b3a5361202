import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import type { Requester } from '../../domain/pulls.ts';
import { wasHeadAt } from '../shared/head-order.ts';
import { CONTRIBUTE, ifPermitted, rightsOf } from './account.ts';
import { type Client, knownRepository, listOf } from './client.ts';
import { readIterations } from './pull-request.ts';
import type { Author } from './threads.ts';

const Identity = z.object({ descriptor: z.string(), isActive: z.boolean().optional() }).nullable();

/** For a command, or the comment that goes with a tag. */
export async function requesterOf(
  client: Client,
  { author, atMs }: { author: Author; atMs: number },
  { pr, head, targetRef }: { pr: number; head: CommitSha; targetRef: string },
): Promise<Requester> {
  const arrivals = (await readIterations(client, pr)).map((iteration) => ({
    head: iteration.sourceRefCommit.commitId,
    atMs: iteration.createdDate,
  }));
  return {
    by: loginOf(client, author),
    mayMerge: await holds(client, author, CONTRIBUTE, targetRef),
    headCameFirst: wasHeadAt(arrivals, head, atMs),
  };
}

/** Never the display name, which people choose for themselves. */
export function loginOf({ guard }: Client, { uniqueName, id }: Author): string {
  return guard.line(uniqueName || id);
}

/** Whether someone has a permission on a ref, or with null on the repository. */
export async function holds(
  client: Client,
  { id }: Author,
  permission: number,
  ref: string | null,
): Promise<boolean> {
  const repository = await knownRepository(client);
  async function readRights(): Promise<number> {
    const answer = await client.identities('GET', '/identities', { query: { identityIds: id } });
    const [identity] = answer.as(listOf(Identity));
    return identity?.isActive ? rightsOf(client, identity.descriptor, repository, ref) : 0;
  }
  const rights = await ifPermitted(client, readRights());
  if (rights !== null) return (rights & permission) !== 0;
  const remedy = 'Give the token the scopes Identity (read) and Security (manage).';
  client.logger.warn(
    { remedy },
    'Cannot tell who may complete pull requests, so no tag is accepted, nor any command that takes a permission',
  );
  return false;
}
