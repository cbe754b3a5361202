import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir } from '../support/basics.ts';
import { connectTo, MERGE_COMMIT } from '../support/forges/connect-world.ts';
import { installApp } from '../support/forges/github/app.ts';
import { createSpecCheck } from '../support/forges/github/spec.ts';
import { createGitHubWorld } from '../support/forges/github.ts';

const check = createSpecCheck();

async function start(traits = {}) {
  const world = await createGitHubWorld({ check, ...traits });
  const lane = await connectTo(world);
  const { pr, head } = await world.open();
  const addRun = (name: string, state: string, source = {}) =>
    world.traits.extraRuns.push({
      commit: head,
      name,
      state,
      summary: '',
      ...world.state.stamp(),
      ...source,
    });
  return { world, lane, pr, head, addRun, kind: async () => (await lane.read(pr)).readiness.kind };
}

test("the check against GitHub's description fails on a wrong request or reply", () => {
  const request = {
    method: 'PUT',
    path: '/api/v3/repos/a/b/pulls/1/merge',
    query: new URLSearchParams(),
    body: {},
  };
  const reply = { status: 200, body: { sha: 'abc', merged: true, message: '' } };
  check(request, reply);
  expect(() => check({ ...request, body: { head_sha: 'abc' } }, reply)).toThrow(/head_sha/);
  expect(() => check({ ...request, body: { merge_method: 'ff' } }, reply)).toThrow(/merge_method/);
  expect(() => check(request, { status: 200, body: { merged: true, message: '' } })).toThrow(/sha/);
});

test('reads 25 PRs in four calls, and one more call for each further 25', async () => {
  const { world, lane, pr, head } = await start();
  await world.protect({ reviews: 1, checks: ['build'] });
  const prs = [pr];
  while (prs.length < 101)
    prs.push(world.state.addPull({ branch: 'topic-1', target: 'main', title: '', head }).number);
  expect((await lane.forge.readPulls(prs.slice(0, 25), 'main')).size).toBe(25);
  expect(world.api.calls).toHaveLength(4);
  expect((await lane.forge.readPulls(prs, 'main')).size).toBe(101);
  expect(world.api.calls).toHaveLength(4 + 8);
  expect(await lane.pulls.listOpen()).toHaveLength(101);
});

test.for([
  [false, null],
  [true, true],
])('follows classic protection (admin: %s)', async ([admin, upToDate]) => {
  const { world, lane, pr, head, kind } = await start({ rules: 'classic', admin });
  await world.protect({ reviews: 1, checks: ['build'], upToDate: true });
  expect(await lane.rules.read('main')).toMatchObject({
    protected: true,
    requiredChecks: ['build'],
    upToDate,
  });
  // From here GitHub says only "behind", whatever else is missing.
  await world.push('main', { moved: 'moved\n' });
  expect(await kind()).toBe('unmet');
  await world.approve(pr);
  expect(await kind()).toBe('pending');
  await world.postCheck(head, 'build', 'skipped');
  expect(await lane.read(pr)).toMatchObject({ readiness: { kind: 'ready' }, behind: true });
  await world.protect({ noMergeCommits: true });
  expect((await lane.rules.read('main')).forbidden.merge.remedy).toContain('Allow merge commits');
  expect((await lane.account.read()).admin).toBe(admin);
});

test('a rule that it cannot work out still holds the PR', async () => {
  const { world, pr, kind } = await start();
  world.traits.blocked.add(pr);
  expect(await kind()).toBe('unmet');
});

test("a check tied to an App is not met by another App's run", async () => {
  const { world, addRun, kind } = await start({ requiredApp: 7 });
  await world.protect({ checks: ['build'] });
  addRun('build', 'passed', { app: 8 });
  expect(await kind()).toBe('pending');
});

test('finds a red required check beyond the hundred that the query shows', async () => {
  const { world, lane, pr, head } = await start();
  await world.protect({ checks: ['last'] });
  for (let n = 0; n < 129; n++) await world.postCheck(head, `job ${n}`, 'passed');
  await world.postCheck(head, 'last', 'failed');
  expect((await lane.read(pr)).readiness).toEqual({ kind: 'unmet', reason: expect.stringContaining('last') });
});

test("a run's summary keeps its lines, in which the failing tests are sought", async () => {
  const { world, lane, head } = await start();
  const lines = Array.from({ length: 200 }, (_, n) => `FAILED tests/test_cart.py::test_${n} - assert 1 == 2`);
  await world.postCheck(head, 'build', 'failed', lines.join('\r\n'));
  expect((await lane.checks.read(head))[0].summary.split('\n')).toEqual(lines);
});

