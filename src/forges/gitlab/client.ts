import { createRequesterFn, type RequestOptions } from '@gitbeaker/requester-utils';
import { Gitlab } from '@gitbeaker/rest';
import * as z from 'zod';
import { UsageError } from '../../domain/errors.ts';
import type { AccessSettings } from '../../domain/settings.ts';
import { forgeAddress, withoutFinalSlash } from '../shared/address.ts';
import type { ForgeContext } from '../shared/context.ts';
import { createGuard, type Guard } from '../shared/guard.ts';
import { type Answer, answerOf, createJsonClient, type JsonClient } from '../shared/json-client.ts';
import { allPages } from '../shared/lists.ts';
import { parseJson } from '../shared/words.ts';

export const PER_PAGE = 100;
const API_PATH = '/api/v4';

interface Paging {
  readonly page: number;
  readonly perPage: number;
  readonly showExpanded: true;
}

export interface Client extends ForgeContext {
  readonly api: InstanceType<typeof Gitlab<false>>;
  /** Takes paths below `/api`, for the calls that Gitbeaker lacks. */
  readonly server: JsonClient;
  /** The project's full path. */
  readonly project: string;
  /** The domain of the addresses that stand in for its users' own, unless an admin has changed it. */
  readonly noreplyDomain: string;
  readonly guard: Guard;
  /** When the open merge requests were last listed, by GitLab's clock. */
  listedAtMs: number | null;
  /** The answer to a Gitbeaker call, be it a success or a 4xx. `what` names the call in messages. */
  ask(what: string, call: Promise<unknown>): Promise<Answer>;
  list<T>(what: string, item: z.ZodType<T>, call: (paging: Paging) => Promise<unknown>): Promise<T[]>;
}

/** Carries a 4xx out through Gitbeaker, which has no other way to report one. */
class Declined extends Error {
  readonly answer: Answer;

  constructor(answer: Answer) {
    super(`GitLab answered ${answer.status}`);
    this.answer = answer;
  }
}

export function createClient(context: ForgeContext): Client {
  const { root, project } = locate(context.access);
  const guard = createGuard(context, {
    name: 'GitLab',
    apiUrl: root,
    authorize: (token) => ({ authorization: `Bearer ${token}` }),
    // To a merge, 401 means that the account may not merge.
    refusesToken: (reply, kind) => reply.status === 401 && kind !== 'merge',
  });

  // Gitbeaker's own requester repeats any call, even a merge, after a 502, and ignores Retry-After.
  const requesterFn = createRequesterFn(
    async (_, options) => options,
    async (endpoint, options) => {
      const { prefixUrl = '', searchParams = '', method = 'GET', headers, body } = options as RequestOptions;
      const url = new URL(`${withoutFinalSlash(prefixUrl)}/${endpoint}`);
      url.search = searchParams;
      const send = method === 'PUT' && endpoint.endsWith('/merge') ? guard.fetchAs('merge') : guard.fetch;
      const response = await send(url, { method, headers, body });
      const text = await response.text();
      const answer = answerOf(guard, `${method} ${url.pathname}`, response, parseJson(text) ?? text);
      if (!answer.ok) throw new Declined(answer);
      // Gitbeaker leaves the pages to `list` when it is shown no Link header.
      const paging = { 'x-next-page': response.headers.get('x-next-page') ?? '' };
      return { status: answer.status, headers: paging, body: answer.body as never };
    },
  );

  async function ask(what: string, call: Promise<unknown>): Promise<Answer> {
    try {
      return answerOf(guard, what, { status: 200, headers: new Headers() }, await call);
    } catch (error) {
      if (error instanceof Declined) return error.answer;
      throw error;
    }
  }

  return {
    ...context,
    api: new Gitlab({ host: root, requesterFn, queryTimeout: null, rateLimits: {} }),
    server: createJsonClient(guard, `${root}/api`),
    project,
    noreplyDomain: `users.noreply.${new URL(root).hostname}`,
    guard,
    ask,
    listedAtMs: null,
    list(what, item, call) {
      const Page = pageOf(item);
      return allPages(async (page) => {
        const answer = await ask(what, call({ page, perPage: PER_PAGE, showExpanded: true }));
        const { data, more } = answer.as(Page);
        return { items: data, more };
      });
    },
  };
}

/** A full page is never taken for the last, in case a proxy drops the header. */
export function pageOf<T>(item: z.ZodType<T>): z.ZodType<{ data: T[]; more: boolean }> {
  return z
    .object({ data: z.array(item), paginationInfo: z.object({ next: z.int().nullable() }) })
    .transform(({ data, paginationInfo }) => ({
      data,
      more: paginationInfo.next !== null || data.length >= PER_PAGE,
    }));
}

/** Groups nest, so only `api_url` can tell a sub-path that GitLab lives under from a group. */
export function locate({ repo, apiUrl }: Pick<AccessSettings, 'repo' | 'apiUrl'>): {
  root: string;
  project: string;
} {
  const address = forgeAddress(repo);
  const origin = /^(www|altssh)\.gitlab\.com$/.test(address.hostname)
    ? 'https://gitlab.com'
    : address.webOrigin;
  const given = withoutFinalSlash(apiUrl ?? origin);
  const root = given.endsWith(API_PATH) ? given.slice(0, -API_PATH.length) : given;
  const subPath = new URL(root).pathname.split('/').filter(Boolean);
  const underIt = address.kind === 'http' && subPath.every((part, index) => address.segments[index] === part);
  const path = address.segments.slice(underIt ? subPath.length : 0);
  if (path.length < 2 || path.includes('-')) {
    throw new UsageError(
      'The repository address does not name a GitLab project.',
      'Give its clone URL, such as https://gitlab.com/group/project.git.',
    );
  }
  return { root, project: path.join('/') };
}
