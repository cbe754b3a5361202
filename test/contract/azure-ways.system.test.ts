import { describe, expect, test } from 'vitest';
import { policy, TYPES } from '../support/forges/azure/model.ts';
import { createAzureWorld } from '../support/forges/azure.ts';
import type { Protection } from '../support/forges/world.ts';
import { MERGE_COMMIT } from '../support/forges/connect-world.ts';
import { git } from '../support/origin.ts';
import { startWithPull } from './start.ts';

async function withPull(rules?: Protection) {
  const scene = await startWithPull(await createAzureWorld(), rules);
  return { ...scene, azure: scene.world.azure };
}

const BUILD_POLICY = 40;

describe('reading', () => {
  test('the head is the tip of the branch, and is not ready until it has been judged', async () => {
    const { world, azure, lane, pr, head, merge } = await withPull();
    // Its name begins with the first one's.
    await world.open({ branch: 'topic-10' });
    azure.trailing.set(pr, head);
    const pushed = await world.push(pr, { more: 'more\n' });
    expect(await lane.read(pr)).toMatchObject({ head: pushed, readiness: { kind: 'unknown' } });
    expect(await merge()).toEqual({ kind: 'head-moved' });
    expect((await lane.merges.merge(pr, pushed, MERGE_COMMIT)).kind).toBe('busy');
    expect(world.api.writes()).toEqual([]);
  });

  test("a fork's head is fetched from our own host, whatever the reply says", async () => {
    const { world, lane } = await withPull();
    const { pr, branch } = await world.open({ fork: true });
    const source = { ref: `refs/heads/${branch}`, url: `${world.api.url}/acme/Sandbox/_git/app-fork` };
    expect((await lane.read(pr)).source).toEqual(source);
    await world.deleteFork(pr);
    expect((await lane.read(pr)).readiness.kind).toBe('unmet');
  });

  test('a PR that is opened between two pages puts no other on the list twice', async () => {
    const { world, lane, head } = await withPull();
    const open = () => world.state.addPull({ branch: 'topic-1', target: 'main', title: '', head });
    for (let n = 0; n < 100; n++) open();
    world.api.after('read', open);
    expect(await lane.pulls.listOpen()).toHaveLength(101);
  });

  test('a PR of another repository does not exist here', async () => {
    const { world, lane, pr, merge } = await withPull();
    world.api.intercept(
      (call) => call.path.endsWith(`/pullRequests/${pr}`),
      async (_, proceed) => {
        const reply = (await proceed()) as { status: number; body: object };
        return { ...reply, body: { ...reply.body, repository: { id: 'another' } } };
      },
      Infinity,
    );
    expect(await lane.read(pr)).toBeUndefined();
    expect((await merge()).kind).toBe('refused');
    await lane.pulls.ensureClosed(pr);
    expect(world.api.writes()).toEqual([]);
  });

  test('a required build is met only by an approval of this head', async () => {
    const { azure, head, readiness } = await withPull({ checks: ['build'] });
    const context = { buildId: 1, lastMergeSourceCommitId: head };
    for (const [evaluation, kind] of [
      [null, 'pending'],
      [{ status: 'approved', context: { ...context, lastMergeSourceCommitId: 'a'.repeat(40) } }, 'pending'],
      [{ status: 'approved', context: { ...context, isExpired: true } }, 'unmet'],
      [{ status: 'broken', context }, 'unmet'],
      [{ status: 'somethingNew', context }, 'unmet'],
      [{ status: 'notApplicable' }, 'ready'],
      [{ status: 'approved', context: { ...context, buildIsNotCurrent: true } }, 'ready'],
    ] as const) {
      azure.forcedEvaluations.set(BUILD_POLICY, evaluation);
      expect((await readiness()).kind, JSON.stringify(evaluation)).toBe(kind);
    }
  });

  test('a build that expired with the target stands only if it had passed', async () => {
    const { world, azure, lane, pr, head } = await withPull({ checks: ['build'], upToDate: true });
    await world.postCheck(head, 'build', 'passed');
    await world.push('main', { moved: 'moved\n' });
    expect(await lane.read(pr)).toMatchObject({ behind: true, readiness: { kind: 'ready' } });
    await world.postCheck(head, 'build', 'failed');
    const context = { buildId: azure.builds()[0].id, isExpired: true };
    azure.forcedEvaluations.set(BUILD_POLICY, { status: 'queued', context });
    expect(await lane.read(pr)).toMatchObject({ behind: true, readiness: { kind: 'unmet' } });
  });

  test('optional and disabled policies have no say, and unknown required ones do', async () => {
    const { azure, readiness } = await withPull();
    const unknown = { id: 'a-new-type', displayName: 'Something new' };
    azure.forcedEvaluations.set(9, { status: 'rejected' });
    for (const fields of [{ isBlocking: false }, { isEnabled: false }]) {
      azure.extraPolicies = [policy(9, unknown, {}, fields)];
      expect((await readiness()).kind).toBe('ready');
    }
    azure.extraPolicies = [policy(9, unknown)];
    expect(await readiness()).toEqual({ kind: 'unmet', reason: expect.stringContaining('Something new') });
  });

  test('a required reviewer counts without any policy', async () => {
    const { azure, pr, readiness } = await withPull();
    azure.requiredReviewers.set(pr, [{ vote: 0 }]);
    expect((await readiness()).kind).toBe('unmet');
    azure.requiredReviewers.set(pr, [{ vote: 5 }]);
    expect((await readiness()).kind).toBe('ready');
  });

  test('takes two calls, and four more to read each PR; a merge takes four', async () => {
    const { world, lane, pr, merge } = await withPull({});
    await lane.forge.readPulls([pr, (await world.open()).pr, (await world.open()).pr], 'main');
    expect(world.api.calls.splice(0)).toHaveLength(2 + 4 * 3);
    await merge();
    expect(world.api.calls).toHaveLength(4);
  });

  test('a sign-in page, or the way to one, is a bad token', async () => {
    const { world, lane, pr } = await withPull();
    for (const reply of [
      { status: 203, body: '<html><title>Sign In</title></html>' },
      { status: 302, headers: { location: `${world.api.url}/_signin?realm=acme` } },
    ]) {
      world.api.fail('read', reply);
      await expect(lane.read(pr)).rejects.toMatchObject({ kind: 'auth' });
    }
    expect(world.api.calls).toHaveLength(2);
  });
});

