import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { LaneFault } from '../../src/domain/errors.ts';
import { connectTo } from '../support/forges/connect-world.ts';
import { USERS } from '../support/forges/gitlab/model.ts';
import { createGitLabWorld } from '../support/forges/gitlab.ts';
import type { Protection } from '../support/forges/world.ts';
import { git } from '../support/origin.ts';
import { startWithPull } from './start.ts';

async function withPull(rules?: Protection) {
  const scene = await startWithPull(await createGitLabWorld(), rules);
  const { world, pr } = scene;
  return {
    ...scene,
    gitlab: world.gitlab,
    /** Changes what the reads of the merge request itself say. */
    reword: (changes: object) =>
      world.api.intercept(
        (call) => call.method === 'GET' && call.path.endsWith(`/merge_requests/${pr}`),
        async (_, proceed) => {
          const reply = (await proceed()) as { status: number; body: object };
          return { ...reply, body: { ...reply.body, ...changes } };
        },
        Infinity,
      ),
  };
}

describe('readiness', () => {
  test('need_rebase hides no pipeline, approval or thread', async () => {
    const { world, gitlab, lane, pr, head, readiness } = await withPull({
      upToDate: true,
      checks: ['build'],
    });
    await world.push('main', { moved: 'moved\n' });
    expect(await lane.read(pr)).toMatchObject({
      behind: true,
      readiness: { kind: 'pending', started: false },
    });
    await world.postCheck(head, 'build', 'failed');
    expect((await readiness()).kind).toBe('unmet');
    await world.postCheck(head, 'build', 'skipped');
    expect((await readiness()).kind).toBe('unmet');
    gitlab.settings.allow_merge_on_skipped_pipeline = true;
    expect(await lane.read(pr)).toMatchObject({ behind: true, readiness: { kind: 'ready' } });

    gitlab.forcedStatus.set(pr, 'need_rebase');
    gitlab.unresolved.add(pr);
    expect(await readiness()).toEqual({ kind: 'unmet', reason: 'it has unresolved threads' });
    gitlab.unresolved.clear();
    await world.protect({ upToDate: true, checks: ['build'], reviews: 1 });
    expect(await readiness()).toEqual({ kind: 'unmet', reason: 'it lacks required approvals' });
  });

  test("where GitLab will not judge it, need_rebase hides no pipeline that the project's group may require", async () => {
    const { world, gitlab, lane, pr, head } = await withPull({ upToDate: true });
    gitlab.groupRequiresPipeline = true;
    await world.postCheck(head, 'build', 'failed');
    await world.push('main', { moved: 'moved\n' });
    expect((await lane.readToLand(pr, 'batch_pr')).readiness.kind).toBe('unmet');
    expect((await lane.readToLand(pr, 'per_pr')).readiness.kind).toBe('ready');
    await world.postCheck(head, 'build', 'passed');
    expect((await lane.readToLand(pr, 'batch_pr')).readiness.kind).toBe('ready');
  });

  test('while GitLab is checking, only a merge request that it will judge itself has all else met', async () => {
    const { world, lane, pr } = await withPull();
    await world.requestChanges(pr);
    await world.hideMergeability(pr, 2);
    expect((await lane.readToLand(pr, 'per_pr')).readiness.kind).toBe('unknown');
    expect((await lane.readToLand(pr, 'push')).readiness.kind).toBe('pending');
  });

  test('a merged results pipeline counts only for the head that it merged', async () => {
    const { world, gitlab, pr, head, readiness } = await withPull({ upToDate: true, checks: ['build'] });
    const base = await world.push('main', { moved: 'moved\n' });
    const sha = git(world.path, 'commit-tree', world.tree(), '-p', base, '-p', head, '-m', 'Trial');
    const jobs = [{ id: 1, name: 'build', status: 'success' }];
    const ref = `refs/merge-requests/${pr}/merge`;
    gitlab.extraPipelines.push({ id: 1, sha, sourceSha: head, ref, source: 'merge_request_event', jobs });
    expect((await readiness()).kind).toBe('ready');
    await world.push(pr, { more: 'more\n' });
    expect(await readiness()).toMatchObject({ kind: 'pending', started: false });
  });

  test('the free edition counts no approvals, and an empty answer is not taken for it', async () => {
    const { world, readiness } = await withPull({ upToDate: true });
    await world.push('main', { moved: 'moved\n' });
    const approvals = (call) => call.path.endsWith('/approvals');
    world.api.fail(approvals, { status: 200, body: { approved: false, approved_by: [] } });
    expect((await readiness()).kind).toBe('ready');
    world.api.fail(approvals, { status: 200, body: {} });
    await expect(readiness()).rejects.toThrow(LaneFault);
  });

  test('a status or a state that the lane does not know is unmet', async () => {
    const { gitlab, pr, readiness, reword } = await withPull();
    for (const status of ['something_new', 'constructor', '']) {
      gitlab.forcedStatus.set(pr, status);
      expect(await readiness()).toEqual({ kind: 'unmet', reason: expect.stringContaining(`"${status}"`) });
    }
    gitlab.forcedStatus.clear();
    reword({ state: 'archived' });
    expect((await readiness()).kind).toBe('unmet');
  });

  test('a merge request that is still being prepared has the head of its branch', async () => {
    const { lane, pr, head, reword } = await withPull();
    reword({ sha: null, detailed_merge_status: 'preparing' });
    expect(await lane.read(pr)).toMatchObject({ head, readiness: { kind: 'unknown' } });
  });

  test('takes one call for the project, one to read each merge request and three to merge it', async () => {
    const { world, lane, pr, merge } = await withPull();
    await lane.forge.readPulls([pr, (await world.open()).pr, (await world.open()).pr], 'main');
    expect(world.api.calls.splice(0)).toHaveLength(1 + 3);
    await merge();
    expect(world.api.calls).toHaveLength(3);
  });
});