test('sees a stack, and copes with Enterprise Server and the free plan', async () => {
  const cloud = await start();
  cloud.world.traits.stacked.add(cloud.pr);
  expect((await cloud.lane.read(cloud.pr)).inForgeStack).toBe(true);
  const { lane, pr } = await start({ server: true, freePlan: true });
  expect(await lane.read(pr)).toMatchObject({ readiness: { kind: 'ready' }, inForgeStack: false });
});

test('tells apart the replies to a merge', async () => {
  const { world, lane, pr, head } = await start();
  const after = (status: number, message: string) => {
    world.api.fail('merge', { status, body: { message } });
    return lane.merges.merge(pr, head, MERGE_COMMIT).then(
      ({ kind }) => kind,
      (fault) => `fault: ${fault.kind}`,
    );
  };
  expect(await after(405, 'Base branch was modified. Review and try the merge again.')).toBe('busy');
  expect(await after(405, 'Pull Request is not mergeable')).toBe('busy');
  expect(await after(409, 'Head branch is out of date. Review and try the merge again.')).toBe('busy');
  expect(await after(405, 'Merge already in progress')).toBe('unconfirmed');
  expect(await after(405, 'Repository rule violations found')).toBe('refused');
  expect(await after(403, 'refusing to allow a GitHub App to create or update workflow')).toBe('refused');
  expect(await after(403, 'Resource not accessible by integration')).toBe('fault: auth');
  expect(await after(405, 'Merge commits are not allowed on this repository.')).toBe('fault: rules');
  expect(await after(405, "You're not authorized to push to this branch.")).toBe('fault: auth');
  expect(await after(405, 'Repository rule violations found\n\nCannot update this protected ref.')).toBe(
    'fault: auth',
  );
  await world.push('main', { 'topic-1': 'theirs\n' });
  expect(await after(405, 'Pull Request is not mergeable')).toBe('refused');
});

test("obeys GraphQL's rate limit, which comes as a 200", async () => {
  const { world, lane, pr } = await start();
  const headers = {
    'x-ratelimit-remaining': '0',
    'x-ratelimit-reset': `${Math.ceil(Date.now() / 1000) + 600}`,
  };
  world.api.fail('read', {
    status: 200,
    headers,
    body: { errors: [{ type: 'RATE_LIMITED', message: 'Spent' }] },
  });
  expect((await lane.read(pr).catch((fault) => fault)).retryAfterMs).toBeGreaterThan(500_000);
});

test('logs in as an App, and gets a new token before the old one ends or when it is refused', async () => {
  const pem = { type: 'pkcs1', format: 'pem' } as const;
  const keys = generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: pem,
    privateKeyEncoding: pem,
  });
  const world = await createGitHubWorld({
    check,
    app: { id: 5, publicKey: keys.publicKey, installed: false },
  });
  const privateKeyFile = join(scratchDir(), 'app.pem');
  const access = { ...world.access, tokenFile: null, githubApp: { appId: 5, privateKeyFile } };
  const lane = await connectTo({ access, env: {} });
  writeFileSync(privateKeyFile, keys.publicKey);
  await expect(lane.account.read()).rejects.toThrow(/not an unencrypted RSA private key/);
  writeFileSync(privateKeyFile, `\ufeff${keys.privateKey.replaceAll('\n', '\r\n')}`);
  await expect(lane.account.read()).rejects.toThrow(/not installed/);
  world.traits.app.installed = true;

  const minted = () => world.api.calls.filter((call) => call.path.endsWith('/access_tokens'));
  const [account] = await Promise.all([lane.account.read(), lane.pulls.listOpen()]);
  expect(account).toMatchObject({ name: 'lane[bot]', mayWrite: true, admin: null });
  expect(minted().map((call) => call.body)).toEqual([{ repositories: ['app'] }]);
  await lane.clock.sleep(50 * 60_000);
  expect(await lane.login.tokens.current()).toBe(world.state.token);
  await world.expireToken();
  await lane.pulls.listOpen();
  expect(minted()).toHaveLength(3);
});

