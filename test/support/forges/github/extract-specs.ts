// Cuts fixtures/github/ out of GitHub's published API descriptions. See the README there for how to run it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  buildClientSchema,
  getNamedType,
  isEnumType,
  isInterfaceType,
  isScalarType,
  isUnionType,
  printType,
} from 'graphql';

const [modules] = process.argv.slice(2);
if (!modules) throw new Error('Name the node_modules folder that holds the two packages.');
const read = (file: string) => readFileSync(join(modules, '@octokit', file), 'utf8');
const write = (name: string, text: string) =>
  writeFileSync(new URL(`../../../../fixtures/github/${name}`, import.meta.url), `${text.trim()}\n`);

const OPERATIONS = `apps/create-installation-access-token apps/get-repo-installation checks/list-for-ref
  issues/create issues/create-comment issues/get-comment issues/list-comments issues/list-comments-for-repo
  issues/list-events issues/list-for-repo reactions/create-for-issue-comment
  issues/remove-label issues/update issues/update-comment pulls/create pulls/get pulls/list pulls/merge
  pulls/update repos/create-commit-status repos/get repos/get-branch repos/get-branch-rules
  repos/get-collaborator-permission-level repos/get-combined-status-for-ref repos/get-repo-ruleset
  repos/list-activities`.split(/\s+/);

const FIELDS = {
  Query: 'viewer repository nodes',
  Node: 'id',
  IssueComment: 'id lastEditedAt',
  Actor: 'login',
  User: 'login databaseId name',
  Bot: 'login databaseId',
  Repository: `id isArchived mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed mergeQueue ref pullRequest
    viewerPermission`,
  MergeQueue: 'id',
  Ref: 'refUpdateRule branchProtectionRule',
  RefUpdateRule: `requiredApprovingReviewCount requiresConversationResolution requiresLinearHistory
    requiresSignatures viewerCanPush requiresCodeOwnerReviews`,
  BranchProtectionRule: `requiredApprovingReviewCount requiresConversationResolution requiresLinearHistory
    requiresStrictStatusChecks requiresCommitSignatures isAdminEnforced lockBranch requiresCodeOwnerReviews
    dismissesStaleReviews requireLastPushApproval`,
  PullRequest: `number state title isDraft headRefOid headRefName baseRefName isCrossRepository headRepository
    mergeable mergeStateStatus reviewDecision labels latestOpinionatedReviews reviewThreads commits stack
    body author url`,
  PullRequestStack: 'id',
  PageInfo: 'hasNextPage',
  LabelConnection: 'nodes pageInfo',
  Label: 'name',
  PullRequestReviewConnection: 'nodes',
  PullRequestReview: 'state',
  PullRequestReviewThreadConnection: 'nodes',
  PullRequestReviewThread: 'isResolved',
  PullRequestCommitConnection: 'nodes',
  PullRequestCommit: 'commit',
  Commit: 'oid statusCheckRollup',
  StatusCheckRollup: 'contexts',
  StatusCheckRollupContextConnection: 'nodes pageInfo',
  StatusContext: 'context state',
  CheckRun: 'databaseId name status conclusion checkSuite',
  CheckSuite: 'app workflowRun',
  WorkflowRun: 'event workflow',
  Workflow: 'id',
  App: 'databaseId',
};

function extractRest() {
  const spec = JSON.parse(read('openapi/generated/api.github.com.json'));
  const schemas = {};
  const resolve = (node) =>
    node.$ref
      ?.split('/')
      .slice(1)
      .reduce((at, key) => at[key], spec) ?? node;

  /** Plain JSON Schema, without prose. */
  function convert(node) {
    if (node.$ref) {
      const name = node.$ref.split('/').at(-1);
      if (!(name in schemas)) {
        schemas[name] = {};
        schemas[name] = convert(resolve(node));
      }
      return { $ref: `rest#/schemas/${name}` };
    }
    const out = {};
    for (const key of ['type', 'enum', 'required', 'format']) if (key in node) out[key] = node[key];
    for (const key of ['allOf', 'anyOf', 'oneOf']) if (node[key]) out[key] = node[key].map(convert);
    if (node.items) out.items = convert(node.items);
    if (node.properties) out.properties = mapValues(node.properties, convert);
    return node.nullable ? { anyOf: [{ type: 'null' }, out] } : out;
  }
  const bodyOf = (holder) => {
    const schema = holder && resolve(holder).content?.['application/json']?.schema;
    return schema ? convert(schema) : null;
  };

  const operations = {};
  for (const [path, methods] of Object.entries(spec.paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      if (!OPERATIONS.includes(operation.operationId)) continue;
      const query = operation.parameters.map(resolve).filter((parameter) => parameter.in === 'query');
      operations[`${method.toUpperCase()} ${path}`] = {
        query: Object.fromEntries(query.map(({ name, schema }) => [name, convert(schema)])),
        request: bodyOf(operation.requestBody),
        responses: mapValues(operation.responses, bodyOf),
      };
    }
  }
  const lines = (table: object) =>
    Object.entries(table)
      .map(([key, value]) => `${JSON.stringify(key)}: ${JSON.stringify(value)}`)
      .join(',\n');
  return `{"operations": {\n${lines(operations)}\n},\n"schemas": {\n${lines(schemas)}\n}}`;
}

function extractGraph() {
  const introspection = JSON.parse(read('graphql-schema/schema.json'), (key, value) =>
    key === 'description' ? null : value,
  );
  const schema = buildClientSchema(introspection.data ?? introspection);
  const leaves = new Set<string>();
  const isLeaf = (type) => isEnumType(type) || isScalarType(type) || isUnionType(type);
  const named = (type) => {
    const inner = getNamedType(type);
    if (isLeaf(inner) && !/^(ID|Int|String|Boolean)$/.test(inner.name)) leaves.add(printType(inner));
    return String(type);
  };
  const types = Object.entries(FIELDS).map(([type, names]) => {
    const fields = names.split(/\s+/).map((name) => {
      const field = schema.getType(type).getFields()[name];
      const args = field.args.filter((arg) => isLeaf(getNamedType(arg.type)));
      const list = args.map((arg) => `${arg.name}: ${named(arg.type)}`).join(', ');
      return `  ${name}${list && `(${list})`}: ${named(field.type)}`;
    });
    const described = schema.getType(type);
    const kept = described
      .getInterfaces()
      .filter(
        ({ name }) =>
          name in FIELDS && FIELDS[name].split(' ').every((field) => names.split(/\s+/).includes(field)),
      );
    const heading = `${isInterfaceType(described) ? 'interface' : 'type'} ${type}`;
    return `${heading}${kept.length > 0 ? ` implements ${kept.join(' & ')}` : ''} {\n${fields.join('\n')}\n}`;
  });
  return [...types, ...leaves].join('\n\n');
}

function mapValues(table: object, change: (value) => unknown) {
  return Object.fromEntries(Object.entries(table).map(([key, value]) => [key, change(value)]));
}

write('rest.json', extractRest());
write('schema.graphql', extractGraph());
write(
  'LICENSE',
  `rest.json:\n\n${read('openapi/LICENSE')}\nschema.graphql:\n\n${read('graphql-schema/LICENSE.md')}`,
);
