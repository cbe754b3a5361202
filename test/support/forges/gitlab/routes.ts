import { git } from '../../origin.ts';
import { type Incoming, router } from '../api.ts';
import type { MergeWay } from '../fake-merges.ts';
import type { Actor, FakeComment, FakePull, FakeState } from '../fake-state.ts';
import { FORK_ID, type GitLabModel, PROJECT_ID, statusOf, USERS, userOf } from './model.ts';

const STATES = { open: 'opened', merged: 'merged', closed: 'closed' };
const SQUASH_WORDS = {
  never: 'Do not allow',
  always: 'Require',
  default_on: 'Encourage',
  default_off: 'Allow',
};
const NOT_FOUND = { status: 404, body: { message: '404 Not found' } };
const ok = (body: unknown, status = 200) => ({ status, body });
const refuse = (status: number, message: unknown) => ({ status, body: { message } });
const time = (atMs: number) => new Date(atMs).toISOString();

function paged({ query }: Incoming, items: unknown[]) {
  const size = Math.min(Number(query.get('per_page') ?? 20), 100);
  const page = Number(query.get('page') ?? 1);
  const headers = { 'x-next-page': page * size < items.length ? String(page + 1) : '' };
  return { status: 200, headers, body: items.slice((page - 1) * size, page * size) };
}

