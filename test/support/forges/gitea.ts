import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll } from 'vitest';
import { commitFiles, initBare, readBare } from '../bare-repo.ts';
import { scratchDir, until } from '../basics.ts';
import { type Files, git, gitEnv } from '../origin.ts';
import { type Incoming, type Meaning, serveApi } from './api.ts';
import { type GiteaServer, type GiteaUser, startGitea } from './gitea-server.ts';
import { allows, type ForgeWorld, type Person } from './world.ts';

const STATES = {
  pending: 'pending',
  passed: 'success',
  failed: 'failure',
  skipped: 'skipped',
  aborted: 'failure',
};

/** Gitea takes `issues` and `pull_request` to include all of their kinds, such as labels and reviews. */
const WEBHOOK_EVENTS =
  'create delete fork push issues issue_comment pull_request wiki repository release package status workflow_run workflow_job'.split(
    ' ',
  );

/** Call it at the top of a `*.gitea.test.ts` file: one server for the file, and a repository for each world. */
export function useGitea() {
  let server: GiteaServer;
  beforeAll(async () => void (server = await startGitea()));
  afterAll(() => server?.stop());
  return () => createGiteaWorld(server);
}

function classify({ method, path, body }: Incoming): Meaning | null {
  if (!path.startsWith('/api/')) return null;
  const pr = Number(/\/(?:pulls|issues)\/(\d+)/.exec(path)?.[1]) || undefined;
  if (method === 'GET' || path.endsWith('/file-contents')) return { kind: 'read', pr };
  if (path.endsWith('/merge') && body.Do !== 'manually-merged') {
    return { kind: 'merge', pr, pin: body.head_commit_id ?? null };
  }
  return { kind: path.includes('/comments') ? 'comment' : path.includes('/labels') ? 'label' : 'write', pr };
}

async function forward(origin: string, { method, path, query, headers, raw }: Incoming) {
  const passed = ([name]) =>
    !/^(host|connection|keep-alive|expect|content-length|transfer-encoding)$/.test(name);
  const reply = await fetch(`${origin}${path}?${query}`, {
    method,
    headers: Object.entries(headers).filter(passed) as [string, string][],
    body: raw.length > 0 ? raw : null,
    redirect: 'manual',
  });
  const kept = [...reply.headers].filter(passed).filter(([name]) => name !== 'content-encoding');
  return {
    status: reply.status,
    headers: Object.fromEntries(kept),
    body: Buffer.from(await reply.arrayBuffer()),
  };
}

