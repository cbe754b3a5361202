import * as z from 'zod';
import type { Clock } from '../../ports/clock.ts';
import { forgeAddress, ownerAndName, withoutFinalSlash } from '../shared/address.ts';
import type { ForgeContext } from '../shared/context.ts';
import { createGuard, type Guard } from '../shared/guard.ts';
import { type Call, createJsonClient, type JsonClient } from '../shared/json-client.ts';
import { allPages } from '../shared/lists.ts';
import { oncePerToken } from '../shared/tokens.ts';

/** Gitea's default cap. A server may give fewer, so a short page does not end a list. */
export const PAGE_SIZE = 50;

export const User = z.object({ id: z.number(), login: z.string() });
export type User = z.infer<typeof User>;
const Self = User.extend({ is_admin: z.boolean().default(false) });

const Repo = z.object({
  archived: z.boolean(),
  has_pull_requests: z.boolean(),
  allow_merge_commits: z.boolean(),
  allow_squash_merge: z.boolean(),
  allow_rebase: z.boolean(),
  allow_fast_forward_only_merge: z.boolean().default(false),
  allow_manual_merge: z.boolean().default(false),
  autodetect_manual_merge: z.boolean().default(false),
  owner: User,
  permissions: z.object({ admin: z.boolean(), push: z.boolean() }),
});

export type Repo = z.infer<typeof Repo>;

export interface Client {
  /** Where the forge's pages are. */
  readonly root: string;
  readonly api: JsonClient;
  /** Takes paths below the repository's. */
  readonly call: JsonClient;
  readonly guard: Guard;
  readonly clock: Clock;
  /** Every item of a paged list. Gitea's count is not to be trusted where `counted` is false. */
  readonly list: <T>(
    path: string,
    item: z.ZodType<T>,
    options?: Pick<Call, 'query'> & { counted?: boolean },
  ) => Promise<T[]>;
  /** Settings that only admins can read, and that a refused merge has shown to be on. */
  readonly shownByRefusal: Set<'block_on_official_review_requests' | 'ignore_stale_approvals'>;
  readonly repo: () => Promise<Repo>;
  readonly self: () => Promise<z.infer<typeof Self>>;
}

/** Gitea writes an empty list as null. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullable()
    .transform((items) => items ?? []);
}

export function createClient(context: ForgeContext): Client {
  const { access, tokens, clock } = context;
  const { root, owner, name } = ownerAndName(forgeAddress(access.repo));
  const apiUrl = `${withoutFinalSlash(access.apiUrl ?? root).replace(/\/api\/v1$/, '')}/api/v1`;
  const guard = createGuard(context, {
    name: 'Gitea',
    apiUrl,
    authorize: (token) => ({ authorization: `token ${token}` }),
  });
  const api = createJsonClient(guard, apiUrl);
  const call = createJsonClient(
    guard,
    `${apiUrl}/repos/${encodeURIComponent(owner)}/${encodeURIComponent(name)}`,
  );

  return {
    root,
    api,
    call,
    guard,
    clock,
    list: (path, item, { query, counted = true } = {}) =>
      allPages(async (page, readSoFar) => {
        const answer = await call('GET', path, { query: { ...query, page, limit: PAGE_SIZE } });
        const items = answer.as(listOf(item));
        const total = Number((counted ? answer.headers.get('x-total-count') : null) ?? Infinity);
        return { items, more: items.length > 0 && !(readSoFar + items.length >= total) };
      }),
    shownByRefusal: new Set(),
    repo: async () => (await call('GET', '')).as(Repo),
    self: oncePerToken(tokens, async () => (await api('GET', '/user')).as(Self)),
  };
}
