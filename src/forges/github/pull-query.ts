import * as z from 'zod';
import { CommitSha } from '../../domain/ids.ts';
import { type GitHubCheck, stateOf } from './checks.ts';
import type { Client, GraphError } from './client.ts';
import { inShrinkingGroups } from './shrinking-groups.ts';

// GitHub works out each PR's mergeability inside the query, and gives up on a query after ten seconds.
const PULLS_PER_QUERY = 25;

export const THREADS_READ = 100;

const FACTS = `
  number state title isDraft headRefOid headRefName baseRefName isCrossRepository headRepository { id }
  url body author { __typename login ... on User { databaseId name } ... on Bot { databaseId } }
  mergeable mergeStateStatus reviewDecision
  labels(first: 100) { nodes { name } pageInfo { hasNextPage } }
  latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state } }
  reviewThreads(last: ${THREADS_READ}) { nodes { isResolved } }`;

const CHECKS = `
  commits(last: 1) { nodes { commit { oid statusCheckRollup { contexts(first: 100) {
    pageInfo { hasNextPage }
    nodes {
      ... on StatusContext { context state }
      ... on CheckRun {
        databaseId name status conclusion
        checkSuite { app { databaseId } workflowRun { event workflow { id } } }
      }
    }
  } } } } }`;

const nodesOf = <T>(node: z.ZodType<T>): z.ZodType<T[]> =>
  z.object({ nodes: z.array(node) }).transform(({ nodes }) => nodes);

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
      checkSuite: z.object({
        app: z.object({ databaseId: z.number() }),
        workflowRun: z.object({ event: z.string(), workflow: z.object({ id: z.string() }) }).nullable(),
      }),
    })
    .transform(
      ({ databaseId, name, status, conclusion, checkSuite: { app, workflowRun } }): GitHubCheck => ({
        name,
        state: stateOf(status === 'COMPLETED' ? conclusion : null),
        run: {
          id: databaseId,
          appId: app.databaseId,
          workflow: workflowRun ? `${workflowRun.workflow.id} ${workflowRun.event}` : '',
        },
      }),
    ),
]);

const Rollup = nodesOf(
  z.object({
    commit: z.object({
      oid: z.string(),
      statusCheckRollup: z
        .object({
          contexts: z.object({
            pageInfo: z.object({ hasNextPage: z.boolean() }),
            nodes: z.array(Context.nullable()),
          }),
        })
        .nullable(),
    }),
  }),
);

const Facts = z.object({
  number: z.int(),
  state: z.enum(['OPEN', 'CLOSED', 'MERGED']),
  title: z.string(),
  url: z.string(),
  body: z.string(),
  author: z
    .object({
      __typename: z.string(),
      login: z.string(),
      databaseId: z.number().nullish(),
      name: z.string().nullish(),
    })
    .nullable(),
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
  commits: z.unknown().optional(),
  stack: z.object({}).nullish(),
});

export type QueriedPull = Omit<z.infer<typeof Facts>, 'commits'> & {
  /** The head's checks that the token may read; null if the query could not show all of those. */
  readonly checks: readonly GitHubCheck[] | null;
  /** The token may not read some of them. */
  readonly hidesChecks: boolean;
};

const Found = z.object({ repository: z.record(z.string(), Facts.nullable()) });

const isMissingPull = ({ type, path }: GraphError): boolean => type === 'NOT_FOUND' && path.length === 2;
const isAboutChecks = ({ path }: GraphError): boolean => path.includes('statusCheckRollup');
const isStackUnknown = ({ type, message }: GraphError): boolean => !type && /field .stack./i.test(message);

/** `errors` are those about this PR. */
function checksOf(
  { commits, headRefOid }: z.infer<typeof Facts>,
  errors: readonly GraphError[],
): Pick<QueriedPull, 'checks' | 'hidesChecks'> {
  const aboutChecks = errors.filter(({ path }) => !path.includes('workflowRun'));
  const hidesChecks = aboutChecks.some(({ type }) => type === 'FORBIDDEN');
  const last = Rollup.safeParse(commits).data?.[0]?.commit;
  const contexts = last?.statusCheckRollup?.contexts;
  const nodes = contexts?.nodes ?? [];
  const whole =
    last?.oid === headRefOid &&
    aboutChecks.length === 0 &&
    !contexts?.pageInfo.hasNextPage &&
    !nodes.includes(null);
  if (!whole && !hidesChecks) return { checks: null, hidesChecks };
  // An App sees a run's workflow only with the Actions permission.
  const hidesWorkflows = aboutChecks.length < errors.length;
  const checks = nodes
    .filter((check) => check !== null)
    .map((check) =>
      check.run && hidesWorkflows ? { ...check, run: { ...check.run, workflow: null } } : check,
    );
  return { checks, hidesChecks };
}

/** Reads many PRs in one call. Those that do not exist are left out. */
export function createPullQuery(client: Client): (prs: readonly number[]) => Promise<QueriedPull[]> {
  const { query, guard, clock, owner, repo } = client;
  // Enterprise Server has no stacks, and refuses a query that names them.
  let knowsStacks = true;

  async function read(prs: readonly number[], fields: string): Promise<QueriedPull[]> {
    const withStacks = knowsStacks;
    const { data, errors } = await query(
      `query Pulls($owner: String!, $repo: String!) {
        repository(owner: $owner, name: $repo) {
          ${prs.map((pr) => `pr${pr}: pullRequest(number: ${pr}) { ...Facts }`).join('\n')}
        }
      }
      fragment Facts on PullRequest { ${fields} ${withStacks ? 'stack { id }' : ''} }`,
      { owner, repo },
      (error) => isMissingPull(error) || isAboutChecks(error) || (withStacks && isStackUnknown(error)),
    );
    if (errors.some(isStackUnknown)) {
      knowsStacks = false;
      return read(prs, fields);
    }
    const { repository } = guard.parse('a query for PRs', Found, data);
    return Object.entries(repository).flatMap(([alias, facts]) => {
      if (facts === null) return [];
      const { commits: _commits, ...pull } = facts;
      const { checks, hidesChecks } = checksOf(
        facts,
        errors.filter(({ path }) => path[1] === alias),
      );
      return {
        ...pull,
        hidesChecks,
        checks: checks?.map((it) => ({ ...it, name: guard.line(it.name) })) ?? null,
      };
    });
  }

  return inShrinkingGroups<number, QueriedPull>(PULLS_PER_QUERY, clock, {
    group: (prs) => read(prs, FACTS + CHECKS),
    alone: (pr) => read([pr], FACTS),
  });
}