/** `call` reaches the repository's API directly, for tests of Gitea's own ways. */
async function createGiteaWorld(server: GiteaServer) {
  const name = server.nextRepoName();
  const [repo, fork] = [`acme/${name}`, `stranger/${name}`];
  const call = (user: GiteaUser, method: string, path: string, body?: object) =>
    server.as(user, method, `/repos/${repo}${path}`, body);
  const api = await serveApi(classify, (request) => forward(server.url, request));
  const bare = readBare(server.barePath(repo));
  const dir = scratchDir();
  const local = join(dir, 'authors.git');
  const homes = new Map<number, { repo: string; branch: string }>();
  let credential = await server.mint('lane');
  let opened = 0;
  let forked = false;
  let protection = false;

  async function pushCommit(to: string, branch: string, parent: string | null, files: Files) {
    const commit = commitFiles(local, branch, parent, files);
    const url = `${server.url}/${to}.git`.replace('//', `//owner:${server.tokens.get('owner')}@`);
    const force = to === fork ? '+' : '';
    await execa('git', ['push', '-q', url, `${force}${commit}:refs/heads/${branch}`], {
      cwd: local,
      env: gitEnv,
    });
    return commit;
  }
  const readPull = (pr: number) => call('owner', 'GET', `/pulls/${pr}`);
  const edit = async (pr: number, change: object) => await call('owner', 'PATCH', `/pulls/${pr}`, change);
  const review = (event: string) => async (pr: number) =>
    await call('maintainer', 'POST', `/pulls/${pr}/reviews`, { event, body: 'Reviewed' });
  const findLabel = async (label: string) =>
    (await call('owner', 'GET', '/labels')).find((it) => it.name === label);
  const readsOf = (pr: number) => (request) =>
    request.method === 'GET' && request.path.endsWith(`/pulls/${pr}`);
  /** Gitea learns of a pushed branch in the background, and answers 404 until then. */
  const onceKnown = (send: () => Promise<unknown>) =>
    until(() => send().catch((error) => (error.status === 404 ? null : Promise.reject(error))));

  /** A person is slower than Gitea's record of the last push. */
  async function pushRecorded(pr: number) {
    const { head } = await readPull(pr);
    await until(async () =>
      JSON.stringify(await call('owner', 'GET', `/issues/${pr}/timeline`)).includes(head.sha),
    );
  }
  const userFor = (person: Person): GiteaUser => (person === 'admin' ? 'owner' : person);

  await server.as('owner', 'POST', '/orgs/acme/repos', { name, private: true, default_branch: 'main' });
  initBare(local, { borrowFrom: bare.path });
  await pushCommit(repo, 'main', null, { README: 'hello\n' });
  await until(async () => !(await call('owner', 'GET', '')).empty);
  const tokenFile = join(dir, 'token');
  writeFileSync(tokenFile, `${credential.token}\n`);

  const world: ForgeWorld = {
    ...bare,
    api,
    name: 'gitea',
    has: { upToDate: true, ownQueue: false, labelOrder: true },
    token: credential.token,
    botLogin: 'bot',
    env: { GITEA_TOKEN: credential.token },
    access: {
      repo: `${api.url}/${repo}`,
      forge: 'gitea',
      apiUrl: null,
      tokenFile,
      githubApp: null,
      ssh: { keyFile: null, knownHostsFile: null },
    },

    async open({ branch = `topic-${opened + 1}`, target = 'main', from = target, ...rest } = {}) {
      opened++;
      if (rest.fork && !forked) forked = await call('stranger', 'POST', '/forks', {});
      const home = { repo: rest.fork ? fork : repo, branch };
      const head = await pushCommit(
        home.repo,
        branch,
        bare.tip(from),
        rest.files ?? { [branch]: `${branch}\n` },
      );
      const title = `${rest.draft ? 'WIP: ' : ''}${rest.title ?? `Change ${branch}`}`;
      const wanted = {
        head: rest.fork ? `stranger:${branch}` : branch,
        base: target,
        title,
        body: rest.body,
      };
      const { number } = await onceKnown(() =>
        call(rest.fork ? 'stranger' : 'author', 'POST', '/pulls', wanted),
      );
      homes.set(number, home);
      return { pr: number, head, branch };
    },
    async push(to, files) {
      const home = typeof to === 'string' ? { repo, branch: to } : homes.get(to);
      const parent = git(server.barePath(home.repo), 'rev-parse', `refs/heads/${home.branch}`);
      const commit = await pushCommit(home.repo, home.branch, parent, files);
      if (typeof to === 'number') await until(async () => (await readPull(to)).head.sha === commit);
      // Gitea finds out in the background that a PR is behind, and until then would merge it.
      else if (protection) await until(() => server.countUpToDate(name, to) === 0);
      return commit;
    },
    approve: review('APPROVED'),
    requestChanges: review('REQUEST_CHANGES'),
    async dismiss(pr) {
      for (const { id } of await call('owner', 'GET', `/pulls/${pr}/reviews`)) {
        await call('owner', 'POST', `/pulls/${pr}/reviews/${id}/dismissals`, { message: 'Withdrawn' });
      }
    },
    async label(pr, label, by = 'maintainer') {
      await pushRecorded(pr);
      const { id } =
        (await findLabel(label)) ??
        (await call('owner', 'POST', '/labels', { name: label, color: '#00aa00' }));
      await call(userFor(by), 'POST', `/issues/${pr}/labels`, { labels: [id] });
    },
    unlabel: async (pr, label) =>
      call('maintainer', 'DELETE', `/issues/${pr}/labels/${(await findLabel(label)).id}`),
    async comment(pr, body, by = 'stranger') {
      await pushRecorded(pr);
      const user = by === 'author' ? (await readPull(pr)).user.login : userFor(by);
      return String((await call(user, 'POST', `/issues/${pr}/comments`, { body })).id);
    },
    async editComment(_pr, id, body) {
      // Gitea's times are whole seconds, so an edit in the comment's first second would not show.
      const { created_at } = await call('owner', 'GET', `/issues/comments/${id}`);
      await until(() => Date.now() >= Date.parse(created_at) + 1000);
      await call('owner', 'PATCH', `/issues/comments/${id}`, { body });
    },
    describe: (pr, body) => edit(pr, { body }),
    async retarget(pr, base) {
      if (!bare.branches().includes(base))
        await call('owner', 'POST', '/branches', { new_branch_name: base });
      await edit(pr, { base });
    },
    setDraft: async (pr, draft) =>
      edit(pr, { title: (await readPull(pr)).title.replace(/^(WIP: )?/, draft ? 'WIP: ' : '') }),
    close: (pr) => edit(pr, { state: 'closed' }),
    async deleteFork() {
      await server.as('owner', 'DELETE', `/repos/${fork}`);
      forked = false;
    },
    async protect(rules) {
      const { reviews = 0, checks = [], upToDate = false, ownQueue } = rules;
      if (ownQueue) throw new Error('Gitea has no queue of its own.');
      if (protection) await call('owner', 'DELETE', '/branch_protections/main');
      protection = await call('owner', 'POST', '/branch_protections', {
        rule_name: 'main',
        // For the test's own pushes. The lane is not on the list.
        enable_push: true,
        enable_push_whitelist: true,
        push_whitelist_usernames: ['owner'],
        required_approvals: reviews,
        block_on_rejected_reviews: true,
        enable_status_check: checks.length > 0,
        status_check_contexts: checks,
        block_on_outdated_branch: upToDate,
      });
      await call('owner', 'PATCH', '', {
        has_pull_requests: true,
        allow_merge_commits: allows(rules, 'merge'),
        allow_rebase_explicit: allows(rules, 'merge'),
        allow_squash_merge: allows(rules, 'squash'),
        allow_rebase: allows(rules, 'linear'),
        allow_fast_forward_only_merge: allows(rules, 'linear'),
      });
    },
    async postCheck(commit, context, state, summary = '') {
      const description = state === 'aborted' ? 'Has been cancelled' : summary;
      await call('maintainer', 'POST', `/statuses/${commit}`, { context, state: STATES[state], description });
    },
    freeze: async (pr, reads) => void api.fail(readsOf(pr), { status: 200, body: await readPull(pr) }, reads),
    async hideMergeability(pr, reads) {
      const checking = async () => ({ status: 200, body: { ...(await readPull(pr)), mergeable: false } });
      api.intercept(readsOf(pr), checking, reads);
    },
    async expireToken() {
      await credential.revoke();
      credential = await server.mint('lane');
      return credential.token;
    },

    async pull(pr) {
      const { state, merged, head, labels } = await readPull(pr);
      return { state: merged ? 'merged' : state, head: head.sha, labels: labels.map((label) => label.name) };
    },
    openPulls: async () =>
      (await call('owner', 'GET', '/pulls?state=open&limit=50')).map((pull) => pull.number),
    comments: async (pr) => (await call('owner', 'GET', `/issues/${pr}/comments`)).map(({ body }) => body),
    reactions: async (_pr, id) =>
      ((await call('owner', 'GET', `/issues/comments/${id}/reactions`)) ?? []).map(({ content }) => content),
    issues: async () =>
      (await call('owner', 'GET', '/issues?type=issues&limit=50')).map(({ title, body }) => ({
        title,
        body,
      })),
    statuses: async (commit) =>
      ((await call('owner', 'GET', `/commits/${commit}/status?limit=50`)).statuses ?? []).map((status) => ({
        name: status.context,
        state: Object.keys(STATES).find((state) => STATES[state] === status.status),
        summary: status.description,
        url: status.target_url || null,
      })),
  };

  async function uploadLfsToFork(oid: string, content: string) {
    const url = `${server.url}/${fork}.git/info/lfs/objects/${oid}/${Buffer.byteLength(content)}`;
    const headers = { authorization: `Basic ${btoa(`stranger:${server.tokens.get('stranger')}`)}` };
    const reply = await fetch(url, { method: 'PUT', headers, body: content });
    if (!reply.ok) throw new Error(`The LFS upload got ${reply.status}.`);
  }
  /** Files an issue, and makes the PR depend on it. Returns the issue's number. */
  async function addDependency(pr: number) {
    const { number } = await call('owner', 'POST', '/issues', { title: 'Do this first' });
    await call('owner', 'POST', `/issues/${pr}/dependencies`, { owner: 'acme', repo: name, index: number });
    return number as number;
  }
  return {
    ...world,
    call,
    server,
    uploadLfsToFork,
    addDependency,
    /** For every event. */
    addWebhook: (url: string, secret: string) =>
      call('owner', 'POST', '/hooks', {
        type: 'gitea',
        active: true,
        events: WEBHOOK_EVENTS,
        config: { url, secret, content_type: 'json' },
      }),
    requestReview: (pr: number) =>
      call('author', 'POST', `/pulls/${pr}/requested_reviewers`, { reviewers: ['maintainer'] }),
    /** Changes the rule that `protect` made, by Gitea's own names for its settings. */
    amendRule: (settings: object) => call('owner', 'PATCH', '/branch_protections/main', settings),
  };
}
