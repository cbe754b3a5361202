import { Octokit } from '@octokit/core';
import * as z from 'zod';
import { LaneFault } from '../../domain/errors.ts';
import type { AccessSettings } from '../../domain/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import { forgeAddress, ownerAndName, withoutFinalSlash } from '../shared/address.ts';
import type { ForgeContext } from '../shared/context.ts';
import { faultIn, TimedOut } from '../shared/faults.ts';
import { type CallKind, createGuard, type Guard } from '../shared/guard.ts';
import { type Answer, answerOf } from '../shared/json-client.ts';
import { allPages } from '../shared/lists.ts';
import { oncePerToken } from '../shared/tokens.ts';
import { parseJson } from '../shared/words.ts';

export const PAGE_SIZE = 100;
const API_VERSION = '2022-11-28';

const GraphError = z.object({
  type: z.string().optional(),
  message: z.string(),
  path: z.array(z.union([z.string(), z.number()])).default([]),
});
export type GraphError = z.infer<typeof GraphError>;
const GraphReply = z.object({ data: z.unknown().optional(), errors: z.array(GraphError).default([]) });
const Viewer = z.object({ viewer: z.object({ login: z.string(), databaseId: z.number() }) });
const Refused = z.object({
  response: z.object({ status: z.number(), headers: z.record(z.string(), z.unknown()), data: z.unknown() }),
});

type Params = Readonly<Record<string, unknown>>;

export interface Client {
  readonly owner: string;
  readonly repo: string;
  /** The domain of the addresses that stand in for its users' own. */
  readonly noreplyDomain: string;
  readonly guard: Guard;
  readonly clock: Clock;
  /** An Octokit route. `{owner}` and `{repo}` are filled in. */
  readonly call: (route: string, params?: Params, kind?: CallKind) => Promise<Answer>;
  /** Every item of a list. `first` is its first page, where the caller has had to look at that. */
  readonly list: <T>(route: string, item: z.ZodType<T>, params?: Params, first?: Answer) => Promise<T[]>;
  /** A GraphQL query. Any error that is not `tolerated` throws. */
  readonly query: (
    text: string,
    variables?: Params,
    tolerated?: (error: GraphError) => boolean,
  ) => Promise<{ data: unknown; errors: GraphError[] }>;
  readonly self: () => Promise<{ login: string; databaseId: number }>;
}

export function apiUrlOf({ repo, apiUrl }: Pick<AccessSettings, 'repo' | 'apiUrl'>): string {
  if (apiUrl !== null) return withoutFinalSlash(apiUrl);
  const address = forgeAddress(repo);
  if (/^((www|ssh)\.)?github\.com$/.test(address.hostname)) return 'https://api.github.com';
  if (address.hostname.endsWith('.ghe.com')) return `https://api.${address.hostname}`;
  return `${ownerAndName(address).root}/api/v3`;
}

export function createClient(context: ForgeContext): Client {
  const { access, tokens, clock } = context;
  const { owner, name: repo } = ownerAndName(forgeAddress(access.repo));
  const baseUrl = apiUrlOf(access);
  const graphUrl = `${baseUrl.replace(/\/api\/v3$/, '/api')}/graphql`;
  const guard = createGuard(context, {
    name: 'GitHub',
    apiUrl: baseUrl,
    authorize: (token) => ({ authorization: `Bearer ${token}` }),
    usesEtags: true,
    // GraphQL reports a spent budget with a 200.
    hidesRateLimit: ({ text }) =>
      text.includes('"RATE_LIMIT') &&
      GraphReply.safeParse(parseJson(text)).data?.errors.some(({ type }) =>
        type?.startsWith('RATE_LIMIT'),
      ) === true,
  });
  const quiet = (): void => {};
  const log = { debug: quiet, info: quiet, warn: quiet, error: quiet };
  const octokit = new Octokit({ baseUrl, userAgent: 'merge-lane', log });

  const call: Client['call'] = async (route, params = {}, kind) => {
    const options = {
      ...(route.includes('{owner}') ? { owner, repo } : {}),
      ...params,
      headers: { 'x-github-api-version': API_VERSION },
      request: { fetch: kind ? guard.fetchAs(kind) : guard.fetch, log },
    };
    const { method, url } = octokit.request.endpoint(route, options);
    const { status, headers, data } = await octokit.request(route, options).catch((error: unknown) => {
      const refused = Refused.safeParse(error);
      if (refused.success) return refused.data.response;
      throw faultIn(error) ?? error;
    });
    const named = Object.entries(headers).map(([key, value]): [string, string] => [key, String(value)]);
    return answerOf(
      guard,
      `${method} ${new URL(url).pathname}`,
      { status, headers: new Headers(named) },
      data,
    );
  };

  const query: Client['query'] = async (text, variables = {}, tolerated = () => false) => {
    const { data, errors } = (await call(`POST ${graphUrl}`, { query: text, variables }, 'read')).as(
      GraphReply,
    );
    const error = errors.find((each) => !tolerated(each));
    if (!error) return { data, errors };
    const message = `GitHub could not answer a query: ${guard.line(error.message)}`;
    if (error.type === 'RESOURCE_LIMITS_EXCEEDED' || /timeout|timed ?out/i.test(error.message)) {
      throw new TimedOut('remote', message, 'Check that GitHub is up.');
    }
    const denied = error.type === 'FORBIDDEN' || error.type === 'INSUFFICIENT_SCOPES';
    if (denied) tokens.forget();
    throw new LaneFault(
      denied ? 'auth' : 'remote',
      message,
      'Check `repo`, and that the token has the rights that the page on GitHub lists.',
    );
  };

  return {
    owner,
    repo,
    noreplyDomain: `users.noreply.${forgeAddress(access.repo).hostname.replace(/^(www|ssh)\.(?=github\.com$)/, '')}`,
    guard,
    clock,
    call,
    query,
    list: (route, item, params, first) =>
      allPages(async (page) => {
        const answer =
          page === 1 && first ? first : await call(route, { ...params, page, per_page: PAGE_SIZE });
        const items = answer.as(z.array(item));
        // A full page keeps its ETag when another comes after it, so its link may be out of date.
        return {
          items,
          more: items.length >= PAGE_SIZE || /rel="next"/.test(answer.headers.get('link') ?? ''),
        };
      }),
    self: oncePerToken(tokens, async () => {
      const { data } = await query('query Viewer { viewer { login databaseId } }');
      return guard.parse('a query for the account', Viewer, data).viewer;
    }),
  };
}
