import { expect, test } from 'vitest';
import { git } from '../support/origin.ts';
import type { CreateWorld } from './forge-contract.ts';
import { start } from './start.ts';

const MESSAGE =
  'fix: totals (#1)\n\nFirst line.\n# Not a comment\n\nHead: abc\nCo-authored-by: Ann <ann@example.invalid>\n';
const SQUASH = { method: 'squash', message: MESSAGE } as const;
const LINEAR = { method: 'linear', message: null } as const;

const show = (world: { path: string }, format: string, revision = 'main') =>
  git(world.path, 'log', '-1', `--format=${format}`, revision);

/** Gitea adds trailers of its own that name the author of a squash. */
const messageOf = (world: { path: string }, revision = 'main') =>
  show(world, '%B', revision)
    .replace(/^Co-(authored|committed)-by: author <.*$/gim, '')
    .trim();

export function methodContract(createWorld: CreateWorld) {
  test("squashes a pinned head into one commit by the PR's author, with the given message", async () => {
    const { world, lane, readiness, merge } = await start(createWorld);
    await world.protect({ methods: ['squash', 'linear'] });
    const { pr, head: old, branch } = await world.open({ body: 'A description' });
    const head = await world.push(pr, { more: 'more\n' });
    await readiness(pr);
    const before = world.tip();
    expect(await merge(pr, old, SQUASH)).toEqual({ kind: 'head-moved' });
    expect(await merge(pr, head, SQUASH)).toEqual({
      kind: 'merged',
      commit: expect.toBeOneOf([world.tip(), null]),
    });

    const pull = await lane.read(pr);
    expect(pull).toMatchObject({ state: 'merged', head });
    expect(show(world, '%P')).toBe(before);
    expect(show(world, '%ae')).toBe(pull.author.email);
    expect(messageOf(world)).toBe(MESSAGE.trim());
    expect(show(world, '%(trailers:key=Head)')).toBe('Head: abc');
    expect(world.tree()).toBe(world.tree(head));
    expect(world.branches()).toContain(branch);
  });

  test("squashes PRs in turn on a squash-only branch, with the forge's message if none is given", async () => {
    const { world, readiness, merge } = await start(createWorld);
    await world.protect({ methods: ['squash'] });
    const pulls = [await world.open({ title: 'First' }), await world.open({ title: 'Second', fork: true })];
    for (const { pr, head } of pulls) {
      await readiness(pr);
      expect((await merge(pr, head, { method: 'squash', message: null })).kind).toBe('merged');
      expect(git(world.path, 'rev-list', 'main')).not.toContain(head);
    }
    expect(world.files()).toEqual(['README', ...pulls.map(({ branch }) => branch)]);
    expect(git(world.path, 'log', '--no-merges', '--format=%s', 'main')).toMatch(/Second/);
  });

  test.for([MESSAGE, 'Only a subject\n'])(
    'gives a merge commit the message %j and no more',
    async (message) => {
      const { world, readiness, merge } = await start(createWorld);
      const { pr, head } = await world.open({ body: 'A description' });
      await readiness(pr);
      await merge(pr, head, { method: 'merge', message });
      expect(show(world, '%B')).toBe(message.trim());
      expect(world.tree('main^2')).toBe(world.tree(head));
    },
  );

  test('squashes a PR into the branch of another', async () => {
    const { world, lane, readiness, merge } = await start(createWorld);
    await world.protect({ methods: ['squash'] });
    const parent = await world.open();
    const child = await world.open({ target: parent.branch });
    await readiness(child.pr);
    expect((await merge(child.pr, child.head, SQUASH)).kind).toBe('merged');
    expect(world.tree(parent.branch)).toBe(world.tree(child.head));
    expect(messageOf(world, parent.branch)).toBe(MESSAGE.trim());
    await expect.poll(async () => (await lane.read(parent.pr)).head).toBe(world.tip(parent.branch));
    expect(world.files()).toEqual(['README']);
  });

  test('squashes by the ordinary merge base, so a PR built on a squashed one loses its removal', async () => {
    const { world, readiness, merge } = await start(createWorld);
    const adds = await world.open({ files: { added: 'added\n' } });
    const removes = await world.open({ from: adds.branch, files: { added: null, other: 'other\n' } });
    for (const { pr, head } of [adds, removes]) {
      await readiness(pr);
      expect((await merge(pr, head, SQUASH)).kind).toBe('merged');
    }
    expect(world.files()).toEqual(['README', 'added', 'other']);
  });

  test('a PR stays open when a copy of it reaches its target', async () => {
    const { world, lane } = await start(createWorld);
    const { pr } = await world.open({ files: { same: 'same\n' } });
    const copy = await world.push('main', { same: 'same\n' });
    expect(await lane.pulls.ensureMarkedMerged(pr, copy)).toBe(false);
    expect((await world.pull(pr)).state).toBe('open');
  });

  test("`linear` lands a PR's commits one by one, with their messages and authors", async () => {
    const { world, readiness, merge } = await start(createWorld);
    await world.protect({ methods: ['squash', 'linear'] });
    const { pr, head: old } = await world.open();
    const head = await world.push(pr, { more: 'more\n' });
    await readiness(pr);
    const before = world.tip();
    const commitsTo = (tip: string) => git(world.path, 'log', '--format=%T %an %ae %B', `${before}..${tip}`);
    expect(await merge(pr, old, LINEAR)).toEqual({ kind: 'head-moved' });
    expect((await merge(pr, head, LINEAR)).kind).toBe('merged');
    expect(commitsTo('main')).toBe(commitsTo(head));
    expect(git(world.path, 'rev-parse', 'main~2')).toBe(before);
  });

  test('`linear` makes no merge commit for a PR that is behind: it is rebased, or called behind', async () => {
    const { world, readiness, merge } = await start(createWorld);
    await world.protect({ methods: ['squash', 'linear'] });
    const { pr, head, branch } = await world.open();
    await world.push('main', { moved: 'moved\n' });
    await readiness(pr);
    const { kind } = await merge(pr, head, LINEAR);
    expect(kind).toBe(['gitea', 'gitlab'].includes(world.name) ? 'behind' : 'merged');
    expect(world.files().includes(branch)).toBe(kind === 'merged');
    expect(git(world.path, 'rev-list', '--merges', 'main')).toBe('');
  });

  test.for([
    { methods: ['merge'], forbidden: ['squash', 'linear'] },
    { methods: ['squash'], forbidden: ['merge', 'linear'] },
    { methods: ['linear'], forbidden: ['merge', 'squash'] },
    { methods: ['squash', 'linear'], forbidden: ['merge'] },
  ] as const)(
    'a branch that allows $methods names the rest, and refuses them',
    async ({ methods, forbidden }) => {
      const { world, lane, readiness, merge } = await start(createWorld);
      await world.protect({ methods: [...methods] });
      const { pr, head } = await world.open();
      expect(await readiness(pr)).toEqual({ kind: 'ready' });
      const rules = await lane.rules.read('main');
      expect(rules.obstacle).toBeNull();
      expect(Object.keys(rules.forbidden)).toEqual(forbidden);
      for (const method of forbidden) {
        const { reason, remedy } = rules.forbidden[method];
        expect(reason + remedy).not.toContain('merge_method');
        const fault = await merge(pr, head, { method, message: null }).catch((error) => error);
        expect(fault).toMatchObject({ kind: 'rules', remedy: expect.stringContaining(remedy) });
        expect(fault.remedy).toContain('merge_method');
      }
      expect(world.files()).toEqual(['README']);
    },
  );
}