describe('a set-up on which nothing can land', () => {
  test('an account that may not merge into the branch', async () => {
    const { gitlab, lane } = await withPull({});
    gitlab.hidesProtection = true;
    expect((await lane.rules.read('main')).obstacle).toBeNull();
    gitlab.laneMayMerge = false;
    expect((await lane.rules.read('main')).obstacle.reason).toContain('may not merge');
  });

  test("the same before the first merge request, by the branch's protection", async () => {
    const world = await createGitLabWorld();
    await world.protect({});
    const { rules } = await connectTo(world);
    expect((await rules.read('main')).obstacle).toBeNull();
    world.gitlab.mergeGrants = [{ access_level: 40 }];
    expect((await rules.read('main')).obstacle.reason).toContain('may not merge');
    world.gitlab.hidesProtection = true;
    expect((await rules.read('main')).obstacle.remedy).toContain('Open a merge request');
  });

  test('a token that may only read', async () => {
    const { gitlab, lane } = await withPull();
    gitlab.tokenScopes = ['read_api', 'write_repository'];
    expect((await lane.account.read()).mayWrite).toBe(false);
  });

  test.for([{ archived: true }, { merge_requests_access_level: 'disabled' }])('%j', async (settings) => {
    const { gitlab, lane } = await withPull();
    gitlab.settings = settings;
    expect((await lane.rules.read('main')).obstacle.reason).toContain('archived');
  });

  test('a branch rule that requires squashing, which a maintainer can read', async () => {
    const { gitlab, lane, pr } = await withPull({});
    gitlab.squash.add(pr);
    gitlab.roles.lane = 40;
    gitlab.branchSquash = 'default_on';
    expect((await lane.rules.read('main')).forbidden.merge).toBeUndefined();
    gitlab.branchSquash = 'always';
    expect((await lane.rules.read('main')).forbidden.merge.remedy).toContain('Branch rules');
  });

  test('the same for a developer, to whom only a merge request shows it', async () => {
    const { world, gitlab, lane, pr, merge } = await withPull({});
    gitlab.squash.add(pr);
    gitlab.branchSquash = 'always';
    await expect(merge()).rejects.toMatchObject({ kind: 'rules' });
    expect((await lane.rules.read('main')).forbidden.merge.remedy).toContain('Branch rules');
    expect(world.api.merges()).toEqual([]);
  });

  test("a branch rule that allows a plain merge lifts the project's demand for a squash", async () => {
    const { gitlab, lane, merge } = await withPull({});
    gitlab.settings = { squash_option: 'always' };
    gitlab.branchSquash = 'default_off';
    expect((await lane.rules.read('main')).forbidden.merge).toBeUndefined();
    expect((await merge()).kind).toBe('merged');
  });
});

