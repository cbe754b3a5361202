import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { commitFiles, readBare } from '../bare-repo.ts';
import { git } from '../origin.ts';
import { type Incoming, type Meaning, type Response, serveApi, tokenOf } from './api.ts';
import { createFakeState, type FakePull, type FakeState, newToken } from './fake-state.ts';
import { initHosted, serveGit } from './hosted-repo.ts';
import type { FakeWorld } from './world.ts';

/** What one fake forge adds to the common base. */
export interface Dialect {
  name: FakeWorld['name'];
  has: FakeWorld['has'];
  tokenVariable: string;
  botLogin: string;
  /** What follows the number in a comment's id. */
  commentIdSuffix?: string;
  /** Where git finds the repository and its fork, such as `/acme/app`. A final `.git` is optional. */
  repoPath: string;
  forkPath: string;
  headRef(pr: number): string | null;
  classify(request: Incoming): Meaning;
  /** The answer to an API call with a wrong token. */
  unauthorized: Response;
  /** Calls that bring other credentials, which the API checks itself. */
  needsNoToken?(request: Incoming): boolean;
  /** Builds the API. `url()` is the server's origin. Undefined, for a call it does not know, fails the test. */
  api(state: FakeState, url: () => string): (request: Incoming) => Response | Promise<Response> | undefined;
}

const GIT_REQUEST = /^(.*?)(?:\.git)?(\/(?:info\/refs|git-upload-pack|git-receive-pack|info\/lfs\/.*))$/;

