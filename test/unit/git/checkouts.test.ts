import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { CandidateFault } from '../../../src/domain/errors.ts';
import { scratchDir } from '../../support/basics.ts';
import { candidateOf, checkoutOf, errorOf, mergeOf, mirrorOf } from '../../support/mirror.ts';
import { createOrigin, git, type Origin } from '../../support/origin.ts';
import { pin } from '../../support/outside-content.ts';

const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

function snapshot(root: string) {
  const names = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter(
    (name) => !name.startsWith('.git/'),
  );
  return names.sort().map((name) => {
    const stats = statSync(join(root, name));
    return [name, stats.mode, stats.isFile() && read(root, name)];
  });
}

test('nothing that a run did is there for the next', async () => {
  const origin = createOrigin({
    '.gitignore': '*.o\n',
    same: 'aaaa',
    hid: 'b',
    'src/a': 'c',
    'lib/b': 'd',
    calm: 'e',
  });
  git(origin.path, 'tag', '-a', '-m', 'One', 'v1', 'main');
  const mirror = await mirrorOf(origin.path);
  const { path } = await checkoutOf(mirror, origin);
  // The second time, the folders are noted as clean.
  await checkoutOf(mirror, origin);
  const before = snapshot(path);
  const untouched = statSync(join(path, 'calm')).ctimeMs;
  const outside = scratchDir();
  const mess = `cp -p same time; printf bbbb >same; touch -r time same
    git update-index --skip-worktree hid; echo changed >hid; git config core.hooksPath ${outside}
    touch x.o "$(printf 'odd\\351')"; mkfifo src/pipe; git init -q src; git init -q nested
    long=$(printf '%0200d/' 1 2 3 4 5 6 7 8 9 10 11 12); mkdir -p deep/$long deeper/$long; mv deeper deep/$long
    mkdir -p shut/in; touch shut/in/file; chmod 0 shut/in shut; chmod 555 src
    mv lib ${outside}/lib; ln -s ${outside}/lib lib; touch lib/precious
    mv .git ${outside}/git; echo "gitdir: ${outside}/git" >.git`;
  execFileSync('sh', ['-ec', mess], { cwd: path });

  await checkoutOf(mirror, origin);
  expect(snapshot(path)).toEqual(before);
  expect(statSync(join(path, 'calm')).ctimeMs).toBe(untouched);
  expect(readdirSync(join(outside, 'lib'))).toEqual(['b', 'precious']);
  expect(git(path, 'describe', '--dirty')).toBe('v1');
  expect(git(path, 'ls-files', '-v', 'hid')).toBe('H hid');
  expect(read(path, '.git/config')).not.toContain('hooksPath');
});

test('what a run hid deep down goes, also from a folder that the next commit lacks', async () => {
  const origin = createOrigin({ 'a/b/c/file': '1', 'a/b.txt': '2', 'a/old/file': '3' });
  origin.branch('less', { 'a/old/file': null });
  const mirror = await mirrorOf(origin.path);
  await checkoutOf(mirror, origin);
  const { path } = await checkoutOf(mirror, origin);
  for (const folder of ['a/b/c', 'a/old']) writeFileSync(join(path, folder, 'left'), '');
  await checkoutOf(mirror, origin, 'less');
  expect(snapshot(path).map(([name]) => name)).toEqual([
    '.git',
    'a',
    'a/b',
    'a/b.txt',
    'a/b/c',
    'a/b/c/file',
  ]);
});

test("one PR's attributes do not shape the files of the next", async () => {
  const origin = createOrigin({ text: 'a\n' });
  origin.branch('crlf', { '.gitattributes': 'text eol=crlf\n' });
  const mirror = await mirrorOf(origin.path);
  expect(read((await checkoutOf(mirror, origin, 'crlf')).path, 'text')).toBe('a\r\n');
  expect(read((await checkoutOf(mirror, origin)).path, 'text')).toBe('a\n');
});

test('a commit that cannot be written to disk is no fault of the lane, whatever its files are called', async () => {
  const origin = createOrigin();
  const entry = `100644 blob ${git(origin.path, 'rev-parse', 'main:README')}\t${'No space left on device'.repeat(20)}\n`;
  const tree = execFileSync('git', ['mktree'], { cwd: origin.path, input: entry, encoding: 'utf8' }).trim();
  git(origin.path, 'branch', 'long', git(origin.path, 'commit-tree', '-p', 'main', '-m', 'Long', tree));
  const mirror = await mirrorOf(origin.path);
  const error = await errorOf(checkoutOf(mirror, origin, 'long'));
  expect(error.message).toContain('File name too long');
  expect(error).toBeInstanceOf(CandidateFault);
  expect(error.paths).toEqual(['No space left on device'.repeat(20)]);
  expect(read((await checkoutOf(mirror, origin)).path, 'README')).toBe('hello\n');
});

