import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { Claims } from '../../../src/domain/inputs.ts';
import { scratchDir } from '../../support/basics.ts';
import { mirrorOf } from '../../support/mirror.ts';
import { createOrigin, type Files, git, gitEnv } from '../../support/origin.ts';
import { oidOf, pin, pointerTo } from '../../support/outside-content.ts';

async function setUp(files: Files, patterns: Record<string, string[]>, ungated: string[] = []) {
  const origin = createOrigin(files);
  const mirror = await mirrorOf(origin.path);
  const rules = { gates: Object.entries(patterns).map(([name, inputs]) => ({ name, inputs })), ungated };
  const inputs = mirror.inputs(rules);
  const tip = async () => (await mirror.remote.fetch('main', [])).tip;
  return {
    origin,
    mirror,
    rules,
    hash: async () => (await inputs.hash([(await tip()).tree]))[0]!,
    checkOut: async (gate: string) => {
      const { commit } = await tip();
      return inputs
        .sourcesFor(gate)
        .checkouts.prepare({ slot: 0, commit, base: commit }, new AbortController().signal);
    },
  };
}

const filesIn = (cwd: string) => globSync('**', { cwd, dot: true }).sort();

const PATHS = [
  'Makefile',
  'README.md',
  'a b/ünï.txt',
  'api.txt',
  'api/README.md',
  'api/docs/intro.txt',
  'api/lib/own.c',
  'api/main.c',
  'docs/guide.txt',
  'docs/schema.proto',
  'lib/deep/er/util.c',
  'web/API/x.js',
  'web/lib',
  'web/src/app.js',
];

/** Git's own answer. */
function matchedBy(patterns: string[]) {
  const dir = scratchDir();
  git(dir, 'init', '-q');
  writeFileSync(join(dir, '.git/info/exclude'), patterns.join('\n'));
  const script = 'git check-ignore --no-index -z --stdin; [ $? -le 1 ]';
  const input = PATHS.join('\0');
  return execFileSync('sh', ['-c', script], {
    cwd: dir,
    input,
    encoding: 'utf8',
    env: { ...process.env, ...gitEnv },
  }).split('\0');
}

test.each([
  [{ api: ['api/', 'lib/'], web: ['/web/', '/lib/'] }, ['docs/', '*.md']],
  [{ api: ['api/*', '!api/docs/', '*.proto'], web: ['web/**/*.js', 'a b/'] }, ['docs/']],
  [{ api: ['/api*'], web: ['lib', '**/er/'], none: ['gone/'] }, ['/*', '!/Makefile']],
  [{ api: ['*.[ch]', '!main.c'], web: ['ünï.*', 'web/src/app.js'] }, ['*']],
])(
  'a checkout holds just what git would match, and the hash is that of its files: %j',
  async (patterns, ungated) => {
    const { checkOut, hash, rules } = await setUp(
      Object.fromEntries(PATHS.map((path) => [path, path])),
      patterns,
      ungated,
    );
    const claimed = [ungated, ...Object.values(patterns)].flatMap(matchedBy);
    for (const [gate, own] of Object.entries(patterns)) {
      const matched = matchedBy(own);
      const expected = PATHS.filter((path) => matched.includes(path) || !claimed.includes(path));
      const { path, gitData } = await checkOut(gate);
      expect([filesIn(path), gitData], gate).toEqual([expected, []]);
      expect(PATHS.filter((each) => new Claims(rules).touchedBy([each]).includes(gate))).toEqual(expected);

      // What this leaves behind must not reach the next gate either.
      git(path, 'init', '-q');
      git(path, 'add', '.');
      expect((await hash())(gate)).toBe(git(path, 'write-tree'));
    }
  },
);

test('an edit, an addition, a deletion, a move, a mode and a link each count for their own gate alone', async () => {
  const files = { 'api/a': 'a', 'api/b': 'b', 'web/c': 'c', 'docs/d': 'd' };
  const { origin, hash } = await setUp(files, { api: ['/api/'], web: ['/web/'] }, ['/docs/']);
  const at = (path: string) => join(origin.work, path);
  async function changedBy(change: () => void) {
    const before = await hash();
    change();
    git(origin.work, 'add', '-A');
    git(origin.work, 'commit', '-qm', 'Change');
    git(origin.work, 'push', '-q', origin.path, 'HEAD:main');
    const after = await hash();
    return ['api', 'web'].filter((gate) => before(gate) !== after(gate));
  }
  expect(await changedBy(() => writeFileSync(at('api/a'), 'edited'))).toEqual(['api']);
  expect(await changedBy(() => writeFileSync(at('web/new'), ''))).toEqual(['web']);
  expect(await changedBy(() => rmSync(at('web/new')))).toEqual(['web']);
  expect(await changedBy(() => renameSync(at('api/a'), at('api/moved')))).toEqual(['api']);
  expect(await changedBy(() => renameSync(at('api/b'), at('web/b')))).toEqual(['api', 'web']);
  expect(await changedBy(() => chmodSync(at('web/c'), 0o755))).toEqual(['web']);
  expect(await changedBy(() => symlinkSync('../docs/d', at('api/link')))).toEqual(['api']);
  expect(await changedBy(() => writeFileSync(at('docs/d'), 'edited'))).toEqual([]);
  expect(await changedBy(() => writeFileSync(at('unclaimed'), ''))).toEqual(['api', 'web']);
});

test("a submodule and LFS content come with their gate, even where git's own files are ungated", async () => {
  const library = createOrigin({ 'code.c': 'one' });
  const files = {
    '.gitattributes': '*.bin filter=lfs\n',
    'api/big.bin': pointerTo('big'),
    'web/other.bin': pointerTo('absent'),
  };
  const { origin, mirror, hash, checkOut } = await setUp(files, { api: ['/api/', '/sub/'], web: ['/web/'] }, [
    '.*',
  ]);
  const oid = oidOf('big');
  const folder = join(mirror.gitDir, 'lfs/objects', oid.slice(0, 2), oid.slice(2, 4));
  await hash();
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, oid), 'big');
  pin(origin, 'main', library.path, library.tip());

  const { path } = await checkOut('api');
  expect(filesIn(path)).toEqual(['.gitattributes', '.gitmodules', 'api/big.bin', 'sub/code.c']);
  expect(readFileSync(join(path, 'api/big.bin'), 'utf8')).toBe('big');
  expect(existsSync(join(path, 'sub/.git'))).toBe(false);

  const before = await hash();
  pin(origin, 'main', library.path, library.push('main', { 'code.c': 'two' }));
  const after = await hash();
  expect([after('api') === before('api'), after('web') === before('web')]).toEqual([false, true]);
  expect(readFileSync(join((await checkOut('api')).path, 'sub/code.c'), 'utf8')).toBe('two');
});
