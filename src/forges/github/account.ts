import * as z from 'zod';
import type { Account } from '../../ports/forge.ts';
import type { Client } from './client.ts';

const Repo = z.object({ permissions: z.object({ admin: z.boolean(), push: z.boolean() }).optional() });

export async function readAccount(client: Client): ReturnType<Account['read']> {
  const { login } = await client.self();
  const { permissions } = (await client.call('GET /repos/{owner}/{repo}')).as(Repo);
  // An App has no role in a repository, so these flags say nothing of it.
  const role = login.endsWith('[bot]') ? undefined : permissions;
  return { name: login, mayWrite: role?.push ?? null, admin: role?.admin ?? null };
}
