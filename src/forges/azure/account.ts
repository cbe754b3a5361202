import * as z from 'zod';
import { LaneFault } from '../../domain/errors.ts';
import type { Account } from '../../ports/forge.ts';
import { type Client, listOf, PREVIEW, type Repository, readRepository } from './client.ts';

const GIT_NAMESPACE = '2e9eb7ed-3c0a-47d4-87c1-0ffdd275fd87';
/** Completing a pull request takes Contribute on its target branch. */
export const CONTRIBUTE = 4;
const BYPASS_WHEN_PUSHING = 128;
const EDIT_POLICIES = 2048;
export const MANAGE_PERMISSIONS = 8192;
const BYPASS_WHEN_COMPLETING = 32_768;

const User = z.object({ id: z.string(), descriptor: z.string(), providerDisplayName: z.string() });
const Entry = z.object({
  extendedInfo: z
    .object({ effectiveAllow: z.int().default(0), effectiveDeny: z.int().default(0) })
    .optional(),
});
const AccessList = z.object({ acesDictionary: z.record(z.string(), Entry) });

export async function readAccount(client: Client): ReturnType<Account['read']> {
  const user = await readUser(client);
  const repository = await readRepository(client);
  const rights = await ifPermitted(client, rightsOf(client, user.descriptor, repository, null));
  const has = (bits: number): boolean | null => (rights === null ? null : (rights & bits) !== 0);
  return {
    name: client.guard.line(user.providerDisplayName),
    mayWrite: has(CONTRIBUTE),
    admin: has(BYPASS_WHEN_PUSHING | BYPASS_WHEN_COMPLETING | EDIT_POLICIES),
  };
}

export async function readUser(client: Client): Promise<z.infer<typeof User>> {
  const answer = await client.collection('GET', '/connectionData', { query: PREVIEW });
  return answer.as(z.object({ authenticatedUser: User })).authenticatedUser;
}

/** The bits that an identity holds on the repository or on one ref, through its groups too. */
export async function rightsOf(
  client: Client,
  descriptor: string,
  repository: Repository,
  ref: string | null,
): Promise<number> {
  const token = ['repoV2', repository.project.id, repository.id, ...(ref ? securedRef(ref) : [])].join('/');
  const query = { token, descriptors: descriptor, includeExtendedInfo: true };
  const answer = await client.collection('GET', `/accesscontrollists/${GIT_NAMESPACE}`, { query });
  const [entry] = answer
    .as(listOf(AccessList))
    .flatMap((list) => Object.entries(list.acesDictionary))
    .filter(([owner]) => owner.toLowerCase() === descriptor.toLowerCase());
  const rights = entry?.[1].extendedInfo;
  return rights ? rights.effectiveAllow & ~rights.effectiveDeny : 0;
}

/** In a security token each part of a branch's name is UTF-16, in hex. */
function securedRef(ref: string): string[] {
  return ref.split('/').map((part, at) => (at < 2 ? part : Buffer.from(part, 'utf16le').toString('hex')));
}

/** Null if the token lacks a scope or a right that the lane can do without. */
export async function ifPermitted<T>(client: Client, read: Promise<T>): Promise<T | null> {
  try {
    return await read;
  } catch (error) {
    if (!(error instanceof LaneFault && error.kind === 'auth')) throw error;
    // A missing scope gets a 401, as a bad token does. This read throws for the token alone.
    await readRepository(client);
    return null;
  }
}
