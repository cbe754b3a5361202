import * as z from 'zod';
import { CommitSha } from '../../domain/ids.ts';
import { mapBounded } from '../shared/lists.ts';
import { type GitHubCheck, stateOf } from './checks.ts';
import type { Client, GraphError } from './client.ts';

// GitHub works out each PR's mergeability inside the query, and gives up on a query after ten seconds.
const PULLS_PER_QUERY = 25;

const FACTS = `
  number state title isDraft headRefOid headRefName baseRefName isCrossRepository headRepository { id }
  mergeable mergeStateStatus reviewDecision
  labels(first: 100) { nodes { name } pageInfo { hasNextPage } }
  latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }
  reviewThreads(last: 100) { nodes { isResolved } }
  commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100) {
    pageInfo { hasNextPage }
    nodes {
      ... on StatusContext { context state }
      ... on CheckRun { databaseId name status conclusion checkSuite { app { databaseId } } }
    }
  } } } } }`;

const nodesOf = <T>(node: z.ZodType<T>): z.ZodType<T[]> =>
  z.object({ nodes: z.array(node) }).transform(({ nodes }) => nodes);
const LastPage = z.object({ hasNextPage: z.literal(false) });

const Context = z.union([
  z
    .object({ context: z.string(), state: z.string() })
    .transform(({ context, state }): GitHubCheck => ({ name: context, state: stateOf(state), run: null })),
  z
    .object({
      databaseId: z.number(),
      name: z.string(),
      status: z.string(),
      conclusion: z.string().nullable(),
      checkSuite: z.object({ app: z.object({ databaseId: z.number() }) }),
    })
    .transform(
      ({ databaseId, name, status, conclusion, checkSuite }): GitHubCheck => ({
        name,
        state: stateOf(status === 'COMPLETED' ? conclusion : null),
        run: { id: databaseId, appId: checkSuite.app.databaseId },
      }),
    ),
]);

const WholeRollup = nodesOf(
  z.object({
    commit: z.object({
      oid: z.string(),
      statusCheckRollup: z
        .object({ contexts: z.object({ pageInfo: LastPage, nodes: z.array(Context) }) })
        .nullable(),
    }),
  }),
);

const Facts = z.object({
  number: z.int(),
  state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
  title: z.string(),
  isDraft: z.boolean(),
  headRefOid: CommitSha,
  headRefName: z.string(),
  baseRefName: z.string(),
  isCrossRepository: z.boolean(),
  headRepository: z.object({}).nullable(),
  mergeable: z.string(),
  mergeStateStatus: z.string(),
  /** Null where no review is required, and also where only a ruleset requires one. */
  reviewDecision: z.string().nullable(),
  labels: z.object({
    nodes: z.array(z.object({ name: z.string() })),
    pageInfo: z.object({ hasNextPage: z.boolean() }),
  }),
  /** The standing review of each person with write access. */
  latestOpinionatedReviews: nodesOf(z.object({ state: z.string() })),
  reviewThreads: nodesOf(z.object({ isResolved: z.boolean() })),
  commits: z.unknown(),
  stack: z.object({}).nullish(),
});

export type QueriedPull = Omit<z.infer<typeof Facts>, 'commits'> & {
  /** The head's checks; null if the query could not show them all. */
  readonly checks: readonly GitHubCheck[] | null;
};

const Found = z.object({ repository: z.record(z.string(), Facts.nullable()) });

const isMissingPull = ({ type, path }: GraphError): boolean => type === 'NOT_FOUND' && path.length === 2;
const isAboutChecks = ({ path }: GraphError): boolean => path.includes('statusCheckRollup');
const isStackUnknown = ({ type, message }: GraphError): boolean => !type && /field .stack./i.test(message);

/** Reads many PRs in one call. Those that do not exist are left out. */
export function createPullQuery(client: Client): (prs: readonly number[]) => Promise<QueriedPull[]> {
  const { query, guard, owner, repo } = client;
  // Enterprise Server has no stacks, and refuses a query that names them.
  let knowsStacks = true;

  async function read(prs: readonly number[], withStacks = knowsStacks): Promise<QueriedPull[]> {
    const { data, errors } = await query(
      `query Pulls($owner: String!, $repo: String!) {
        repository(owner: $owner, name: $repo) {
          ${prs.map((pr) => `pr${pr}: pullRequest(number: ${pr}) { ...Facts }`).join('\n')}
        }
      }
      fragment Facts on PullRequest { ${FACTS} ${withStacks ? 'stack { id }' : ''} }`,
      { owner, repo },
      (error) => isMissingPull(error) || isAboutChecks(error) || (withStacks && isStackUnknown(error)),
    );
    if (errors.some(isStackUnknown)) {
      knowsStacks = false;
      return read(prs, false);
    }
    const { repository } = guard.parse('a query for PRs', Found, data);
    return Object.entries(repository).flatMap(([alias, facts]) => {
      if (facts === null) return [];
      const { commits, ...pull } = facts;
      const last = WholeRollup.safeParse(commits).data?.[0]?.commit;
      const whole = last?.oid === pull.headRefOid && !errors.some(({ path }) => path[1] === alias);
      const checks = last?.statusCheckRollup?.contexts.nodes ?? [];
      return { ...pull, checks: whole ? checks.map((it) => ({ ...it, name: guard.line(it.name) })) : null };
    });
  }

  return async (prs) => {
    const groups = Array.from({ length: Math.ceil(prs.length / PULLS_PER_QUERY) }, (_, index) =>
      prs.slice(index * PULLS_PER_QUERY, (index + 1) * PULLS_PER_QUERY),
    );
    return (await mapBounded(groups, (group) => read(group))).flat();
  };
}