/** `state` is there for tests of one forge's own ways. */
export async function createFakeWorld(dialect: Dialect): Promise<FakeWorld & { state: FakeState }> {
  const state = createFakeState((pr) => dialect.headRef(pr));
  const { path, forkPath, pulls, branches } = state;
  const route = dialect.api(state, () => api.url);
  const api = await serveApi(
    (request) => (GIT_REQUEST.test(request.path) ? null : dialect.classify(request)),
    (request) => (GIT_REQUEST.test(request.path) ? answerGit(request) : answerApi(request)),
  );

  async function answerGit(request: Incoming) {
    const [, repo, service] = GIT_REQUEST.exec(request.path);
    if (tokenOf(request) !== state.token) return { status: 401, headers: { 'www-authenticate': 'Basic' } };
    const served = { [dialect.repoPath]: path, [dialect.forkPath]: forkPath }[repo];
    if (!served || !existsSync(served)) return { status: 404 };
    const response = await serveGit(served, service, request);
    if (service === '/git-receive-pack') state.refresh();
    return response;
  }

  async function answerApi(request: Incoming) {
    if (tokenOf(request) !== state.token && !dialect.needsNoToken?.(request)) return dialect.unauthorized;
    const response = await route(request);
    if (!response)
      throw new Error(`The ${dialect.name} fake does not know ${request.method} ${request.path}`);
    return { ...response, headers: { date: new Date(state.now().atMs).toUTCString(), ...response.headers } };
  }

  function commitTo(branch: string, parent: string, files) {
    const commit = commitFiles(path, branch, parent, files);
    state.branchMoved(branch, commit);
    return commit;
  }

  async function change(pr: number, fields: Partial<FakePull>) {
    state.touch(Object.assign(pulls.get(pr), fields), { indirect: 'reviews' in fields });
  }
  const review = (verdict: 'approved' | 'changes') => (pr: number) =>
    change(pr, { reviews: [{ by: 'maintainer', state: verdict }] });
  const commentOf = (pr: number, id: string) =>
    pulls.get(pr).comments.find((comment) => comment.id === Number.parseInt(id, 10));
  const tokenFile = join(state.dir, 'token');
  writeFileSync(tokenFile, `${state.token}\n`);

  return {
    ...readBare(path),
    state,
    api,
    name: dialect.name,
    has: dialect.has,
    token: state.token,
    botLogin: dialect.botLogin,
    env: { [dialect.tokenVariable]: state.token },
    access: {
      repo: api.url + dialect.repoPath,
      forge: dialect.name,
      apiUrl: null,
      tokenFile,
      githubApp: null,
      ssh: { keyFile: null, knownHostsFile: null },
    },

    async open({ branch = `topic-${state.nextNumber()}`, target = 'main', from = target, ...rest } = {}) {
      const { files = { [branch]: `${branch}\n` }, draft = false, fork = false } = rest;
      if (fork && !existsSync(forkPath)) initHosted(forkPath, path);
      const start = branches.get(from);
      const head = fork ? commitFiles(forkPath, branch, start, files) : commitTo(branch, start, files);
      const origin = fork
        ? ({ fork: 'present', author: 'stranger' } as const)
        : { author: 'maintainer' as const };
      const { title = `Change ${branch}`, body = '' } = rest;
      const pull = state.addPull({ branch, target, head, draft, title, body, ...origin });
      return { pr: pull.number, head, branch };
    },
    async push(to, files) {
      if (typeof to === 'string') return commitTo(to, branches.get(to), files);
      const pull = pulls.get(to);
      if (pull.fork === 'none') return commitTo(pull.branch, branches.get(pull.branch), files);
      state.moveHead(pull, commitFiles(forkPath, pull.branch, pull.head, files));
      return pull.head;
    },
    approve: review('approved'),
    requestChanges: review('changes'),
    dismiss: (pr) => change(pr, { reviews: [] }),
    label: async (pr, name, by = 'maintainer') => state.setLabel(pulls.get(pr), name, by, true),
    unlabel: async (pr, name) => state.setLabel(pulls.get(pr), name, 'maintainer', false),
    async comment(pr, body, by = 'stranger') {
      const pull = pulls.get(pr);
      const { id } = state.addComment(pull, by === 'author' ? pull.author : by, body);
      return `${id}${dialect.commentIdSuffix ?? ''}`;
    },
    editComment: async (pr, id, body) => void state.editComment(pulls.get(pr), commentOf(pr, id), body),
    describe: (pr, body) => change(pr, { body }),
    async retarget(pr, branch) {
      if (!branches.has(branch)) git(path, 'branch', branch, 'main');
      state.refresh();
      await change(pr, { target: branch });
    },
    setDraft: (pr, draft) => change(pr, { draft }),
    close: async (pr) => void (pulls.get(pr).state = 'closed'),
    async deleteFork() {
      for (const pull of pulls.values()) if (pull.fork === 'present') pull.fork = 'deleted';
      rmSync(forkPath, { recursive: true });
    },
    protect: async (rules) => state.protect(rules),
    postCheck: async (commit, name, result, summary = '') =>
      void state.setCheck({ commit, name, state: result, summary, by: 'maintainer' }),
    freeze: async (pr, reads) => void state.frozen.set(pr, { reads, pull: structuredClone(pulls.get(pr)) }),
    hideMergeability: async (pr, reads) => void state.hidden.set(pr, reads),
    expireToken: async () => (state.token = newToken()),
    mergeFromOldBase: (pr) => void state.mergedWrongly.add(pr),
    lagRef: (pr) => void state.lagging.add(pr),

    async pull(pr) {
      const pull = pulls.get(pr);
      return { state: pull.state, head: pull.head, labels: pull.labels };
    },
    openPulls: async () =>
      [...pulls.values()].filter((pull) => pull.state === 'open').map((pull) => pull.number),
    comments: async (pr) => pulls.get(pr).comments.map((comment) => comment.body),
    reactions: async (pr, id) => commentOf(pr, id).reactions?.map(({ name }) => name) ?? [],
    issues: async () => state.issues.map(({ title, body }) => ({ title, body })),
    statuses: async (commit) =>
      state.checksOn(commit).map((check) => ({
        name: check.name,
        state: check.state,
        summary: check.summary,
        url: check.url ?? null,
      })),
  };
}