describe('a build that has expired with time', () => {
  async function withExpiredBuild() {
    const scene = await withPull({ checks: ['build'] });
    await scene.world.postCheck(scene.head, 'build', 'passed');
    scene.azure.expired.add(scene.pr);
    return { ...scene, toLand: async () => (await scene.lane.readToLand(scene.pr, 'per_pr')).readiness };
  }

  test('is queued again for a PR that is to land, and by no other reading', async () => {
    const { world, head, readiness, toLand } = await withExpiredBuild();
    expect([(await readiness()).kind, world.api.writes()]).toEqual(['unmet', []]);
    expect([await toLand(), await toLand()]).toMatchObject(Array(2).fill({ kind: 'pending', started: true }));
    expect(world.api.writes()).toHaveLength(1);
    await world.postCheck(head, 'build', 'passed');
    expect((await toLand()).kind).toBe('ready');
  });

  test('is not queued twice while the evaluation lags, since that would cancel the new build', async () => {
    const { world, toLand } = await withExpiredBuild();
    world.api.fail('write', { status: 200, body: {} });
    expect([(await toLand()).kind, (await toLand()).kind]).toEqual(['pending', 'pending']);
    expect(world.api.writes()).toHaveLength(1);
  });

  test('is left alone while the PR waits for a person anyway', async () => {
    const { world, azure, pr, toLand } = await withExpiredBuild();
    azure.requiredReviewers.set(pr, [{ vote: 0 }]);
    expect([(await toLand()).kind, world.api.writes()]).toEqual(['unmet', []]);
  });

  test.for([403, 500])('holds only its own PR if the request gets %i', async (status) => {
    const { world, toLand } = await withExpiredBuild();
    world.api.fail('write', { status });
    expect(await toLand()).toEqual({
      kind: 'unmet',
      reason: expect.stringContaining('must be queued again'),
    });
    expect(world.api.writes()).toHaveLength(1);
  });
});

describe('a set-up on which nothing can land', () => {
  test('an account that is denied Contribute on the branch alone', async () => {
    const { azure, lane } = await withPull({});
    azure.deniedOnMain.lane = 4;
    expect((await lane.rules.read('main')).obstacle.remedy).toContain('Contribute');
    azure.missingScopes = ['accesscontrollists'];
    expect((await lane.rules.read('main')).obstacle).toBeNull();
  });

  test('a locked branch', async () => {
    const { azure, lane } = await withPull();
    azure.lockedBranches.add('main');
    expect((await lane.rules.read('main')).obstacle.reason).toContain('locked');
  });
});

