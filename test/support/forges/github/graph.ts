import { buildSchema, type DocumentNode, executeSync, type GraphQLError, parse, validate } from 'graphql';
import type { Incoming } from '../api.ts';
import { displayName } from '../fake-state.ts';
import { allows } from '../world.ts';
import { ACTIONS_APP, type Model, pageOf, timeOf } from './model.ts';
import { readFixture } from './spec.ts';

// Queries are validated and run against GitHub's own schema, so a wrong field or enum value fails here too.
const source = readFixture('schema.graphql');
const SCHEMAS = { cloud: buildSchema(source), server: buildSchema(source.replace(/^ {2}stack: .*\n/m, '')) };

/** Validating a query costs far more than running it, and the lane sends the same few again and again. */
const validated = new Map<string, { document: DocumentNode; errors: readonly GraphQLError[] }>();

function runQuery(edition: keyof typeof SCHEMAS, { query, variables }, rootValue: object) {
  const schema = SCHEMAS[edition];
  const key = `${edition} ${query}`;
  if (!validated.has(key)) {
    const document = parse(query);
    validated.set(key, { document, errors: validate(schema, document) });
  }
  const { document, errors } = validated.get(key);
  if (errors.length > 0) return { data: undefined, errors };
  return executeSync({ schema, document, variableValues: variables, rootValue });
}

const refusal = (type: string, message: string) => Object.assign(new Error(message), { type });
const connection =
  (items: unknown[]) =>
  ({ first, last }) => ({
    nodes: first ? items.slice(0, first) : items.slice(-last),
    pageInfo: { hasNextPage: items.length > first },
  });

