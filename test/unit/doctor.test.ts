import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { judgeCommits } from '../../src/cli/doctor/commits.ts';
import { judgeAccount, judgeRights, judgeRules } from '../../src/cli/doctor/forge.ts';
import { checkFollowing } from '../../src/cli/doctor/host.ts';
import { judgeGit } from '../../src/cli/doctor/machine.ts';
import { examineWebhooks, judgeSecret } from '../../src/cli/doctor/webhooks.ts';
import { settingsFrom } from '../../src/cli/run/options.ts';
import { scratchDir } from '../support/basics.ts';

test.each([
  ['git version 2.38.0', 'ok'],
  ['git version 3.0.1 (Apple Git-154)', 'ok'],
  ['git version 2.9.5', 'failed'],
  ['', 'failed'],
])('%j is %s', (line, result) => {
  expect(judgeGit(line).result).toBe(result);
});

test.each([
  [true, false, 'ok'],
  [true, true, 'warning'],
  [null, null, 'warning'],
  [false, false, 'failed'],
])('an account with mayWrite %s and admin %s is %s', (mayWrite, admin, result) => {
  expect(judgeAccount({ name: 'bot', mayWrite, admin }).result).toBe(result);
});

test.each([
  [{}, {}, ['ok']],
  [{ landing: 'push' }, {}, ['failed']],
  [{}, { upToDate: true }, ['warning']],
  [{}, { upToDate: null }, ['warning']],
  [{ landing: 'batch_pr' }, { upToDate: true }, ['ok']],
  [{}, { obstacle: { reason: 'merge commits are off', remedy: 'Allow them.' } }, ['failed']],
  [{ checks: 'required' }, { requiredChecks: [] }, ['ok', 'failed']],
])('a lane with %j on a protected branch with %j', (options, change, results) => {
  const [lane] = settingsFrom(
    { repo: 'git@github.com:a/b', checks: 'ci', ...options },
    { dir: '/', env: {} },
  ).lanes;
  const rules = {
    protected: true,
    requiredChecks: ['ci'],
    upToDate: false,
    upToDateSetting: 'strict',
    obstacle: null,
    forbidden: {},
    ...change,
  };
  expect(judgeRules(lane, rules).map(({ result }) => result)).toEqual(results);
});

const OPEN = {
  protected: false,
  requiredChecks: [],
  upToDate: false,
  upToDateSetting: 'strict',
  obstacle: null,
  forbidden: {},
};
const [LANE] = settingsFrom({ repo: 'git@github.com:a/b', checks: 'ci' }, { dir: '/', env: {} }).lanes;
const PUSH = { landing: 'push' };
const SQUASH = { mergeMethod: 'squash' };
const commit = (keys: object) => ({ commit: { ...LANE.commit, ...keys } });
const committer = { name: 'Bot', email: 'bot@example.com' };
const pattern = (of: string, form: RegExp | null) => ({
  patterns: [{ of, demand: `must match ${form}`, accepts: (text: string) => form?.test(text) ?? null }],
});

test('the line on the rules shows the merge method', () => {
  expect(judgeRules({ ...LANE, mergeMethod: 'squash' }, OPEN)[0]!.detail).toContain('merge_method: squash');
});