describe('merging', () => {
  test('waits for a completion that takes a while', async () => {
    const { world, azure, pr, head, merge } = await withPull();
    azure.completionReads = 4;
    expect(await merge()).toEqual({ kind: 'merged', commit: world.tip() });
    expect(world.api.merges()).toEqual([{ pr, pin: head }]);
  });

  test('gives up waiting after a minute, and does not ask again while it is queued', async () => {
    const { world, azure, lane, merge } = await withPull();
    azure.completionReads = Infinity;
    expect((await merge()).kind).toBe('unconfirmed');
    expect(lane.clock.skippedMs()).toBeLessThan(65_000);
    expect((await merge()).kind).toBe('busy');
    expect(world.api.merges()).toHaveLength(1);
  });

  test('a message that is too long is cut, and keeps its subject and trailers', async () => {
    const { world, merge } = await withPull();
    const message = `fix: totals\n\n${'"Größe" '.repeat(1000)}\n\nHead: abc\n`;
    expect((await merge({ method: 'squash', message })).kind).toBe('merged');
    expect(git(world.path, 'log', '-1', '--format=%B', 'main')).toMatch(
      /^fix: totals\n\n"Größe".*…\n\nHead: abc$/,
    );
  });

  test('a completion that fails in the background is a refusal', async () => {
    const { world, azure, merge } = await withPull();
    azure.completionReads = 1;
    world.api.after('merge', () => world.push('main', { 'topic-1': 'theirs\n' }));
    expect(await merge()).toEqual({ kind: 'refused', reason: expect.stringContaining('conflicts') });
  });

  test('a token that expires after the call was accepted leaves the merge unconfirmed', async () => {
    const { world, merge } = await withPull();
    world.api.after('merge', () => world.expireToken());
    expect((await merge()).kind).toBe('unconfirmed');
  });

  test('Retry-After on an accepted merge delays the next call, and repeats none', async () => {
    const { world, lane, merge } = await withPull();
    world.api.intercept('merge', async (_, proceed) => ({
      ...((await proceed()) as { status: number }),
      headers: { 'retry-after': '20' },
    }));
    expect((await merge()).kind).toBe('merged');
    expect(lane.clock.skippedMs()).toBeGreaterThan(15_000);
    expect(world.api.merges()).toHaveLength(1);
  });

  test('tells a passing refusal from a lasting one', async () => {
    const { world, pr, merge } = await withPull({ reviews: 1 });
    await world.approve(pr);
    const typeKey = 'GitPullRequestUpdateRejectedByPolicyException';
    world.api.fail('merge', { status: 403, body: { typeKey, message: 'Policies are being evaluated' } });
    expect((await merge()).kind).toBe('busy');
    world.api.fail('merge', {
      status: 403,
      body: { message: 'TF401027: You need the Contribute permission' },
    });
    await expect(merge()).rejects.toMatchObject({
      kind: 'auth',
      message: expect.stringContaining('TF401027'),
    });
    world.api.before('merge', () => world.dismiss(pr));
    expect(await merge()).toEqual({ kind: 'refused', reason: expect.stringContaining('required policy') });
  });

  test.for([
    [{ allowSquash: true, allowRebase: true }, 'rules'],
    [{ useSquashMerge: true }, 'rules'],
    [{}, 'rules'],
    [{ useSquashMerge: false }, 'merged'],
    [{ allowNoFastForward: true, allowSquash: true }, 'merged'],
  ] as const)('under the merge types %j a merge ends as: %s', async ([settings, kind]) => {
    const { world, azure, lane, merge } = await withPull();
    azure.extraPolicies = [policy(9, TYPES.mergeTypes, settings)];
    expect((await lane.rules.read('main')).forbidden.merge === undefined).toBe(kind === 'merged');
    expect((await merge().catch((fault) => fault)).kind).toBe(kind);
    expect(world.tips()).toHaveLength(kind === 'merged' ? 2 : 1);
  });
});

describe('checks', () => {
  test('`required` means the pipelines and statuses of the required policies', async () => {
    const { azure, lane } = await withPull({ checks: ['build', 'merge-lane'] });
    azure.extraPolicies = [
      policy(8, TYPES.status, { statusGenre: 'scan', statusName: 'licences' }),
      policy(9, TYPES.status, { statusName: 'sometimes', policyApplicability: 1 }),
    ];
    expect((await lane.rules.read('main')).requiredChecks).toEqual(['build', 'scan/licences']);
    azure.missingScopes = ['build'];
    expect((await lane.rules.read('main')).requiredChecks[0]).toMatch(/^pipeline 40 .*cannot be read/);
  });

  test('sees statuses and the newest run of each pipeline on that commit alone', async () => {
    const { world, azure, lane, head } = await withPull();
    const run = (id: number, name: string, result: string, more = {}) => ({
      id,
      result,
      status: 'completed',
      definition: { id: name.length, name },
      sourceVersion: head,
      sourceBranch: 'refs/heads/lane/1',
      ...more,
    });
    azure.extraBuilds = [
      run(1, 'ci', 'succeeded'),
      run(2, 'ci', 'failed'),
      run(3, 'e2e', 'succeeded', { status: 'inProgress' }),
      run(4, 'docs', 'partiallySucceeded'),
      run(5, 'bench', 'canceled'),
      ...Array.from({ length: 30 }, (_, n) => run(6 + n, 'ci', 'succeeded', { sourceVersion: world.tip() })),
    ];
    await world.postCheck(head, 'scan/licences', 'passed');
    expect((await lane.checks.read(head)).map(({ name, state }) => `${name} ${state}`)).toEqual([
      'scan/licences passed',
      'ci failed',
      'e2e pending',
      'docs skipped',
      'bench aborted',
    ]);
    azure.missingScopes = ['build'];
    await expect(lane.checks.read(head)).rejects.toMatchObject({ kind: 'auth' });
  });

  test('a commit that has not been pushed has none', async () => {
    const { lane } = await withPull();
    expect(await lane.checks.read('a'.repeat(40) as never)).toEqual([]);
  });
});