test('submodules come, at any depth, only from addresses that the base has', async () => {
  const [app, library, leaf, other] = [
    createOrigin(),
    createOrigin(),
    createOrigin({ leaf: '1' }),
    createOrigin(),
  ];
  const relative = `../../${library.path.split('/').slice(-2).join('/')}`;
  pin(app, 'main', relative, pin(library, 'main', leaf.path, leaf.tip()));
  pin(app, 'bump', relative, pin(library, 'bump', leaf.path, leaf.push('main', { leaf: '2' })));
  pin(app, 'moved', other.path, other.tip());
  pin(app, 'moved-inside', relative, pin(library, 'moved', other.path, other.tip()));
  pin(app, 'unpushed', relative, 'e'.repeat(40));
  const mirror = await mirrorOf(app.path);

  const { path } = await checkoutOf(mirror, app);
  expect(read(path, 'sub/sub/leaf')).toBe('1');
  expect(git(path, 'submodule', 'status', '--recursive')).toMatch(/^\w+ sub .*\n \w+ sub\/sub /);
  writeFileSync(join(path, 'sub/sub/left'), '');
  for (const [branch, why, paths] of [
    ['moved', 'new or changed address', ['.gitmodules']],
    ['moved-inside', 'new or changed address', ['sub']],
    ['unpushed', 'does not have', ['sub']],
  ]) {
    const error = await errorOf(checkoutOf(mirror, app, branch));
    expect(error).toBeInstanceOf(CandidateFault);
    expect(error).toMatchObject({ message: expect.stringContaining(why), paths });
  }
  await checkoutOf(mirror, app, 'bump');
  expect(read(path, 'sub/sub/leaf')).toBe('2');
  expect(git(path, 'status', '--porcelain')).toBe('');
});

async function expectOwnTrouble(origin: Origin, branch: string, why: string, paths: string[]) {
  const mirror = await mirrorOf(origin.path);
  const error = await errorOf(checkoutOf(mirror, origin, branch));
  expect(error).toBeInstanceOf(CandidateFault);
  expect(error).toMatchObject({ message: expect.stringContaining(why), paths });
  return { mirror, remedy: error.remedy };
}

test('a new submodule works once it is merged by hand, and a new commit of it once that is pushed', async () => {
  const [app, library] = [createOrigin(), createOrigin()];
  const added = pin(app, 'add', library.path, library.tip());
  const { mirror, remedy } = await expectOwnTrouble(app, 'add', 'new or changed address', [
    '.gitmodules',
    'sub',
  ]);
  expect(remedy).toContain('merge this change by hand');
  git(app.path, 'update-ref', 'refs/heads/main', added);

  git(library.work, 'commit', '-q', '--allow-empty', '-m', 'Not pushed');
  pin(app, 'bump', library.path, git(library.work, 'rev-parse', 'HEAD'));
  expect((await errorOf(checkoutOf(mirror, app, 'bump'))).remedy).toContain('Push that commit');
  git(library.work, 'push', '-q', library.path, 'HEAD:refs/heads/next');
  expect(read((await checkoutOf(mirror, app, 'bump')).path, 'sub/README')).toBe('hello\n');
});

test("a submodule's server that is away is a fault of the lane", async () => {
  const app = createOrigin();
  pin(app, 'main', join(scratchDir(), 'away.git'), app.tip());
  expect(await errorOf(checkoutOf(await mirrorOf(app.path), app))).toMatchObject({
    kind: 'remote',
    remedy: expect.stringContaining('.gitmodules'),
  });
});

test.for([
  [
    { '.gitattributes': 'a working-tree-encoding=none\n', a: 'x' },
    'failed to encode',
    ['.gitattributes', 'a'],
  ],
  [{ '.gitattributes': 'a working-tree-encoding\n', a: 'x' }, 'no valid', ['.gitattributes']],
  [{ 'lib/.Git/config': 'x', 'lib/fine': 'x' }, 'invalid path', ['lib/.Git/config']],
] as const)('%j cannot be checked out until it is put right', async ([files, why, paths]) => {
  const origin = createOrigin();
  origin.branch('unfit', files);
  const { mirror } = await expectOwnTrouble(origin, 'unfit', why, [...paths]);
  origin.push('unfit', { [paths[0]]: null });
  expect(git((await checkoutOf(mirror, origin, 'unfit')).path, 'status', '--porcelain')).toBe('');
});