export function gitlabRoutes(state: FakeState, model: GitLabModel, url: () => string) {
  const squashCommits = new Map<number, string>();
  const listed = (pull: FakePull) => ({
    iid: pull.number,
    title: pull.title,
    description: pull.body || null,
    author: userOf(pull.author),
    state: STATES[pull.state],
    draft: pull.draft,
    sha: pull.head,
    source_branch: pull.branch,
    target_branch: pull.target,
    source_project_id: { none: PROJECT_ID, present: FORK_ID, deleted: null }[pull.fork],
    target_project_id: PROJECT_ID,
    labels: pull.labels,
    web_url: `${url()}/acme/tools/app/-/merge_requests/${pull.number}`,
    updated_at: time(model.updatedAtMs(pull)),
    user_notes_count: pull.comments.length,
    squash: model.squash.has(pull.number),
    squash_on_merge: model.squashesOnMerge(pull),
    merge_commit_sha: pull.mergeCommit,
    squash_commit_sha: squashCommits.get(pull.number) ?? null,
    blocking_discussions_resolved: !model.unresolved.has(pull.number),
  });
  // A list comes from a cache, which a note or a review clears only by moving `updated_at`.
  const cache = new Map<string, object>();
  function cached(pull: FakePull) {
    const fresh = listed(pull);
    const key = `${pull.number} ${fresh.updated_at}`;
    if (!cache.has(key))
      cache.set(key, {
        user_notes_count: fresh.user_notes_count,
        detailed_merge_status: model.detailedStatus(pull),
      });
    return { ...fresh, ...cache.get(key) };
  }
  const pipelineOf = (pipeline) => ({
    id: pipeline.id,
    sha: pipeline.sha,
    ref: pipeline.ref,
    source: pipeline.source,
    status: statusOf(pipeline),
    web_url: `${url()}/acme/tools/app/-/pipelines/${pipeline.id}`,
  });
  function single(pull: FakePull) {
    const pipeline = model.headPipeline(pull);
    return {
      ...listed(pull),
      detailed_merge_status: model.detailedStatus(pull),
      head_pipeline: pipeline ? pipelineOf(pipeline) : null,
      merge_error: null,
      user: { can_merge: model.laneMayMerge },
    };
  }
  const onPull = (route) => (request: Incoming, params) => {
    const pull = state.pulls.get(Number(params.n));
    return pull ? route(request, pull, params) : NOT_FOUND;
  };
  const onNote = (route) =>
    onPull((request: Incoming, pull: FakePull, { id }) => {
      const note = pull.comments.find((one) => one.id === Number(id));
      return note ? route(request, pull, note) : NOT_FOUND;
    });
  const noteOf = ({
    id,
    by,
    body,
    atMs,
    edited,
    reactions,
    system = false,
  }: FakeComment & { system?: boolean }) => ({
    id,
    author: userOf(by),
    body,
    system,
    created_at: time(atMs),
    updated_at: time(Math.max(atMs, edited?.atMs ?? 0, reactions?.at(-1).atMs ?? 0)),
  });
  function editorOf(id: string) {
    const note = [...state.pulls.values()]
      .flatMap((pull) => pull.comments)
      .find((one) => one.id === Number(id));
    return note ? { lastEditedBy: note.edited ? { id: `gid://gitlab/User/${USERS[note.by]}` } : null } : null;
  }
  const issueOf = ({ number, by, title, body }) => ({
    iid: number,
    author: userOf(by),
    title,
    description: body,
  });

  function wayOf(body, pull: FakePull): MergeWay {
    const fastForward = model.project().merge_method === 'ff';
    const mergeMessage = fastForward
      ? undefined
      : (body.merge_commit_message ?? `Merge #${pull.number}\n\n${pull.body}`);
    if (!model.squashesOnMerge(pull))
      return fastForward ? { way: 'fast-forward' } : { way: 'merge', message: mergeMessage };
    const { id, username, name } = userOf(pull.author);
    const author = { name, email: `${id}-${username}@users.noreply.127.0.0.1` };
    return { way: 'squash', message: body.squash_commit_message ?? pull.title, author, mergeMessage };
  }

  function merge({ body }: Incoming, pull: FakePull) {
    const forbidden = ['auto_merge', 'merge_when_pipeline_succeeds'].filter((key) => body[key]);
    if (forbidden.length > 0) throw new Error(`The merge call asked for ${forbidden.join(', ')}`);
    if (!model.laneMayMerge) return refuse(401, '401 Unauthorized');
    if (body.sha && body.sha !== pull.head)
      return refuse(409, `SHA does not match HEAD of source branch: ${pull.head}`);
    if (model.detailedStatus(pull) !== 'mergeable') return refuse(405, '405 Method Not Allowed');
    if (model.isBehind(pull)) throw new Error('GitLab would have rebased this merge request');
    if (body.squash) model.squash.add(pull.number);
    const how = wayOf(body, pull);
    const tip = state.merge(pull, how);
    const fastForward = model.project().merge_method === 'ff';
    if (fastForward) pull.mergeCommit = null;
    if (how.way === 'squash')
      squashCommits.set(pull.number, fastForward ? tip : git(state.path, 'rev-parse', `${tip}^2`));
    // Every author here ticks "Delete source branch", which holds unless the call says otherwise.
    if (body.should_remove_source_branch !== false && pull.fork === 'none') {
      git(state.path, 'branch', '-D', pull.branch);
      state.refresh();
    }
    return ok(single(pull));
  }

  function writeNote(text: string, write: () => object) {
    if (text.length > 1_000_000) return refuse(400, { note: ['is too long'] });
    model.runQuickActions(text);
    return ok(write());
  }

  function writeIssue({ body }: Incoming, issue) {
    if (body.title.length > 255) return refuse(400, { title: ['is too long (maximum is 255 characters)'] });
    model.runQuickActions(body.description);
    if (!state.issues.includes(issue)) state.issues.push(issue);
    return ok(issueOf(Object.assign(issue, { title: body.title.trim(), body: body.description })));
  }

  const project = router('/api/v4/projects/acme%2Ftools%2Fapp', {
    'GET ': () => ok(model.project()),
    'GET /push_rule': () => (model.roles.lane >= 40 ? ok(model.pushRule) : refuse(403, '403 Forbidden')),
    'GET /approvals': () => (model.approvalSettings ? ok(model.approvalSettings) : NOT_FOUND),
    'GET /approval_rules': (request) => {
      const rule = { rule_type: 'any_approver', protected_branches: [{ name: 'main' }] };
      const reviews = state.protection?.reviews;
      return paged(request, reviews ? [{ ...rule, approvals_required: reviews }] : []);
    },
    'GET /members/all/:id': (_, { id }) => {
      const name = Object.keys(USERS).find((key) => USERS[key] === Number(id)) as Actor;
      return model.roles[name] ? ok({ ...userOf(name), access_level: model.roles[name] }) : NOT_FOUND;
    },
    'GET /repository/branches/:name': (_, { name }) => {
      const id = state.branches.get(name);
      const guarded = name === 'main' && state.protection !== null;
      return id ? ok({ name, commit: { id }, protected: guarded, developers_can_merge: false }) : NOT_FOUND;
    },
    'GET /protected_branches': (request) =>
      model.hidesProtection
        ? refuse(403, '403 Forbidden')
        : paged(request, [
            { name: 'release/*', merge_access_levels: [{ access_level: 30 }], push_access_levels: [] },
            {
              name: 'ma*',
              merge_access_levels: model.mergeGrants,
              push_access_levels: [{ access_level: 0 }],
            },
          ]),
    'GET /repository/commits/:sha': (_, { sha }) =>
      ok({ id: sha, parent_ids: git(state.path, 'log', '-1', '--format=%P', sha).split(' ') }),
    'GET /repository/commits/:sha/statuses': (request, { sha }) =>
      paged(
        request,
        model.pipelinesOn(sha).flatMap((pipeline) =>
          pipeline.jobs.map(({ id, name, status, allow_failure = false, description = null }) => ({
            id,
            name,
            status,
            allow_failure,
            description,
            pipeline_id: pipeline.id,
            target_url: null,
          })),
        ),
      ),
    'GET /pipelines': (request) =>
      paged(request, model.pipelinesOn(request.query.get('sha')).map(pipelineOf).reverse()),
    'GET /pipelines/:id/jobs': (request, { id }) => {
      const commits = new Set([
        ...state.checks.map((one) => one.commit),
        ...model.extraPipelines.map((one) => one.sha),
      ]);
      const pipeline = [...commits]
        .flatMap((sha) => model.pipelinesOn(sha))
        .find((one) => one.id === Number(id));
      const jobs = pipeline.jobs.filter((job) => job.status === request.query.get('scope'));
      return paged(
        request,
        jobs.map((job) => ({ ...job, web_url: `${url()}/acme/tools/app/-/jobs/${job.id}` })),
      );
    },

    'GET /merge_requests': (request) => {
      const fits = (one) =>
        ['state', 'source_branch', 'target_branch'].every(
          (key) => (request.query.get(key) ?? one[key]) === one[key],
        );
      return paged(request, [...state.pulls.values()].map(cached).filter(fits));
    },
    'POST /merge_requests': ({ body }) => {
      const { source_branch: branch, target_branch: target, title, description } = body;
      const same = (one: FakePull) => one.fork === 'none' && one.branch === branch && one.target === target;
      if ([...state.pulls.values()].some((one) => one.state === 'open' && same(one))) {
        return refuse(409, ['Another open merge request already exists for this source branch']);
      }
      model.runQuickActions(description);
      return ok(single(state.addPull({ branch, target, title, body: description })), 201);
    },
    'GET /merge_requests/:n': ({ query }, { n }) => {
      const pull = state.view(Number(n));
      if (!pull) return NOT_FOUND;
      const diverged = Number(pull.state === 'open' && model.isBehind(pull));
      const counted = query.get('include_diverged_commits_count') === 'true';
      return ok({ ...single(pull), ...(counted && { diverged_commits_count: diverged }) });
    },
    'PUT /merge_requests/:n': onPull(({ body }, pull) => {
      if (body.state_event === 'close' && pull.state === 'open') pull.state = 'closed';
      if (body.squash === true) model.squash.add(pull.number);
      if (body.squash === false) model.squash.delete(pull.number);
      for (const label of body.remove_labels?.split(',') ?? []) state.setLabel(pull, label, 'lane', false);
      return ok(single(pull));
    }),
    'PUT /merge_requests/:n/merge': onPull(merge),
    'GET /merge_requests/:n/approvals': onPull((_, pull) =>
      ok({ approved_by: [], approvals_left: Number(state.obstacles(pull).unapproved) }),
    ),
    'GET /merge_requests/:n/versions': onPull((request, pull: FakePull) => {
      const pushes = pull.events.filter((event) => event.kind === 'push').reverse();
      return paged(
        request,
        pushes.map(({ id, head, atMs }) => ({ id, head_commit_sha: head, created_at: time(atMs) })),
      );
    }),
    'GET /merge_requests/:n/resource_label_events': onPull((request, pull: FakePull) =>
      paged(
        request,
        pull.events
          .filter((event) => event.kind !== 'push')
          .map(({ id, kind, label, by, atMs }) => ({
            id,
            action: kind === 'label' ? 'add' : 'remove',
            label: { name: label },
            user: userOf(by),
            created_at: time(atMs),
          })),
      ),
    ),
    'GET /merge_requests/:n/notes': onPull((request, pull) => {
      const notes = pull.comments.map(noteOf);
      return paged(request, request.query.get('sort') === 'asc' ? notes : notes.reverse());
    }),
    'POST /merge_requests/:n/notes': onPull(({ body: { body } }, pull) =>
      writeNote(body, () => noteOf(state.addComment(pull, 'lane', body))),
    ),
    'GET /merge_requests/:n/notes/:id': onNote((_, __, note) => ok(noteOf(note))),
    'PUT /merge_requests/:n/notes/:id': onNote(({ body: { body } }, pull, note) =>
      note.by === 'lane'
        ? writeNote(body, () => noteOf(state.editComment(pull, note, body)))
        : refuse(403, '403 Forbidden'),
    ),
    'POST /merge_requests/:n/notes/:id/award_emoji': onNote(({ body: { name } }, _, note) =>
      state.react(note, name === 'thumbsup' ? '+1' : name)
        ? ok({ name }, 201)
        : refuse(404, '404 Award Emoji Name has already been taken Not Found'),
    ),

    'GET /issues': (request) => paged(request, state.issues.filter((issue) => issue.open).map(issueOf)),
    'POST /issues': (request) => writeIssue(request, { number: state.nextNumber(), by: 'lane', open: true }),
    'PUT /issues/:n': (request, { n }) =>
      writeIssue(
        request,
        state.issues.find((one) => one.number === Number(n)),
      ),
  });

  const rest = router('/api/v4', {
    'GET /user': () => ok(userOf('lane')),
    'GET /personal_access_tokens/self': () => ok({ scopes: model.tokenScopes }),
    'GET /groups/:group/members/:id': (_, { group, id }) =>
      model.groups.get(Number(group))?.includes(Number(id))
        ? ok({ state: 'active', access_level: 30 })
        : NOT_FOUND,
    [`GET /projects/${PROJECT_ID}/repository/branches/:name`]: (_, { name }) =>
      state.branches.has(name) ? ok({ commit: { id: state.branches.get(name) } }) : NOT_FOUND,
  });
  const graph = router('/api', {
    'POST /graphql': ({ body }) => {
      const notes = [...body.query.matchAll(/(\w+): note\(id: "gid:\/\/gitlab\/Note\/(\d+)"\)/g)];
      if (notes.length > 0)
        return ok({ data: Object.fromEntries(notes.map(([, alias, id]) => [alias, editorOf(id)])) });
      if (body.variables.path !== 'acme/tools/app') return ok({ data: { project: null } });
      const squashOption = model.branchSquash && { option: SQUASH_WORDS[model.branchSquash] };
      const nodes = model.roles.lane >= 40 ? [{ name: 'main', squashOption }] : [];
      return ok({ data: { project: { branchRules: { nodes } } } });
    },
  });
  return (request: Incoming) => project(request) ?? rest(request) ?? graph(request);
}