describe('tags and notices', () => {
  test('a label is found and removed whatever its case', async () => {
    const { world, lane, pr, head } = await withPull();
    await world.label(pr, 'Lane');
    expect(await lane.labels.lastSet({ pr, head }, 'lane')).toMatchObject({ mayMerge: true });
    await lane.labels.ensureRemoved(pr, 'lane');
    expect((await world.pull(pr)).labels).toEqual([]);
  });

  test('a tag counts only with an unedited comment that says so and nothing else', async () => {
    const { world, azure, lane, pr, head } = await withPull();
    const lastSet = () => lane.labels.lastSet({ pr, head }, 'lane');
    azure.signsTags = false;
    await world.label(pr, 'lane');
    await world.comment(pr, 'Do not write /lane yet');
    expect(await lastSet()).toBeNull();
    const id = await world.comment(pr, ' /Lane\n');
    expect(await lastSet()).toMatchObject({
      by: 'stranger@example.invalid',
      mayMerge: false,
      headCameFirst: true,
    });
    await world.editComment(pr, id, '/lane');
    expect(await lastSet()).toBeNull();
  });

  test('the right to merge is Contribute on the target branch, and doubt means no', async () => {
    const { world, azure, lane, pr, head } = await withPull();
    await world.label(pr, 'lane');
    const mayMerge = async () => (await lane.labels.lastSet({ pr, head }, 'lane')).mayMerge;
    azure.deniedOnMain.maintainer = 4;
    expect(await mayMerge()).toBe(false);
    await world.retarget(pr, 'release');
    expect(await mayMerge()).toBe(true);
    azure.missingScopes = ['accesscontrollists'];
    expect(await mayMerge()).toBe(false);
    expect(lane.logger.lines.filter(({ level }) => level === 'warn')).toHaveLength(1);
    world.api.before(
      (call) => call.path.endsWith('/identities'),
      () => world.expireToken(),
    );
    await expect(mayMerge()).rejects.toMatchObject({ kind: 'auth' });
  });

  test('says whether its account could bypass the policies', async () => {
    const { azure, lane } = await withPull();
    azure.rights.lane += 32_768;
    expect(await lane.account.read()).toEqual({ name: 'lane', mayWrite: true, admin: true });
    azure.missingScopes = ['accesscontrollists'];
    expect(await lane.account.read()).toEqual({ name: 'lane', mayWrite: null, admin: null });
  });

  test('a comment holds no PR back, and no text becomes a mention or markup', async () => {
    const { world, lane, pr, readiness } = await withPull({});
    const body = '@<'.repeat(lane.notices.bodyLimit);
    await lane.notices.ensureComment({ pr, topic: 'failure', body });
    expect((await readiness()).kind).toBe('ready');
    expect((await world.comments(pr))[0]).not.toContain('@<');
    await lane.notices.ensureIssue({ topic: 'flake', title: 'Flaky', body: '</pre><script>' });
    expect((await world.issues())[0].body).toContain('<pre>&lt;/pre&gt;&lt;script&gt;</pre>');
    await world.close(pr);
    await lane.pulls.ensureOpen({ branch: 'topic-1', target: 'main', title: 'Batch', body });
  });

  test('finds its work item among more than one call can fetch', async () => {
    const { world, lane } = await withPull();
    for (let number = 1000; number < 1250; number++) {
      world.state.issues.push({ number, title: 'Other', body: '', by: 'lane', open: true });
    }
    await lane.notices.ensureIssue({ topic: 'flake', title: 'Flaky', body: 'Once' });
    await lane.notices.ensureIssue({ topic: 'flake', title: 'Flaky', body: 'Twice' });
    expect((await world.issues()).slice(250)).toEqual([
      { title: 'Flaky', body: expect.stringContaining('Twice') },
    ]);
  });
});