test.for([
  ['the same workflow', {}, {}, 'ready'],
  ['another workflow', {}, { workflow: 'nightly' }, 'unmet'],
  ['a workflow that the token cannot see', { readsWorkflows: false }, {}, 'unmet'],
] as const)('a PR that is behind, with an older red run from %s', async ([, traits, source, behind]) => {
  const { world, lane, head, addRun, kind } = await start(traits);
  await world.protect({ checks: ['build'], upToDate: true });
  addRun('build', 'failed', source);
  await world.postCheck(head, 'build', 'passed');
  expect((await lane.checks.read(head)).map((run) => run.state).sort()).toEqual(['failed', 'passed']);
  expect(await kind()).toBe('ready');
  await world.push('main', { moved: 'moved\n' });
  expect(await kind()).toBe(behind);
});

test("a token that cannot read check runs goes by GitHub's verdict, where that shows them", async () => {
  const { world, lane, pr, head, kind } = await start({ readsCheckRuns: false });
  await world.protect({ checks: ['build'], upToDate: true });
  await world.postCheck(head, 'build', 'failed');
  expect(await kind()).toBe('pending');
  await world.postCheck(head, 'build', 'passed');
  expect(await kind()).toBe('ready');
  await world.push('main', { moved: 'moved\n' });
  expect((await lane.read(pr)).readiness).toEqual({
    kind: 'unmet',
    reason: expect.stringContaining('merge main into it'),
  });
});

test('a token that cannot read check runs is a fault where every PR is called blocked', async () => {
  const { world, head, kind } = await start({ readsCheckRuns: false });
  await world.postCheck(head, 'build', 'passed');
  await world.protect({ checks: ['merge-lane'] });
  expect(await kind()).toBe('ready');
  await world.protect({ checks: ['merge-lane', 'build'] });
  await expect(kind()).rejects.toMatchObject({ kind: 'auth', remedy: expect.stringContaining('classic') });
});