test("origin/<branch> is each slot's own base, even if a tag has that name", async () => {
  const origin = createOrigin();
  origin.branch('release/1');
  const head = origin.branch('a');
  git(origin.path, 'tag', 'origin/release/1', 'main');
  const mirror = await mirrorOf(origin.path);
  const slots = [];
  for (const slot of [0, 1]) {
    const base = origin.push('release/1', { step: String(slot) });
    await mirror.remote.fetch('release/1', [{ head, source: { ref: 'refs/heads/a' } }]);
    const [{ commit }] = await mirror.repository.commitWhileClean(base, [mergeOf(head)]);
    slots.push({
      base,
      ...(await mirror.checkouts.prepare({ slot, commit, base }, new AbortController().signal)),
    });
  }
  for (const { base, path } of slots) {
    expect(git(path, 'rev-parse', 'origin/release/1', 'origin/HEAD')).toBe(`${base}\n${base}`);
    expect(git(path, 'diff', '--name-only', 'origin/release/1')).toBe('a');
  }
});

test("a checkout has the remote's present tags, also from a mirror that gave each a ref", async () => {
  const origin = createOrigin();
  origin.branch('side');
  git(origin.path, 'tag', '-a', '-m', 'One', 'v1', 'main');
  git(origin.path, 'tag', 'moves', 'main');
  const earlier = await mirrorOf(origin.path);
  await candidateOf(earlier, origin);
  await earlier.close();
  git(earlier.gitDir, 'fetch', '-q', origin.path, 'refs/tags/*:refs/tags/*');
  git(earlier.gitDir, 'pack-refs', '--all');
  git(earlier.gitDir, 'tag', 'loose', 'v1');

  const mirror = await mirrorOf(origin.path, { dir: earlier.dir });
  expect(git(mirror.gitDir, 'for-each-ref', '--format=%(refname)')).toBe('refs/lane/tip');
  expect(git((await checkoutOf(mirror, origin)).path, 'describe')).toBe('v1');
  git(origin.path, 'tag', '-d', 'v1');
  git(origin.path, 'tag', '-f', 'moves', 'side');
  git(origin.path, 'tag', '-a', '-m', 'Two', 'größe', 'main');
  const { path } = await checkoutOf(mirror, origin);
  expect([git(path, 'tag'), git(path, 'describe')]).toEqual(['größe\nmoves', 'größe']);
  expect(git(path, 'show', 'moves:side')).toBe('side');
});

test('a malformed .gitmodules is no fault of the lane', async () => {
  const origin = createOrigin();
  pin(origin, 'malformed', '../library\n<<<<<<< HEAD', origin.tip());
  await expectOwnTrouble(origin, 'malformed', '.gitmodules is not valid', ['.gitmodules']);
});

test('a malformed .lfsconfig is no fault of the lane', async () => {
  const origin = createOrigin({
    '.gitattributes': '*.bin filter=lfs\n',
    'a.bin': `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 1\n`,
  });
  origin.branch('malformed', { '.lfsconfig': '<<<<<<< HEAD\n' });
  await expectOwnTrouble(origin, 'malformed', '.lfsconfig is not valid', ['.lfsconfig']);
});

test('tidying drops what has long been unused, and keeps the rest', async () => {
  const origin = createOrigin();
  const [old, recent] = [origin.branch('old'), origin.branch('recent')];
  let days = 0;
  const clock = { ...systemClock, nowMs: () => Date.now() + days * 86_400_000 };
  const mirror = await mirrorOf(origin.path, { clock });
  const { path } = await checkoutOf(mirror, origin, 'old', 'recent');
  await mirror.tidy();
  expect(existsSync(path)).toBe(true);

  days = 9;
  await mirror.remote.fetch('main', [{ head: recent, source: { ref: 'refs/heads/recent' } }]);
  await mirror.tidy();
  expect(mirror.logger.lines.filter(({ level }) => level === 'warn')).toEqual([]);
  expect(existsSync(path)).toBe(false);
  expect([await mirror.repository.resolve(old), await mirror.repository.resolve(recent)]).toEqual([
    null,
    recent,
  ]);
  expect(read((await checkoutOf(mirror, origin, 'old', 'recent')).path, 'old')).toBe('old\n');
});