test.each([
  [{}, {}, /^ok no rule/],
  [{ signature: true }, {}, /^ok /],
  [{ signature: true }, SQUASH, /^warning .*built on a squashed PR.*commit.signing_key_file/],
  [{ signature: true }, { resolve: [{ paths: ['a'], kind: 'union' }] }, /^warning .*`resolve`/],
  [{ signature: true }, PUSH, /^failed .*commit.signing_key_file/],
  [{ signature: true }, { ...PUSH, ...commit({ signingKeyFile: '/k' }) }, /^failed .*commit.email/],
  [{ signature: true }, { ...PUSH, ...commit({ signingKeyFile: '/k', committer }) }, /^ok /],
  [{ signOff: true }, {}, /^failed .*commit.sign_off/],
  [{ signOff: true }, commit({ signOff: true }), /^ok /],
  [{ knownCommitter: true }, {}, /^ok /],
  [{ knownCommitter: true }, { strategy: 'serialized' }, /^warning .*is behind.*commit.email/],
  [{ knownCommitter: true }, { landing: 'batch_pr' }, /^failed .*commit.email/],
  [{ knownCommitter: true }, { ...PUSH, ...commit({ committer }) }, /^ok /],
  [pattern('message', /^chore/), {}, /^failed .*"Merge #12 into main".*commit.message/],
  [pattern('message', /^chore/), SQUASH, /^warning .*its own text/],
  [pattern('message', /^chore/), commit({ message: 'chore: {title}' }), /^ok /],
  [pattern('message', null), {}, /^warning .*cannot try/],
  [pattern('committer email', /example/), {}, /^ok /],
  [pattern('committer email', /example/), { ...PUSH, ...SQUASH }, /^failed .*commit.email/],
  [pattern('committer email', /example/), { ...PUSH, ...commit({ committer }) }, /^ok /],
  [pattern('committer email', null), PUSH, /^warning .*cannot try/],
  [pattern('author email', /example/), PUSH, /^failed /],
  [pattern('author email', /example/), { ...PUSH, ...SQUASH }, /^ok /],
])('a branch that asks %j of a lane with %j', (demands, keys, expected) => {
  const none = { signature: false, signOff: false, knownCommitter: false, patterns: [] };
  const findings = judgeCommits({ ...LANE, ...keys }, 'main', OPEN, { ...none, ...demands });
  expect(findings.map(({ result, detail, remedy }) => `${result} ${detail} ${remedy}`)).toEqual([
    expect.stringMatching(expected),
  ]);
});

const following = (followHead: boolean, readApprovalRules: () => Promise<object>) =>
  checkFollowing({ lane: { followHead }, host: { rules: { readApprovalRules } }, branch: 'main' } as never);

test.each([
  [true, false, 'ok', 'new approval'],
  [true, true, 'warning', 'still counts'],
  [false, null, 'warning', 'requires no approval'],
  [true, null, 'warning', 'cannot read'],
  [null, false, 'warning', 'cannot read'],
])(
  'follow_head, with approvals required: %s, surviving a push: %s',
  async (required, survivesPush, result, says) => {
    expect(await following(true, async () => ({ required, survivesPush, setting: 'Dismiss' }))).toMatchObject(
      [
        {
          result,
          detail: expect.stringContaining(says),
          remedy: result === 'ok' ? null : expect.stringContaining('Dismiss'),
        },
      ],
    );
  },
);

test('approval rules that cannot be read are a warning, and only under follow_head', async () => {
  const refused = () => Promise.reject(new Error('403'));
  expect(await following(true, refused)).toMatchObject([{ result: 'warning', detail: '403' }]);
  expect(await following(false, refused)).toEqual([]);
});

test.each([
  [{}, 'warning', 'PRs.'],
  [{ statusComment: true }, 'failed', '`status_comment`'],
  [{ commentCommands: true }, 'failed', '`comment_commands`'],
])('a token that may not comment, in a lane with %j', (lane, result, says) => {
  expect(judgeRights(lane as never, {} as never, { pulls: 'the scope' })).toMatchObject([
    { result, detail: expect.stringContaining(says) },
  ]);
});

test.each([
  [64, 0o600, 'ok'],
  [8, 0o600, 'warning'],
  [64, 0o644, 'warning'],
])('a webhook secret of %i characters with mode %i is %s', (length, mode, result) => {
  expect(judgeSecret('secret', { length, mode }).result).toBe(result);
});

test("the webhooks' port may be in use only while the daemon runs", async () => {
  const secretFile = join(scratchDir(), 'secret');
  writeFileSync(secretFile, 'f'.repeat(64), { mode: 0o600 });
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const webhooks = {
    host: '127.0.0.1',
    port: (server.address() as AddressInfo).port,
    allowRemote: false,
    secretFile,
  };
  const results = async (daemonRuns: boolean) =>
    (await examineWebhooks(webhooks, daemonRuns)).map(({ result }) => result);

  expect(await results(false)).toEqual(['ok', 'failed']);
  expect(await results(true)).toEqual(['ok', 'ok']);
  await once(server.close(), 'close');
  expect(await results(false)).toEqual(['ok', 'ok']);
});