test('under "Restrict updates" a PR is ready once the other rules are met', async () => {
  const rulesets = [{ types: ['update', 'deletion'], bypass: 'pull_requests_only' }];
  const { world, lane, pr, head, kind } = await start({ rulesets });
  await world.protect({ reviews: 1, checks: ['build'] });
  expect(await kind()).toBe('unmet');
  await world.approve(pr);
  expect(await kind()).toBe('pending');
  await world.postCheck(head, 'build', 'passed');
  await world.postCheck(head, 'optional', 'pending');
  expect(await kind()).toBe('ready');
  world.traits.bypass = 'always';
  expect(await kind(), 'GitHub would no longer enforce the rules that the lane cannot see').toBe('unmet');
  world.traits.bypass = 'never';
  expect((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind).toBe('merged');
});

test('a PR whose mergeability is not worked out is unknown, and its merge busy, for as long as that lasts', async () => {
  const { world, lane, pr, head, kind } = await start();
  await world.hideMergeability(pr, 1000);
  await lane.clock.sleep(5 * 60_000);
  expect([await kind(), (await lane.merges.merge(pr, head, MERGE_COMMIT)).kind]).toEqual(['unknown', 'busy']);
  await world.hideMergeability(pr, 0);
  expect([await kind(), (await lane.merges.merge(pr, head, MERGE_COMMIT)).kind]).toEqual(['ready', 'merged']);
});

test('a conflict that only GitHub finds comes with what to do', async () => {
  const { world, lane } = await start({ missesRenames: true });
  const { pr, head } = await world.open({ files: { README: 'edited\n' } });
  await world.push('main', { README: null, MOVED: 'hello\n' });
  const reason = expect.stringMatching(/rename.*merge main into it/);
  expect((await lane.read(pr)).readiness).toEqual({ kind: 'conflict', reason, otherwise: { kind: 'ready' } });
  expect(await lane.merges.merge(pr, head, MERGE_COMMIT)).toEqual({
    kind: 'refused',
    reason,
    forItsChanges: true,
  });
});

test.for([
  ['required_linear_history', 'merge', 'Require linear history'],
  ['required_signatures', 'linear', 'Require signed commits'],
] as const)('the rule %s forbids only `%s`', async ([type, method, setting]) => {
  const { lane, pr, head } = await start({ rulesets: [{ types: [type] }] });
  const naming = { remedy: expect.stringContaining(setting) };
  expect((await lane.rules.read('main')).forbidden).toEqual({ [method]: expect.objectContaining(naming) });
  await expect(lane.merges.merge(pr, head, { method, message: null })).rejects.toMatchObject({
    kind: 'rules',
    ...naming,
  });
});

const CODE_OWNERS = {
  required_approving_review_count: 0,
  required_review_thread_resolution: false,
  dismiss_stale_reviews_on_push: false,
  require_code_owner_review: true,
  require_last_push_approval: false,
};

test.for([
  ['code owners', { rulesets: [{ types: ['pull_request'], parameters: CODE_OWNERS }] }],
  ['a deployment', { rulesets: [{ types: ['required_deployments'] }] }],
  ['checks that the token cannot read', { readsCheckRuns: false }],
] as const)(
  'without a verdict, a rule on %s is met only where GitHub will judge the PR',
  async ([, traits]) => {
    const { world, lane, pr, head } = await start(traits);
    await world.protect({ checks: ['build'] });
    await world.postCheck(head, 'build', 'passed');
    const under = async (landing) => (await lane.readToLand(pr, landing)).readiness;
    await world.hideMergeability(pr, 2);
    expect([(await under('per_pr')).kind, (await under('batch_pr')).kind]).toEqual(['unknown', 'pending']);
    await world.push('main', { 'topic-1': 'theirs\n' });
    expect(await under('per_pr')).toMatchObject({ kind: 'conflict', otherwise: { kind: 'ready' } });
    expect(await under('batch_pr')).toMatchObject({ kind: 'conflict', otherwise: { kind: 'unmet' } });
  },
);

test("an App that opened a PR has its bot's address", async () => {
  const { world, lane, pr } = await start({ app: { id: 5, publicKey: '', installed: true } });
  world.state.pulls.get(pr).author = 'lane';
  expect((await lane.read(pr)).author).toEqual({
    login: 'lane[bot]',
    name: 'lane[bot]',
    email: '1+lane[bot]@users.noreply.127.0.0.1',
  });
});

async function startWithPulls(count: number) {
  const started = await start();
  const add = () =>
    started.world.state.addPull({ branch: 'topic-1', target: 'main', title: '', head: started.head }).number;
  return { ...started, add, prs: [started.pr, ...Array.from({ length: count - 1 }, add)] };
}

test('asks for fewer PRs at a time after a query times out, and for more again later', async () => {
  const { world, lane, prs } = await startWithPulls(12);
  const statuses = async () => {
    world.api.calls.length = 0;
    expect((await lane.forge.readPulls(prs, 'main')).size).toBe(12);
    return world.api.calls.filter((call) => call.body.query?.includes('query Pulls')).map((it) => it.status);
  };
  world.traits.mostPullsPerQuery = 4;
  expect(await statuses()).toContain(502);
  expect(await statuses()).toEqual([200, 200, 200, 200]);
  world.traits.mostPullsPerQuery = Infinity;
  await lane.clock.sleep(3_600_000);
  expect(await statuses()).toEqual([200]);
});

test('one PR that is too much for any query has its checks read apart', async () => {
  const { world, lane, head, prs } = await startWithPulls(2);
  await world.protect({ checks: ['build'] });
  await world.postCheck(head, 'build', 'passed');
  world.traits.heavy.add(prs[0]);
  const pulls = await lane.forge.readPulls(prs, 'main');
  expect([...pulls.values()].map((pull) => pull.readiness.kind)).toEqual(['ready', 'ready']);
});

test('an unchanged list costs nothing, and a PR on a new page is still seen', async () => {
  const { world, lane, add } = await startWithPulls(100);
  const first = await lane.pulls.listOpen();
  world.api.calls.length = 0;
  expect(await lane.pulls.listOpen()).toEqual(first);
  expect(new Set(world.api.calls.map((call) => call.status))).toEqual(new Set([304]));
  add();
  expect(await lane.pulls.listOpen()).toHaveLength(101);
});

test("waits for an App's new token to work, and sends no merge after such a wait", async () => {
  const { world, pr, head } = await start({ newTokenAnswers: [401, 404, 403] });
  const lane = await connectTo({ access: installApp(world), env: {} });
  expect(await lane.pulls.listOpen()).toHaveLength(1);
  expect(lane.clock.skippedMs()).toBe(43_000);
  expect(world.api.calls.filter((call) => call.path.endsWith('/access_tokens'))).toHaveLength(1);

  await lane.clock.sleep(50 * 60_000);
  expect((await lane.merges.merge(pr, head, MERGE_COMMIT)).kind).toBe('busy');
  expect(world.api.merges()).toEqual([]);

  world.traits.newTokenAnswers.push(401);
  lane.login.tokens.forget();
  await expect(lane.pulls.listOpen()).rejects.toThrow(/does not accept the token that it has just given/);
});
