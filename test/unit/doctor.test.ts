import { expect, test } from 'vitest';
import { judgeCommits } from '../../src/cli/doctor/commits.ts';
import { judgeAccount, judgeRules } from '../../src/cli/doctor/forge.ts';
import { judgeGit } from '../../src/cli/doctor/machine.ts';
import { settingsFrom } from '../../src/cli/run/options.ts';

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
