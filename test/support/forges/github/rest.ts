import { type Incoming, router } from '../api.ts';
import { holdsCommit } from '../hosted-repo.ts';
import { displayName, type FakeComment, type FakePull } from '../fake-state.ts';
import { allows } from '../world.ts';
import { type Model, pageOf, timeOf } from './model.ts';

const ok = (body: unknown, status = 200) => ({ status, body });
const no = (status: number, message: string) => ({ status, body: { message, documentation_url: '' } });
const NOT_FOUND = no(404, 'Not Found');
const STATUS_STATES = { pending: 'pending', success: 'passed', failure: 'failed', error: 'failed' };

const METHODS = { merge: 'merge', squash: 'squash', rebase: 'linear' } as const;
const METHOD_NAMES = { merge: 'Merge commits', squash: 'Squash merges', rebase: 'Rebase merges' };

const PERMISSIONS = {
  lane: { permission: 'write', role_name: 'write' },
  maintainer: { permission: 'write', role_name: 'write' },
  stranger: { permission: 'read', role_name: 'triage' },
  admin: { permission: 'admin', role_name: 'admin' },
};

const APP = { id: 1, name: 'app', owner: { login: 'acme' } };
const FORK = { id: 2, name: 'app', owner: { login: 'stranger' } };

function paged({ query }: Incoming, items: unknown[], wrap = (page: unknown[]): unknown => page) {
  const size = Math.min(Number(query.get('per_page') ?? 30), 100);
  const end = Number(query.get('page') ?? 1) * size;
  const headers = end < items.length ? { link: '<https://github.invalid/next>; rel="next"' } : {};
  return { status: 200, headers, body: wrap(items.slice(end - size, end)) };
}