export function answerGraph(model: Model, { body }: Incoming) {
  const { state, traits, rulesOf } = model;

  const asked = [...body.query.matchAll(/pullRequest\(number: (\d+)/g)].map(([, pr]) => Number(pr));
  const heavy = body.query.includes('statusCheckRollup') && asked.some((pr) => traits.heavy.has(pr));
  if (heavy || asked.length > traits.mostPullsPerQuery) {
    const message = 'Something went wrong while executing your query. This may be the result of a timeout.';
    return { status: heavy ? 504 : 502, body: { data: null, errors: [{ message }] } };
  }

  function workflowRun({ app, workflow }) {
    if (app !== ACTIONS_APP) return null;
    if (!traits.readsWorkflows) return refusal('FORBIDDEN', 'Resource not accessible by integration');
    return { event: 'pull_request', workflow: { id: workflow } };
  }

  function rollup(commit: string) {
    const statuses = model
      .statuses(commit)
      .map(({ name, word }) => ({ __typename: 'StatusContext', context: name, state: word.toUpperCase() }));
    const runs = model.runs(commit).map((run) =>
      traits.readsCheckRuns
        ? {
            __typename: 'CheckRun',
            databaseId: run.id,
            name: run.name,
            status: run.status.toUpperCase(),
            conclusion: run.conclusion?.toUpperCase(),
            checkSuite: { app: { databaseId: run.app }, workflowRun: workflowRun(run) },
          }
        : refusal('FORBIDDEN', 'Resource not accessible by personal access token'),
    );
    return statuses.length + runs.length > 0 ? { contexts: connection([...statuses, ...runs]) } : null;
  }

  function pullRequest({ number }) {
    const pull = state.view(number);
    if (!pull) throw refusal('NOT_FOUND', `Could not resolve to a PullRequest with the number of ${number}.`);
    const mergeStateStatus = model.mergeState(pull);
    const reviews = pull.reviews.map((it) => ({
      state: it.state === 'approved' ? 'APPROVED' : 'CHANGES_REQUESTED',
    }));
    // Under a ruleset GitHub may give no decision at all.
    const decided = rulesOf(pull.target, 'classic')?.reviews > 0;
    const decision = () => (model.obstacles(pull).unapproved ? 'REVIEW_REQUIRED' : 'APPROVED');
    return {
      number,
      state: pull.state.toUpperCase(),
      title: pull.title,
      body: pull.body,
      url: pageOf(pull),
      author: {
        __typename: model.user(pull.author).login.endsWith('[bot]') ? 'Bot' : 'User',
        login: model.user(pull.author).login.replace('[bot]', ''),
        name: displayName(pull.author),
        databaseId: model.user(pull.author).id,
      },
      isDraft: pull.draft,
      headRefOid: pull.head,
      headRefName: pull.branch,
      baseRefName: pull.target,
      isCrossRepository: pull.fork !== 'none',
      headRepository: pull.fork === 'deleted' ? null : { id: pull.fork },
      mergeable: { UNKNOWN: 'UNKNOWN', DIRTY: 'CONFLICTING' }[mergeStateStatus] ?? 'MERGEABLE',
      mergeStateStatus,
      reviewDecision: decided ? (reviews.find((it) => it.state !== 'APPROVED')?.state ?? decision()) : null,
      labels: connection(pull.labels.map((name) => ({ name }))),
      latestOpinionatedReviews: connection(reviews),
      reviewThreads: connection([]),
      commits: connection([{ commit: { oid: pull.head, statusCheckRollup: rollup(pull.head) } }]),
      stack: traits.stacked.has(number) ? { id: 'stack' } : null,
    };
  }

  function ref({ qualifiedName }) {
    const branch = qualifiedName.replace('refs/heads/', '');
    const rules = rulesOf(branch, 'classic');
    const rule = rules && {
      requiredApprovingReviewCount: rules.reviews ?? null,
      requiresConversationResolution: false,
      requiresLinearHistory: false,
      requiresCodeOwnerReviews: false,
      dismissesStaleReviews: Boolean(traits.classic.dismissesStale),
      requireLastPushApproval: false,
      requiresStrictStatusChecks: Boolean(rules.upToDate),
      requiresSignatures: Boolean(traits.classic.signed),
      requiresCommitSignatures: Boolean(traits.classic.signed),
      lockBranch: Boolean(traits.classic.locked),
      isAdminEnforced: false,
      viewerCanPush: !traits.classic.othersPush,
    };
    const hidden = rule && refusal('FORBIDDEN', 'Resource not accessible by integration');
    const views = traits.admin
      ? { branchProtectionRule: rule }
      : { refUpdateRule: rule, branchProtectionRule: hidden };
    return state.branches.has(branch) ? views : null;
  }

  function repository({ owner, name }) {
    if (`${owner}/${name}` !== 'acme/app') throw refusal('NOT_FOUND', 'Could not resolve to a Repository.');
    return {
      isArchived: false,
      viewerPermission: traits.app ? null : traits.admin ? 'ADMIN' : 'WRITE',
      mergeCommitAllowed: allows(rulesOf('main', 'classic'), 'merge'),
      squashMergeAllowed: allows(rulesOf('main', 'classic'), 'squash'),
      rebaseMergeAllowed: allows(rulesOf('main', 'classic'), 'linear'),
      mergeQueue: ({ branch }) => (rulesOf(branch, 'classic')?.ownQueue ? { id: 'queue' } : null),
      ref,
      pullRequest,
    };
  }

  function node(id: string) {
    const comment = [...state.pulls.values()]
      .flatMap((pull) => pull.comments)
      .find((one) => `IC_${one.id}` === id);
    if (!comment) return refusal('NOT_FOUND', `Could not resolve to a node with the global id of '${id}'`);
    return { __typename: 'IssueComment', id, lastEditedAt: comment.edited ? timeOf(comment.edited) : null };
  }

  const { id, login } = model.user('lane');
  const { data, errors } = runQuery(traits.server ? 'server' : 'cloud', body, {
    repository,
    nodes: ({ ids }) => ids.map(node),
    viewer: { login, databaseId: id },
  });
  const worded = errors?.map(({ message, path, originalError }) => {
    if (originalError?.type) return { type: originalError.type, path, message };
    if (!message.includes('field "stack"')) throw new Error(`The GitHub fake met a bad query: ${message}`);
    return {
      path: ['fragment Facts', 'stack'],
      message: "Field 'stack' doesn't exist on type 'PullRequest'",
    };
  });
  return { status: 200, body: { data, errors: worded } };
}
