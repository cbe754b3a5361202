import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAddress, secretsOf } from '../../../src/domain/repo-address.ts';
import { resolveAddress } from '../../../src/git/address.ts';
import { scratchDir } from '../../support/basics.ts';
import { candidateOf, checkoutOf, mergeOf, mirrorOf, wanted } from '../../support/mirror.ts';
import { createOrigin, git } from '../../support/origin.ts';

test('merges in order, stops at a conflict, and answers questions about history', async () => {
  const origin = createOrigin({ 'né w\n.txt': 'one\n', '.gitattributes': '* merge=union\n' });
  const parent = origin.branch('parent', { 'né w\n.txt': 'one\ntwo\n' });
  const child = origin.branch('child', { thing: 'file' }, 'parent');
  const clash = origin.branch('clash', { 'né w\n.txt': 'one\nthree\n' });
  origin.branch('folder', { 'thing/inside': 'x' });
  const stranger = git(origin.path, 'commit-tree', '-m', 'Unrelated', origin.tree());
  git(origin.path, 'branch', 'stranger', stranger);
  const mirror = await mirrorOf(origin.path);
  const { repository } = mirror;

  await mirror.remote.fetch('main', wanted(origin, 'clash', 'folder', 'stranger'));
  const { base, commit, steps } = await candidateOf(mirror, origin, 'child');
  expect(steps).toEqual([{ commit, tree: origin.tree('child') }]);
  expect(
    await repository.commitWhileClean(
      base,
      [child, clash].map((head) => mergeOf(head, 'child')),
    ),
  ).toEqual(steps);
  const conflictsWith = async (name) =>
    (await repository.merge(commit, { head: origin.tip(name), squashed: [] })).conflicts;
  expect(await conflictsWith('clash')).toEqual([{ path: 'né w\n.txt', kind: 'edits' }]);
  expect(await conflictsWith('folder')).toEqual([{ path: 'thing', kind: 'other' }]);
  expect(await conflictsWith('stranger')).toEqual([]);
  const unknown = 'f'.repeat(40);
  expect(await repository.containedIn(commit, [parent, clash, unknown])).toEqual(new Set([parent]));
  expect(await repository.builtOn(parent, [parent, child, clash, unknown])).toEqual(new Set([parent, child]));
  expect(await repository.changedPaths(commit, clash)).toEqual(['né w\n.txt']);
  expect(await repository.firstParents(commit, { limit: 9, since: base })).toMatchObject([
    { commit, parents: [base, child] },
  ]);
  expect(await repository.resolve(child.slice(0, 9).toUpperCase())).toBe(child);
  expect(await repository.resolve(origin.tree().slice(0, 9))).toBeNull();

  const again = await repository.attempt(commit, 2);
  expect(await repository.describe(again)).toMatchObject({
    tree: origin.tree('child'),
    parents: [base, child],
  });
  expect(git(mirror.gitDir, 'log', '-1', '--format=%(trailers:key=Attempt)', again)).toBe('Attempt: 2');
  git(mirror.gitDir, 'gc', '-q', '--prune=now');
  for (const kept of [commit, again, stranger]) expect(await repository.resolve(kept)).toBe(kept);
});

test('a candidate is the same commit whether it is built at once or step by step', async () => {
  const origin = createOrigin();
  const names = ["it's$(x)", 'b', 'c'];
  for (const name of names) origin.branch(name);
  const whole = await candidateOf(await mirrorOf(origin.path), origin, ...names);
  const mirror = await mirrorOf(origin.path);
  await candidateOf(mirror, origin, names[0]);
  expect((await candidateOf(mirror, origin, ...names)).steps).toEqual(whole.steps);
  const [{ tree, commit }] = whole.steps;
  const head = origin.tip(names[0]);
  expect(
    await mirror.repository.commit({ ...mergeOf(head, names[0]), tree, parents: [whole.base, head] }),
  ).toBe(commit);
  expect(git(mirror.gitDir, 'log', '-1', '--format=%s', whole.steps[0].commit)).toContain(names[0]);
});