describe('merging', () => {
  test.for([
    [{ merge_method: 'ff' }, 'Fast-forward merge'],
    [{ merge_method: 'something_new' }, 'merge method'],
    [{ squash_option: 'always' }, 'requires squashing'],
    [{ merge_trains_enabled: true, merge_pipelines_enabled: true }, 'merge_trains_enabled'],
  ] as const)('%j is named, and gets no merge call', async ([settings, named]) => {
    const { world, gitlab, lane, merge } = await withPull();
    gitlab.settings = settings;
    const { obstacle, forbidden } = await lane.rules.read('main');
    expect((obstacle ?? forbidden.merge).reason).toContain(named);
    await expect(merge()).rejects.toMatchObject({ kind: 'rules', message: expect.stringContaining(named) });
    expect(world.api.writes()).toEqual([]);
  });

  test('clears the squash flag first, and does not merge while it stays set', async () => {
    const { world, gitlab, pr, head, merge } = await withPull();
    gitlab.squash.add(pr);
    world.api.fail('write', { status: 200, body: { squash: true } });
    world.api.fail('write', { status: 403, body: { message: '403 Forbidden' } });
    expect([(await merge()).kind, (await merge()).kind]).toEqual(['refused', 'refused']);
    expect(world.api.merges()).toEqual([]);
    expect((await merge()).kind).toBe('merged');
    expect(world.api.calls.at(-1).body).toEqual({ sha: head, should_remove_source_branch: false });
  });

  test('a squash gets a merge commit on top unless the project fast-forwards, and both have the message', async () => {
    const { world, merge } = await withPull({ methods: ['squash'] });
    const before = await world.push('main', { moved: 'moved\n' });
    expect(await merge({ method: 'squash', message: 'fix: totals\n' })).toEqual({
      kind: 'merged',
      commit: world.tip(),
    });
    expect(git(world.path, 'rev-parse', 'main^1')).toBe(before);
    expect(git(world.path, 'log', '--format=%s', `${before}..main`)).toBe('fix: totals\nfix: totals');
  });

  test('under the fast-forward method a squash must be up to date too', async () => {
    const { world, lane, pr, merge } = await withPull({ methods: ['squash'], noMergeCommits: true });
    await world.push('main', { moved: 'moved\n' });
    expect(await lane.rules.read('main')).toMatchObject({
      upToDate: true,
      upToDateSetting: expect.stringContaining('Fast-forward'),
    });
    expect(await lane.read(pr)).toMatchObject({ behind: true, readiness: { kind: 'ready' } });
    expect((await merge({ method: 'squash', message: null })).kind).toBe('behind');
  });

  test('sends no squash that a branch rule would turn into a plain merge', async () => {
    const { world, gitlab, lane, merge } = await withPull({});
    gitlab.branchSquash = 'never';
    await expect(merge({ method: 'squash', message: null })).rejects.toMatchObject({ kind: 'rules' });
    expect((await lane.rules.read('main')).forbidden.squash.remedy).toContain('Branch rules');
    expect(world.api.merges()).toEqual([]);
  });

  test('never lets automatic rebase rewrite a head', async () => {
    const { world, gitlab, lane, pr, merge } = await withPull({ upToDate: true });
    gitlab.automaticRebase = true;
    await world.push('main', { moved: 'moved\n' });
    expect(await lane.read(pr)).toMatchObject({ behind: true, readiness: { kind: 'ready' } });
    expect((await merge()).kind).toBe('behind');
    expect(world.api.writes()).toEqual([]);
  });

  test('401 is a missing right, unless the token itself has gone bad', async () => {
    const { world, gitlab, merge } = await withPull();
    gitlab.laneMayMerge = false;
    await expect(merge()).rejects.toThrow('may not merge');
    gitlab.laneMayMerge = true;
    world.api.before('merge', async () => writeFileSync(world.access.tokenFile, await world.expireToken()));
    expect((await merge()).kind).toBe('busy');
    world.api.before('merge', () => world.expireToken());
    await expect(merge()).rejects.toMatchObject({ kind: 'auth' });
  });

  test('a token that may only read is a fault of the lane', async () => {
    const { world, merge } = await withPull();
    world.api.fail('merge', { status: 403, body: { error: 'insufficient_scope' } });
    await expect(merge()).rejects.toMatchObject({ kind: 'auth' });
  });

  test.for([405, 422])('%i is busy while nothing stands in the way', async (status) => {
    const { world, merge } = await withPull();
    world.api.fail('merge', { status, body: { message: 'Branch cannot be merged' } }, 2);
    expect(await merge()).toEqual({ kind: 'busy', reason: expect.stringContaining('cannot be merged') });
    expect((await merge()).kind).toBe('busy');
    expect((await merge()).kind).toBe('merged');
    expect(world.api.merges()).toHaveLength(3);
  });

  test('an outage after a refusal is not taken for a lost merge', async () => {
    const { world, merge } = await withPull({ reviews: 1 });
    world.api.after('merge', () => world.api.fail('read', { status: 503 }, Infinity));
    expect((await merge()).kind).toBe('busy');
  });
});

