import { mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { execa } from 'execa';
import { parseJson } from '../../../src/forges/shared/words.ts';
import { until } from '../basics.ts';
import { findProgram, freePort } from '../servers.ts';

const PASSWORD = 'only-for-tests-1';
/** What docs/forges/gitea.md asks for, and no more. */
const LANE_SCOPES = ['write:repository', 'write:issue', 'read:user', 'read:organization'];

export type GiteaUser = 'owner' | 'lane' | 'author' | 'maintainer' | 'stranger' | 'bot';
export type GiteaServer = Awaited<ReturnType<typeof startGitea>>;

/** A real Gitea on loopback. The organisation `acme` has the teams `writers`, and `triagers` who cannot merge. */
export async function startGitea() {
  const binary = findProgram('gitea', 'GITEA_BIN');
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'lane-gitea-')));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const settings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = ${url}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[repository]
ROOT = ${dir}/repositories
[database]
DB_TYPE = sqlite3
PATH = ${dir}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[indexer]
ISSUE_INDEXER_TYPE = db
[security]
INSTALL_LOCK = true
; Each test logs in to get a token, and the usual hash is slow on purpose.
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[queue]
; The queue on disk is polled, which delays each piece of background work by up to two seconds.
TYPE = channel
[queue.pr_patch_checker]
; A race in the in-memory queue can leave a PR marked as queued for good, and it is then never checked again.
TYPE = level
[git.config]
core.logAllRefUpdates = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
`;
  writeFileSync(join(dir, 'app.ini'), settings);
  // Gitea may come with a git of its own, which only Gitea gets to see.
  const env = {
    PATH: `${dirname(binary)}${delimiter}${process.env.PATH}`,
    HOME: dir,
    USER: userInfo().username,
    // Each push starts Gitea three times as a hook, and collecting garbage is half the cost of a start.
    GOGC: '800',
    GOMEMLIMIT: '512MiB',
  };
  const gitea = (...args: string[]) =>
    execa(binary, ['-c', join(dir, 'app.ini'), '-w', dir, ...args], { env, extendEnv: false, all: true });

  await gitea('migrate');
  const owner = ['--username', 'owner', '--password', PASSWORD, '--email', 'owner@example.invalid'];
  await gitea('admin', 'user', 'create', '--admin', '--must-change-password=false', ...owner);
  const web = gitea('web');
  let exit: Error | undefined;
  const ended = web.catch((error) => error).then((result) => void (exit = new Error(result.all)));
  await until(
    () =>
      exit ??
      fetch(`${url}/api/healthz`).then(
        (reply) => reply.ok,
        () => false,
      ),
  );
  if (exit) throw exit;

  async function request(authorization: string, method: string, path: string, body?: object) {
    const headers = { authorization, 'content-type': 'application/json' };
    const reply = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await reply.text();
    if (reply.ok) return parseJson(text);
    throw Object.assign(new Error(`${method} ${path}: ${reply.status} ${text}`), { status: reply.status });
  }
  const withPassword = (user: GiteaUser) => `Basic ${btoa(`${user}:${PASSWORD}`)}`;
  const tokens = new Map<GiteaUser, string>();
  const as = (user: GiteaUser, method: string, path: string, body?: object) =>
    request(`token ${tokens.get(user)}`, method, path, body);

  let minted = 0;
  async function mint(user: GiteaUser, scopes = user === 'lane' ? LANE_SCOPES : ['all']) {
    const wanted = { name: `token-${++minted}`, scopes };
    const { id, sha1 } = await request(withPassword(user), 'POST', `/users/${user}/tokens`, wanted);
    const revoke = () => request(withPassword(user), 'DELETE', `/users/${user}/tokens/${id}`);
    return { token: sha1 as string, revoke };
  }

  tokens.set('owner', (await mint('owner')).token);
  await as('owner', 'POST', '/orgs', { username: 'acme' });
  const team = (name: string, code: string) =>
    as('owner', 'POST', '/orgs/acme/teams', {
      name,
      permission: 'read',
      includes_all_repositories: true,
      units_map: { 'repo.code': code, 'repo.pulls': 'write', 'repo.issues': 'write' },
    });
  const [writers, triagers] = [await team('writers', 'write'), await team('triagers', 'read')];
  for (const username of ['lane', 'author', 'maintainer', 'stranger', 'bot'] as const) {
    const account = { username, email: `${username}@example.invalid`, password: PASSWORD };
    await as('owner', 'POST', '/admin/users', { ...account, must_change_password: false });
    await as(
      'owner',
      'PUT',
      `/teams/${(['stranger', 'bot'].includes(username) ? triagers : writers).id}/members/${username}`,
    );
    tokens.set(username, (await mint(username)).token);
  }

  let repos = 0;
  return {
    url,
    as,
    mint,
    tokens,
    nextRepoName: () => `app-${++repos}`,
    barePath: (fullName: string) => join(dir, 'repositories', `${fullName}.git`),
    /** How many open PRs to a branch Gitea takes to be up to date. Its API does not say. */
    countUpToDate(name: string, branch: string) {
      const db = new Database(join(dir, 'gitea.db'), { readonly: true });
      try {
        return db
          .prepare(
            `SELECT count(*) FROM pull_request JOIN issue ON issue.id = issue_id JOIN repository ON repository.id = base_repo_id
             WHERE repository.name = ? AND base_branch = ? AND NOT is_closed AND commits_behind = 0`,
          )
          .pluck()
          .get(name, branch);
      } finally {
        db.close();
      }
    },
    async stop() {
      web.kill('SIGKILL');
      await ended;
      // A git that Gitea started may still be writing there.
      await until(() =>
        rm(dir, { recursive: true, force: true }).then(
          () => true,
          () => false,
        ),
      );
    },
  };
}