test("the user's git settings change no candidate and run nothing", async () => {
  const origin = createOrigin({ text: 'a\n', '.gitattributes': '* filter=mark\n' });
  origin.branch('a');
  // A local origin reads the user's settings for itself, and its hooks are not the lane's to turn off.
  git(origin.path, 'config', 'core.hooksPath', 'hooks');
  const home = scratchDir();
  const mark = join(home, 'ran');
  for (const hook of ['reference-transaction', 'pre-push', 'post-index-change']) {
    writeFileSync(join(home, hook), `#!/bin/sh\ntouch ${mark}\n`, { mode: 0o755 });
  }
  writeFileSync(
    join(home, 'config'),
    `[core]\nhooksPath=${home}\nautocrlf=true\n[commit]\ngpgSign=true\n[push]\ngpgSign=true\n[i18n]\ncommitEncoding=latin1
[filter "mark"]\nsmudge=touch ${mark}\n[url "${origin.path}"]\ninsteadOf=short:app\n`,
  );
  const env = {
    GIT_CONFIG_GLOBAL: join(home, 'config'),
    GIT_DIR: home,
    GIT_NAMESPACE: 'other',
    GIT_OBJECT_DIRECTORY: home,
    GIT_AUTHOR_DATE: '2001-01-01T00:00:00Z',
    TZ: 'Asia/Tokyo',
  };
  const plain = await candidateOf(await mirrorOf(origin.path), origin, 'a');
  const mirror = await mirrorOf('short:app', { env });

  const { commit, path } = await checkoutOf(mirror, origin, 'a');
  expect(commit).toBe(plain.commit);
  expect(readFileSync(join(path, 'text'), 'utf8')).toBe('a\n');
  expect(await mirror.remote.push({ branch: 'main', from: plain.base, to: commit })).toEqual({
    kind: 'pushed',
  });
  expect(existsSync(mark)).toBe(false);
});

test('heals what a killed process left, and follows a changed address', async () => {
  const [first, second] = [createOrigin(), createOrigin({ other: 'x' })];
  const dir = scratchDir();
  mkdirSync(join(dir, 'mirror.git'));
  writeFileSync(join(dir, 'mirror.git/config'), '');
  const { remote, gitDir } = await mirrorOf(first.path, { dir });
  await remote.fetch('main', []);
  writeFileSync(join(gitDir, 'refs/lane/tip.lock'), '');
  rmSync(join(gitDir, 'HEAD'));

  const reopened = await mirrorOf(second.path, { dir });
  expect((await reopened.remote.fetch('main', [])).tip.commit).toBe(second.tip());
  rmSync(join(gitDir, 'objects/pack'), { recursive: true });
  expect((await reopened.remote.fetch('main', [])).tip.commit).toBe(second.tip());
  writeFileSync(join(gitDir, 'config'), '[core');
  expect((await reopened.repository.describe(second.tip())).commit).toBe(second.tip());
  expect((await reopened.remote.fetch('main', [])).tip.commit).toBe(second.tip());
});

test.each([
  ['https://me:p%40ss@Host:443/a.git', 'https://Host:443/a.git', 'https://host', ['p@ss']],
  ['https://ghp_abc@host/a', 'https://host/a', 'https://host', ['ghp_abc']],
  ['https://org@host/a@b', 'https://host/a@b', 'https://host', []],
  ['git@host:team/a.git', 'git@host:team/a.git', 'ssh://host', []],
  ['/srv/a:b.git', '/srv/a:b.git', 'file://', []],
])('takes the login out of %s', (text, url, origin, secrets) => {
  expect(parseAddress(text)).toMatchObject({ url, origin });
  expect(secretsOf(parseAddress(text))).toEqual(secrets);
});

test.each([
  ['git@host:team/a.git', 'git@host:team/b.git'],
  ['https://host/team/a/', 'https://host/team/b.git'],
  ['/srv/a.git', '/srv/b.git'],
])('finds ../b.git beside %s', (parent, url) => {
  expect(resolveAddress('../b.git', parseAddress(parent)).url).toBe(url);
});