describe('checks', () => {
  const job = (id: number, name: string, status: string, more = {}) => ({ id, name, status, ...more });

  async function withPipelines(...pipelines: object[]) {
    const { world, gitlab, lane, head } = await withPull({ checks: ['build'] });
    const defaults = { sha: head, ref: 'lane/1', source: 'push', jobs: [] };
    gitlab.extraPipelines = pipelines.map((one, at) => ({ ...defaults, id: at + 1, ...one }));
    const states = async () => (await lane.checks.read(head)).map(({ name, state }) => `${name} ${state}`);
    return { world, gitlab, lane, head, states };
  }

  test('`required` means the newest pipeline as a whole', async () => {
    const optional = { allow_failure: true };
    const { lane, states } = await withPipelines(
      { jobs: [job(1, 'build', 'failed')] },
      {
        jobs: [
          job(2, 'build', 'success'),
          job(3, 'lint', 'failed', optional),
          job(4, 'ship', 'manual', optional),
        ],
      },
    );
    expect((await lane.rules.read('main')).requiredChecks).toEqual(['pipeline']);
    expect(await states()).toEqual(['build passed', 'lint failed', 'ship skipped', 'pipeline passed']);
  });

  test('a pipeline that waits for a person is pending', async () => {
    const { states } = await withPipelines({ jobs: [job(1, 'approve', 'manual')] });
    expect(await states()).toEqual(['approve pending', 'pipeline pending']);
  });

  test('a status from outside is a check, but never a pipeline', async () => {
    const { gitlab, states } = await withPipelines({ source: 'external', jobs: [job(1, 'cla', 'success')] });
    expect(await states()).toEqual(['cla passed']);
    gitlab.extraPipelines.push({
      ...gitlab.extraPipelines[0],
      id: 2,
      source: 'push',
      jobs: [job(2, 'build', 'running')],
    });
    expect(await states()).toEqual(['cla passed', 'build pending', 'pipeline pending']);
  });

  test('a broken runner says nothing about the code, and a failure links to its job', async () => {
    const broken = job(1, 'build', 'failed', { failure_reason: 'runner_system_failure' });
    const { gitlab, lane, head, states } = await withPipelines({ jobs: [broken] });
    expect(await states()).toEqual(['build aborted', 'pipeline aborted']);
    gitlab.extraPipelines[0].jobs.push(job(2, 'test', 'failed', { failure_reason: 'script_failure' }));
    expect((await lane.checks.read(head)).slice(1)).toMatchObject([
      { name: 'test', state: 'failed', url: expect.stringMatching(/jobs\/2$/) },
      { name: 'pipeline', state: 'failed', summary: expect.stringContaining('test: script_failure') },
    ]);
  });

  test("only the reasons for a failure that are known to be the code's make a job red", async () => {
    const { gitlab, states } = await withPipelines({});
    for (const [failure_reason, state] of [
      ['stuck_pending_no_matching_runners', 'aborted'],
      ['stuck_pending_with_matching_runners', 'aborted'],
      ['no_updates_running', 'aborted'],
      ['no_updates_canceling', 'aborted'],
      ['runner_external_dependency_failure', 'aborted'],
      ['runner_interrupted', 'aborted'],
      ['unknown_failure', 'aborted'],
      ['something_new', 'aborted'],
      ['job_execution_timeout', 'failed'],
      ['server_timeout_running', 'failed'],
      // A trigger job is not in the list of jobs.
      [undefined, 'failed'],
    ]) {
      gitlab.extraPipelines[0].jobs = [job(1, 'build', 'failed', { failure_reason })];
      expect(await states(), failure_reason).toEqual([`build ${state}`, `pipeline ${state}`]);
    }
  });

  test('a job retried between two pages does not hide another', async () => {
    const jobs = Array.from({ length: 120 }, (_, n) => job(n, `job ${n}`, n === 100 ? 'failed' : 'success'));
    const { world, states } = await withPipelines({ jobs });
    world.api.after(
      (call) => call.path.endsWith('/statuses'),
      () => jobs.push({ ...jobs.shift(), id: 999 }),
    );
    expect(await states()).toContain('job 100 failed');
  });
});

