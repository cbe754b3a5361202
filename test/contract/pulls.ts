import { execa } from 'execa';
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/domain/limits.ts';
import { LANE_STATUS } from '../../src/domain/pulls.ts';
import { scratchDir, until } from '../support/basics.ts';
import { gitEnv } from '../support/origin.ts';
import type { CreateWorld } from './forge-contract.ts';
import { letTimePass, start } from './start.ts';

export function pullContract(createWorld: CreateWorld) {
  test('reads and lists PRs, leaves out those that do not exist, and writes nothing', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const parent = await world.open({ branch: 'fix/ü#1' });
    const child = await world.open({ target: parent.branch });
    const closed = await world.open();
    await world.label(parent.pr, 'needs care');
    await world.close(closed.pr);
    expect(await readiness(parent.pr)).toEqual({ kind: 'ready' });

    const pulls = await lane.forge.readPulls([parent.pr, child.pr, closed.pr, 999, 2 ** 40], 'main');
    expect(new Set(pulls.keys())).toEqual(new Set([parent.pr, child.pr, closed.pr]));
    const summary = { ...parent, target: 'main', labels: ['needs care'] };
    expect(pulls.get(parent.pr)).toMatchObject({
      ...summary,
      state: 'open',
      behind: false,
      inForgeStack: false,
    });
    expect(pulls.get(child.pr).target).toBe(parent.branch);
    expect(pulls.get(closed.pr).state).toBe('closed');
    const open = await lane.pulls.listOpen();
    expect(open).toHaveLength(2);
    expect(open.find(({ pr }) => pr === parent.pr)).toMatchObject(summary);
    expect(world.api.writes()).toEqual([]);
  });

  test("reads a PR's author, and its description with its lines and no secret", async () => {
    const { world, lane } = await start(createWorld);
    const body = `Why\r\n\r\n  - \u001b[31mbecause\n${world.token}`;
    const described = await lane.read((await world.open({ title: 'fix: totals', body, fork: true })).pr);
    expect(described).toMatchObject({
      title: 'fix: totals',
      body: expect.stringMatching(/^Why\n\n {2}- because\n/),
      author: {
        login: expect.stringContaining('stranger'),
        name: expect.stringContaining('stranger'),
        email: expect.stringMatching(/stranger@/),
      },
    });
    expect(described.body).not.toContain(world.token);
    expect((await lane.read((await world.open()).pr)).body).toBe('');
    const long = await world.open({ body: 'word '.repeat(LIMITS.descriptionChars) });
    expect((await lane.read(long.pr)).body).toHaveLength(LIMITS.descriptionChars);
  });

  test('lists and reads what people know a PR by, and what it depends on', async () => {
    const { world, lane } = await start(createWorld);
    const body = `<!-- Depends-On: #123 -->\n${'word '.repeat(LIMITS.descriptionChars / 4)}\n\nDepends-On: #7`;
    const { pr } = await world.open({ title: 'fix: totals', body, fork: true });
    const pull = await lane.read(pr);
    expect(pull).toMatchObject({ dependsOn: ['#7'], url: expect.stringMatching(`^http.*/app.*/${pr}$`) });
    expect(await lane.pulls.listOpen()).toMatchObject([
      { title: 'fix: totals', url: pull.url, author: { login: pull.author.login } },
    ]);
    expect(lane.notices.mention(pr)).toBe(['gitlab', 'azure'].includes(world.name) ? `!${pr}` : `#${pr}`);
  });

  test('the revision changes with reviews, the draft state and the description', async () => {
    const { world, lane } = await start(createWorld);
    await world.protect({ reviews: 1 });
    const { pr } = await world.open();
    const revision = async () => (await lane.pulls.listOpen())[0].revision;
    for (const change of [
      () => world.requestChanges(pr),
      () => world.dismiss(pr),
      () => world.approve(pr),
      () => world.setDraft(pr, true),
      () => world.describe(pr, 'Depends-On: #7'),
    ]) {
      await letTimePass(world);
      const before = await revision();
      expect(await revision()).toBe(before);
      await change();
      expect(await revision(), String(change)).not.toBe(before);
    }
  });

  test('reads whether a branch needs approvals', async () => {
    const { world, lane } = await start(createWorld);
    const rules = () => lane.rules.readApprovalRules('main');
    expect(await rules()).toEqual({
      required: false,
      survivesPush: true,
      setting: expect.stringMatching(/approv/),
    });
    await world.protect({ reviews: 1 });
    // Gitea shows the second only to admins.
    expect(await rules()).toMatchObject({
      required: true,
      survivesPush: world.name === 'gitea' ? null : true,
    });
  });

  test('sees a new head and a new target', async () => {
    const { world, lane } = await start(createWorld);
    const { pr } = await world.open();
    await lane.read(pr);
    const head = await world.push(pr, { more: 'more\n' });
    await world.retarget(pr, 'release');
    expect(await lane.read(pr)).toMatchObject({ head, target: 'release' });
  });

  test('a PR from a fork has no branch of ours, even once the fork is deleted', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr, head } = await world.open({ fork: true });
    const other = await world.open();
    expect(await readiness(pr)).toEqual({ kind: 'ready' });
    expect(await lane.read(pr)).toMatchObject({ head, branch: null });
    expect((await lane.pulls.listOpen()).find((pull) => pull.pr === pr).branch).toBeNull();
    await world.deleteFork(pr);
    const pulls = await lane.forge.readPulls([pr, other.pr], 'main');
    expect(pulls.get(pr).branch).toBeNull();
    expect(pulls.get(other.pr).head).toBe(other.head);
    expect((await lane.pulls.listOpen()).map((pull) => pull.pr)).toContain(other.pr);
  });

  test('with its login, git finds each head where the PR says, and pushes to all but a protected branch', async () => {
    const { world, lane } = await start(createWorld);
    await world.protect({});
    const [own, fork] = [await world.open(), await world.open({ fork: true })];
    const header = `Authorization: Basic ${btoa(`${lane.login.user}:${await lane.login.tokens.current()}`)}`;
    const run = execa({ cwd: scratchDir(), env: { ...gitEnv, GIT_TERMINAL_PROMPT: '0' } });
    const git = (...args: string[]) => run('git', ['-c', `http.extraHeader=${header}`, ...args]);
    await git('init', '--bare');
    for (const { pr, head } of [own, fork]) {
      const { source } = await lane.read(pr);
      await git('fetch', source.url ?? world.access.repo, source.ref);
      expect((await git('rev-parse', 'FETCH_HEAD')).stdout).toBe(head);
    }
    await git('push', world.access.repo, `+${fork.head}:refs/heads/${own.branch}`);
    await until(async () => (await lane.read(own.pr)).head === fork.head);
    await expect(git('push', world.access.repo, `${own.head}:refs/heads/main`)).rejects.toThrow(/protected/i);
  });

  test('a draft is not ready', async () => {
    const { world, readiness } = await start(createWorld);
    const { pr } = await world.open({ draft: true });
    expect(await readiness(pr)).toEqual({
      kind: 'unmet',
      reason: expect.stringMatching(/draft/i),
      showsInList: true,
    });
    await world.setDraft(pr, false);
    expect(await readiness(pr)).toEqual({ kind: 'ready' });
  });

  test('follows required reviews as they are given and withdrawn', async () => {
    const { world, readiness } = await start(createWorld);
    await world.protect({ reviews: 1 });
    const { pr } = await world.open();
    expect(await readiness(pr)).toEqual({
      kind: 'unmet',
      reason: expect.stringMatching(/approv|review/i),
      showsInList: true,
    });
    await world.approve(pr);
    expect((await readiness(pr)).kind).toBe('ready');
    await world.dismiss(pr);
    expect((await readiness(pr)).kind).toBe('unmet');
    await world.approve(pr);
    await world.requestChanges(pr);
    expect((await readiness(pr)).kind).toBe('unmet');
  });

  test('follows required checks, on the current head only', async () => {
    const { world, readiness } = await start(createWorld);
    await world.protect({ checks: ['build'] });
    const { pr, head } = await world.open();
    expect(await readiness(pr)).toMatchObject({ kind: 'pending', started: false });
    await world.postCheck(head, 'build', 'pending');
    expect(await readiness(pr)).toMatchObject({ kind: 'pending', started: true });
    await world.postCheck(head, 'build', 'failed');
    expect(await readiness(pr)).toEqual({ kind: 'unmet', reason: expect.any(String) });
    await world.postCheck(head, 'build', 'passed');
    expect((await readiness(pr)).kind).toBe('ready');
    await world.push(pr, { more: 'more\n' });
    expect((await readiness(pr)).kind).toBe('pending');
  });

  test("the lane's own status never counts, even where it is required", async () => {
    const { world, lane, readiness } = await start(createWorld);
    await world.protect({ checks: ['build', LANE_STATUS] });
    const { pr, head } = await world.open();
    await lane.notices.ensureStatus({ pr, commit: head, state: 'success', description: 'Passed', url: null });
    expect((await readiness(pr)).kind).toBe('pending');
    await world.postCheck(head, 'build', 'passed');
    await lane.notices.ensureStatus({ pr, commit: head, state: 'pending', description: 'Queued', url: null });
    expect((await readiness(pr)).kind).toBe('ready');
  });

  test('unknown mergeability is neither ready nor a conflict, and a conflict is never ready', async () => {
    const { world, lane, readiness } = await start(createWorld);
    const { pr } = await world.open({ files: { README: 'mine\n' } });
    await readiness(pr);
    await world.hideMergeability(pr, 1);
    expect((await lane.read(pr)).readiness.kind).toBe('unknown');
    expect((await readiness(pr)).kind).toBe('ready');
    await world.push('main', { README: 'theirs\n' });
    await until(async () => (await lane.read(pr)).readiness.kind !== 'ready');
    expect(['conflict', 'unknown']).toContain((await lane.read(pr)).readiness.kind);
  });

  test('reads the rules of a branch, and what must keep the lane away', async () => {
    const { world, lane } = await start(createWorld);
    const rules = () => lane.rules.read('main');
    expect(await rules()).toMatchObject({
      protected: false,
      requiredChecks: [],
      upToDate: false,
      obstacle: null,
    });
    await world.protect({ reviews: 1, checks: ['build'] });
    expect(await rules()).toMatchObject({ protected: true, obstacle: null });
    await world.protect({ noMergeCommits: true });
    expect((await rules()).forbidden.merge.reason).toMatch(/merge commit/i);
    if (!world.has.ownQueue) return;
    await world.protect({ ownQueue: true });
    expect((await rules()).obstacle.reason).toMatch(/merge (queue|train)/i);
  });

  test('reads every check on a commit, to the last page', async () => {
    const { world, lane } = await start(createWorld);
    const { head } = await world.open();
    expect(await lane.checks.read(head)).toEqual([]);
    await world.postCheck(head, 'first', 'failed', 'Two tests failed');
    for (let n = 0; n < 128; n++) await world.postCheck(head, `job ${n}`, 'passed');
    await world.postCheck(head, 'last', 'pending');
    await world.postCheck(head, 'last', 'failed');
    const checks = await lane.checks.read(head);
    expect(checks).toHaveLength(130);
    const red = checks.filter((check) => check.state !== 'passed');
    expect(red.map(({ name, state }) => `${name} ${state}`).sort()).toEqual(['first failed', 'last failed']);
    expect(red.find(({ name }) => name === 'first').summary).toContain('Two tests failed');
    expect(await lane.checks.read(world.tip())).toEqual([]);
  });

  test('a title, a name or a summary is text, even if it begins like a page or is JSON', async () => {
    const { world, lane } = await start(createWorld);
    const { pr, head, branch } = await world.open();
    await world.close(pr);
    const title = '<Button> loses focus';
    const opened = await lane.pulls.ensureOpen({ branch, target: 'main', title, body: '' });
    await world.postCheck(head, '[1, 2]', 'failed', '<Button> threw');
    expect((await lane.read(opened)).title).toBe(title);
    expect(await lane.checks.read(head)).toContainEqual(
      expect.objectContaining({ name: '[1, 2]', summary: '<Button> threw' }),
    );
  });

  test('finds no checks on a commit that was never pushed', async () => {
    const { world, lane } = await start(createWorld);
    await world.open();
    expect(await lane.checks.read('1234567890'.repeat(4))).toEqual([]);
  });

  test('opens a PR once, and closes it once', async () => {
    const { world, lane } = await start(createWorld);
    const first = await world.open();
    await lane.pulls.ensureClosed(first.pr);
    await lane.pulls.ensureClosed(first.pr);
    expect((await world.pull(first.pr)).state).toBe('closed');
    // A fork's branch of the same name must not be taken for ours.
    const fork = await world.open({ fork: true, branch: first.branch, files: { other: 'other\n' } });
    const wanted = { branch: first.branch, target: 'main', title: 'Batch', body: 'Of two' };
    const pr = await lane.pulls.ensureOpen(wanted);
    expect(await lane.pulls.ensureOpen(wanted)).toBe(pr);
    expect(new Set(await world.openPulls())).toEqual(new Set([fork.pr, pr]));
    expect(await lane.read(pr)).toMatchObject({ state: 'open', head: first.head, target: 'main' });
  });

  test('names its account', async () => {
    const { lane } = await start(createWorld);
    const account = await lane.account.read();
    expect(account.name).toMatch(/lane/i);
    expect(account.mayWrite).not.toBe(false);
    expect(account.admin).not.toBe(true);
  });
}