export function createRest(model: Model) {
  const { state, traits, rulesOf, user } = model;
  const allPulls = () => [...state.pulls.values()];
  const pullOf = (params) => state.pulls.get(Number(params.n));

  const showPull = (pull: FakePull) => ({
    number: pull.number,
    state: pull.state === 'open' ? 'open' : 'closed',
    title: pull.title,
    body: pull.body || null,
    draft: pull.draft,
    html_url: pageOf(pull),
    user: user(pull.author),
    updated_at: timeOf(pull.changes.at(-1)),
    merged_at: pull.state === 'merged' ? timeOf(pull.events.at(-1)) : null,
    labels: pull.labels.map((name) => ({ name })),
    head: { sha: pull.head, ref: pull.branch, repo: { none: APP, present: FORK, deleted: null }[pull.fork] },
    base: { ref: pull.target, repo: APP },
  });
  const showComment = (pull: FakePull, comment: FakeComment) => ({
    id: comment.id,
    node_id: `IC_${comment.id}`,
    html_url: `${pageOf(pull)}#issuecomment-${comment.id}`,
    body: comment.body,
    user: user(comment.by),
    created_at: timeOf(comment),
    // This can move without an edit, and here a reaction moves it.
    updated_at: timeOf({
      id: Math.max(comment.id, comment.edited?.id ?? 0, comment.reactions?.at(-1).id ?? 0),
    }),
  });
  const onComment = (route) => (request: Incoming, params) => {
    const isIt = ({ id }: FakeComment) => id === Number(params.id);
    const pull = allPulls().find(({ comments }) => comments.some(isIt));
    return pull ? route(request, pull, pull.comments.find(isIt)) : NOT_FOUND;
  };
  const statusCounts = new Map<string, number>();
  const showIssue = ({ number, title, body, by }) => ({ id: number, number, title, body, user: user(by) });
  const tooLong = ({ title = '', body = '' }) =>
    (title.length > 256 || body.length > 65_536) && no(422, 'Too long');

  function merge({ body }: Incoming, params) {
    const pull = pullOf(params);
    if (!pull) return NOT_FOUND;
    if (!METHODS[body.merge_method]) throw new Error('The lane named no merge method.');
    if (pull.state !== 'open') return no(405, 'Pull Request is not mergeable');
    if (body.sha && body.sha !== pull.head)
      return no(409, 'Head branch was modified. Review and try the merge again.');
    if (pull.draft) return no(405, 'Pull Request is still a draft');
    const { conflict, behind, unreviewed, unmetChecks, other } = model.obstacles(pull);
    if (conflict || state.hidden.get(pull.number) > 0) return no(405, 'Pull Request is not mergeable');
    if (model.restrictions(pull.target).some(({ bypass }) => bypass === 'never'))
      return no(405, 'Repository rule violations found\n\nCannot update this protected ref.');
    const rules = rulesOf(pull.target);
    // With classic protection the methods are the repository's, and so hold for every branch.
    if (!allows(rules ?? rulesOf('main', 'classic'), METHODS[body.merge_method]))
      return no(405, `${METHOD_NAMES[body.merge_method]} are not allowed on this repository.`);
    const has = (type: string) => model.rulesetsOn(pull.target).some(({ types }) => types.includes(type));
    if (body.merge_method === 'merge' && has('required_linear_history'))
      return no(405, 'Repository rule violations found\n\nThis branch must not contain merge commits.');
    if (body.merge_method === 'rebase' && (has('required_signatures') || (rules && traits.classic.signed)))
      return no(
        405,
        'Base branch requires signed commits. Rebase merges cannot be automatically signed by GitHub',
      );
    if (!(traits.admin && traits.rules === 'classic')) {
      if (rules?.ownQueue) return no(405, 'Changes must be made through the merge queue');
      if (unreviewed || other)
        return no(405, 'At least 1 approving review is required by reviewers with write access.');
      if (behind || unmetChecks.length > 0)
        return no(405, `Required status check "${rules.checks[0]}" is expected.`);
    }
    return ok({
      merged: true,
      sha: state.merge(pull, wayOf(body, pull)),
      message: 'Pull Request successfully merged',
    });
  }

  /** Each half of a message that is left out is filled in from the PR. */
  function wayOf({ merge_method: way, commit_title: title, commit_message: text }, pull: FakePull) {
    if (way === 'rebase') return { way };
    const subject = title ?? (way === 'merge' ? `Merge #${pull.number}` : `${pull.title} (#${pull.number})`);
    const { id, login } = user(pull.author);
    const author = { name: displayName(pull.author), email: `${id}+${login}@users.noreply.127.0.0.1` };
    return { way, message: `${subject}\n\n${text ?? pull.body}`, author };
  }

  function rulesets(branch: string) {
    const rules = rulesOf(branch, 'ruleset');
    const others = model
      .rulesetsOn(branch)
      .flatMap(({ id, types, parameters }) =>
        types.map((type) => ({ type, ruleset_id: id, ...(parameters && { parameters }) })),
      );
    if (!rules) return others;
    const app = traits.requiredApp ? { integration_id: traits.requiredApp } : {};
    const checks = {
      strict_required_status_checks_policy: Boolean(rules.upToDate),
      required_status_checks: (rules.checks ?? []).map((context) => ({ context, ...app })),
    };
    const reviews = {
      required_approving_review_count: rules.reviews ?? 0,
      allowed_merge_methods: Object.keys(METHODS).filter((name) => allows(rules, METHODS[name])),
      required_review_thread_resolution: false,
      dismiss_stale_reviews_on_push: false,
      require_code_owner_review: false,
      require_last_push_approval: false,
    };
    return [
      { type: 'pull_request', parameters: reviews, ruleset_id: 1 },
      { type: 'required_status_checks', parameters: checks, ruleset_id: 1 },
      ...(rules.ownQueue ? [{ type: 'merge_queue', ruleset_id: 1 }] : []),
      ...others,
    ];
  }

  function activity(request: Incoming, { owner }) {
    const own = (pull: FakePull) =>
      `refs/heads/${pull.branch}` === request.query.get('ref') &&
      (pull.fork === 'none') === (owner === 'acme');
    const pushes =
      allPulls()
        .findLast(own)
        ?.events.filter((event) => event.kind === 'push') ?? [];
    return paged(
      request,
      pushes.toReversed().map((push) => ({ after: push.head, timestamp: timeOf(push) })),
    );
  }

  const inRepo = router('/api/v3/repos/acme/app', {
    'GET ': () => ({
      ...ok({
        ...APP,
        private: true,
        permissions: { admin: traits.admin, push: !traits.app, pull: !traits.app },
      }),
      headers: traits.scopes === null ? {} : { 'x-oauth-scopes': traits.scopes },
    }),
    'GET /rulesets/:id'(_, { id }) {
      const { bypass } = id === '1' ? traits : traits.rulesets[Number(id) - 2];
      return ok({ id: Number(id), name: `rules ${id}`, ...(bypass && { current_user_can_bypass: bypass }) });
    },
    'GET /branches/:name'(_, { name }) {
      const contexts = rulesOf(name, 'classic')?.checks ?? [];
      const checks = contexts.map((context) => ({ context, app_id: traits.requiredApp }));
      const required_status_checks = {
        enforcement_level: contexts.length ? 'non_admins' : 'off',
        contexts,
        checks,
      };
      const branch = { name, protected: rulesOf(name) !== null, protection: { required_status_checks } };
      return state.branches.has(name) ? ok(branch) : NOT_FOUND;
    },
    'GET /rules/branches/:name': (request, { name }) =>
      traits.freePlan
        ? no(403, 'Upgrade to GitHub Pro or make this repository public to enable this feature.')
        : paged(request, rulesets(name)),
    'GET /collaborators/:name/permission': (_, { name }) =>
      ok(PERMISSIONS[name] ?? { permission: 'none', role_name: '' }),

    'GET /pulls': (request) =>
      paged(
        request,
        allPulls()
          .filter((pull) => pull.state === 'open')
          .map(showPull),
      ),
    'GET /pulls/:n': (_, params) => (pullOf(params) ? ok(showPull(state.view(Number(params.n)))) : NOT_FOUND),
    'POST /pulls'({ body: { head: branch, base: target, title, body } }) {
      const same = (pull) => pull.state === 'open' && pull.fork === 'none' && pull.branch === branch;
      if (!state.branches.has(branch) || allPulls().some(same)) return no(422, 'Validation Failed');
      return tooLong({ title, body }) || ok(showPull(state.addPull({ branch, target, title, body })), 201);
    },
    'PATCH /pulls/:n': ({ body }, params) =>
      pullOf(params).state === 'merged'
        ? no(422, 'Validation Failed')
        : ok(showPull(Object.assign(pullOf(params), body))),
    'PUT /pulls/:n/merge': merge,

    'GET /commits/:sha/status'(request, { sha }) {
      if (!holdsCommit(state.path, sha)) return no(404, 'Ref not found');
      const all = model
        .statuses(sha)
        .map((it) => ({ context: it.name, state: it.word, description: it.summary }));
      return paged(request, all, (statuses) => ({ sha, total_count: all.length, statuses }));
    },
    'GET /commits/:sha/check-runs'(request, { sha }) {
      if (!traits.readsCheckRuns) return no(403, 'Resource not accessible by personal access token');
      const all = model.runs(sha).map(({ id, name, status, conclusion, summary, app }) => ({
        id,
        name,
        status,
        conclusion,
        app: { id: app },
        output: { summary },
        html_url: `https://github.invalid/runs/${id}`,
      }));
      return paged(request, all, (check_runs) => ({ total_count: all.length, check_runs }));
    },
    'POST /statuses/:commit'({ body }, { commit }) {
      const { context: name, state: word, description: summary, target_url: url } = body;
      if (summary.length > 140) return no(422, 'Validation Failed');
      statusCounts.set(commit, (statusCounts.get(commit) ?? 0) + 1);
      if (statusCounts.get(commit) > 1000)
        return no(422, 'This SHA and context has reached the maximum number of statuses.');
      return ok(
        { id: state.setCheck({ commit, name, summary, url, state: STATUS_STATES[word], by: 'lane' }).id },
        201,
      );
    },

    'GET /issues/:n/events'(request, params) {
      const events = pullOf(params).events.filter((event) => event.kind !== 'push');
      const show = (it) => ({
        id: it.id,
        event: `${it.kind}ed`,
        created_at: timeOf(it),
        actor: user(it.by),
        label: { name: it.label },
      });
      return paged(request, events.map(show));
    },
    'DELETE /issues/:n/labels/:name'(_, params) {
      if (!pullOf(params).labels.includes(params.name)) return no(404, 'Label does not exist');
      state.setLabel(pullOf(params), params.name, 'lane', false);
      return ok(showPull(pullOf(params)).labels);
    },
    'GET /issues/comments'(request) {
      const since = Date.parse(request.query.get('since'));
      const all = allPulls().flatMap((pull) => pull.comments.map((comment) => showComment(pull, comment)));
      const changed = all.filter((comment) => Date.parse(comment.updated_at) > since);
      return paged(
        request,
        changed.toSorted((a, b) => a.id - b.id),
      );
    },
    'GET /issues/comments/:id': onComment((_, pull, comment) => ok(showComment(pull, comment))),
    'PATCH /issues/comments/:id': onComment(
      ({ body }, pull, comment) =>
        tooLong(body) || ok(showComment(pull, state.editComment(pull, comment, body.body))),
    ),
    'POST /issues/comments/:id/reactions': onComment(({ body: { content } }, _, comment) =>
      ok({ content }, state.react(comment, content) ? 201 : 200),
    ),
    'GET /issues/:n/comments': (request, params) =>
      paged(
        request,
        pullOf(params).comments.map((comment) => showComment(pullOf(params), comment)),
      ),
    'POST /issues/:n/comments': ({ body }, params) =>
      tooLong(body) ||
      ok(showComment(pullOf(params), state.addComment(pullOf(params), 'lane', body.body)), 201),
    'GET /issues': (request) => paged(request, state.issues.filter((issue) => issue.open).map(showIssue)),
    'POST /issues'({ body }) {
      if (tooLong(body)) return tooLong(body);
      state.issues.push({ ...body, number: state.nextNumber(), by: 'lane', open: true });
      return ok(showIssue(state.issues.at(-1)), 201);
    },
    'PATCH /issues/:n': ({ body }, { n }) =>
      tooLong(body) ||
      ok(
        showIssue(
          Object.assign(
            state.issues.find((issue) => issue.number === Number(n)),
            body,
          ),
        ),
      ),
  });

  const elsewhere = router('/api/v3', { 'GET /repos/:owner/app/activity': activity });
  return (request: Incoming) => inRepo(request) ?? elsewhere(request);
}