describe('labels and notes', () => {
  test('a label is found and removed whatever its case', async () => {
    const { world, lane, pr, head } = await withPull();
    await world.label(pr, 'Lane');
    expect(await lane.labels.lastSet({ pr, head }, 'lane')).toMatchObject({ mayMerge: true });
    await lane.labels.ensureRemoved(pr, 'lane');
    expect((await world.pull(pr)).labels).toEqual([]);
  });

  test("the right to merge follows the branch's protection", async () => {
    const { world, gitlab, lane, pr, head } = await withPull();
    gitlab.roles.stranger = 30;
    await world.label(pr, 'lane', 'stranger');
    const mayMerge = async () => (await lane.labels.lastSet({ pr, head }, 'lane')).mayMerge;
    expect(await mayMerge()).toBe(true);
    await world.protect({});
    gitlab.groups.set(5, [USERS.stranger]);
    for (const [grant, admitted] of [
      [{ access_level: 0 }, false],
      [{ access_level: 40 }, false],
      [{ access_level: 30, user_id: USERS.lane }, false],
      [{ access_level: 30, deploy_key_id: 1 }, false],
      [{ access_level: 30, group_id: 6 }, false],
      [{ access_level: 40, group_id: 5 }, true],
      [{ access_level: 40, user_id: USERS.stranger }, true],
      [{ access_level: 30 }, true],
    ] as const) {
      gitlab.mergeGrants = [grant];
      expect(await mayMerge(), JSON.stringify(grant)).toBe(admitted);
    }
    gitlab.roles.stranger = 0;
    expect(await mayMerge()).toBe(false);
  });

  test("where the branch's protection cannot be read, only a maintainer's label counts", async () => {
    const { world, gitlab, lane, pr, head } = await withPull({});
    gitlab.hidesProtection = true;
    gitlab.roles.stranger = 30;
    await world.label(pr, 'one', 'admin');
    await world.label(pr, 'other', 'stranger');
    const mayMerge = async (label: string) => (await lane.labels.lastSet({ pr, head }, label)).mayMerge;
    expect([await mayMerge('one'), await mayMerge('other')]).toEqual([true, false]);
  });

  test("the lane's status touches no pipeline", async () => {
    const { world, lane, pr, head } = await withPull({ checks: ['build'] });
    await lane.notices.ensureStatus({ pr, commit: head, state: 'success', description: 'Passed', url: null });
    expect(world.api.writes().map(({ kind }) => kind)).toEqual(['comment']);
    expect(await lane.checks.read(head)).toEqual([]);
  });

  test('no text runs a quick action, and no title or status mentions anyone', async () => {
    const { world, gitlab, lane, pr, head } = await withPull();
    const body = '/merge\n````\n```\n/close\n\r/approve\n````';
    await lane.notices.ensureComment({ pr, topic: 'failure', body });
    await lane.notices.ensureComment({
      pr,
      topic: 'failure',
      body: '/\n'.repeat(lane.notices.bodyLimit) + body,
    });
    await lane.notices.ensureIssue({ topic: 'flake', title: 'Flaky: @all', body });
    await lane.notices.ensureStatus({
      pr,
      commit: head,
      state: 'failure',
      description: '` @all\n/merge',
      url: null,
    });
    await world.close(pr);
    await lane.pulls.ensureOpen({ branch: 'topic-1', target: 'main', title: 'Batch', body });
    expect(gitlab.quickActions).toEqual([]);
    expect((await world.issues())[0].title).not.toContain('@all');
    expect((await world.statuses(head))[0].summary).toBe("' @all /merge");
  });
});
