import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir, until } from '../../support/basics.ts';
import type { LaneSetup } from '../../support/lane.ts';
import { git } from '../../support/origin.ts';
import { start } from './start.ts';

const union = (...paths: string[]) => ({ paths, kind: 'union' }) as const;
const run = (command: string, ...paths: string[]) => ({ paths, kind: 'run', command }) as const;

/** `main` has moved on, and `a` conflicts with it in each of these files. */
async function conflicting(setup: LaneSetup, ...paths: string[]) {
  const all = (text: string) => Object.fromEntries(paths.map((path) => [path, text]));
  const scene = await start(setup, { README: '', ...all('start\n') });
  scene.origin.branch('a', { ...all('theirs\n'), a: '' });
  scene.origin.push('main', all('ours\n'));
  return scene;
}

test.for(['merge', 'squash'] as const)(
  'three branches that each add to a changelog land on one run, by %s',
  async (mergeMethod) => {
    const log = (added: string, fixed: string) => `## Added\r\n${added}\r\n## Fixed\r\n${fixed}`;
    const path = 'docs/CHANGE LÖG.md';
    const { origin, lane, expectOnlyPassedTips } = await start(
      { mergeMethod, resolve: [union('CHANGE*.md')] },
      { [path]: log('', '') },
    );
    for (const name of ['a', 'b', 'c'])
      origin.branch(name, { [path]: log(`- ${name}\r\n`, `- ${name}'s bug\r\n`) });
    await lane.land('a', 'b', 'c');

    expect(lane.runs()).toEqual(['green']);
    expect(origin.read(path)).toBe(log('- a\r\n- b\r\n- c\r\n', "- a's bug\r\n- b's bug\r\n- c's bug"));
    expect(lane.eventsOf('resolved')).toMatchObject(
      ['b', 'c'].map((pr) => ({ pr, final: false, paths: [path], how: [{ paths: [path], with: 'union' }] })),
    );
    expectOnlyPassedTips();
  },
);

test('three branches that each add a dependency land on one run, with a lock file that npm accepts', async () => {
  const dir = scratchDir();
  const npm = (...args: string[]) =>
    execFileSync('npm', [...args, '--offline', '--no-audit', '--cache', join(dir, '.cache')], { cwd: dir });
  const names = ['a', 'b', 'c'];
  const files: Record<string, string> = {
    'package.json': JSON.stringify({ name: 'app', workspaces: ['apps/*'] }),
  };
  for (const name of names) {
    files[`apps/use-${name}/package.json`] = JSON.stringify({ name: `use-${name}` });
    files[`vendor/${name}/package.json`] = JSON.stringify({ name, version: '1.0.0' });
  }
  function locked(changes: Record<string, string>) {
    for (const [path, text] of Object.entries({ ...files, ...changes })) {
      mkdirSync(join(dir, path, '..'), { recursive: true });
      writeFileSync(join(dir, path), text);
    }
    npm('install', '--package-lock-only');
    return { ...changes, 'package-lock.json': readFileSync(join(dir, 'package-lock.json'), 'utf8') };
  }
  const base = locked(files);
  const { origin, lane } = await start(
    {
      resolve: [run('npm install --package-lock-only --offline --no-audit', 'package-lock.json')],
      check: 'npm ci --offline --no-audit --cache $OUTSIDE/cache',
      resolverSandbox: { sandbox: 'bwrap', network: false, env: {}, passEnv: [], mounts: [] },
    },
    base,
  );
  for (const name of names) {
    const manifest = JSON.stringify({
      name: `use-${name}`,
      dependencies: { [name]: `file:../../vendor/${name}` },
    });
    origin.branch(
      name,
      locked({ 'package-lock.json': base['package-lock.json'], [`apps/use-${name}/package.json`]: manifest }),
    );
  }
  await lane.land(...names);

  expect([lane.runs(), lane.merged(), lane.eventsOf('resolved').map(({ pr }) => pr)]).toEqual([
    ['green'],
    names,
    ['b', 'c'],
  ]);
  const { packages } = JSON.parse(origin.read('package-lock.json'));
  expect(names.map((name) => packages[`node_modules/${name}`].resolved)).toEqual([
    'vendor/a',
    'vendor/b',
    'vendor/c',
  ]);
});

test("a command starts from the merged tree with the branch's side, and only its changes to those paths count", async () => {
  const command =
    'echo "$(cat lock) $(git show HEAD^2:lock) $(ls a) $MERGE_LANE_PATHS" > lock; echo x > README; touch stray';
  const { origin, lane } = await conflicting(
    { resolve: [run(command, 'lock'), union('*')] },
    'lock',
    'notes',
  );
  await lane.land('a');

  expect([origin.read('lock'), origin.read('notes'), origin.read('README')]).toEqual([
    'ours theirs a lock',
    'ours\ntheirs',
    '',
  ]);
  expect(origin.files()).toEqual(['README', 'a', 'lock', 'notes']);
  expect(lane.eventsOf('resolved')[0].how).toEqual([
    { paths: ['lock'], run: command },
    { paths: ['notes'], with: 'union' },
  ]);
});

test('a conflict that remains lists only the paths that need a person, says what to merge, and runs no command', async () => {
  const ran = join(scratchDir(), 'ran');
  const resolve = [run(`touch ${ran}`, 'lock'), union('*.md', '!README.md')];
  const { lane } = await conflicting({ resolve }, 'lock', 'NEWS.md', 'README.md', 'src/code');
  await lane.land('a');

  expect(lane.eventsOf('failed')).toMatchObject([{ kind: 'conflict', paths: ['README.md', 'src/code'] }]);
  expect(lane.reason('a')).toBe('it conflicts with main in README.md, src/code; merge main into it');
  expect([existsSync(ran), lane.eventsOf('resolved')]).toEqual([false, []]);
});

test.for([
  ['fails', 'echo no such package; exit 3', /failed with exit code 3\nno such package/],
  ['leaves markers', 'printf "<<<<<<< ours\\r\\n" > lock', /left conflict markers/],
  ['leaves a pipe', 'rm lock; mkfifo lock', /left what git cannot add/],
] as const)('a command that %s is a conflict, and stops no other branch', async ([, command, said]) => {
  const { lane, branches } = await conflicting(
    { resolve: [run(command, 'lock'), union('notes')] },
    'lock',
    'notes',
  );
  await lane.land('a', ...branches('b'));

  expect(lane.eventsOf('failed')).toMatchObject([
    { kind: 'conflict', paths: ['lock'], excerpt: expect.stringMatching(said) },
  ]);
  expect(lane.merged()).toEqual(['b']);
});

test('a union leaves a binary file, and a file that one side removed, to a person', async () => {
  const { origin, lane } = await start({ resolve: [union('*')] }, { image: '\0start', gone: 'start\n' });
  origin.branch('binary', { image: '\0theirs' });
  origin.branch('removal', { gone: null });
  origin.push('main', { image: '\0ours', gone: 'ours\n' });
  await lane.land('binary', 'removal');
  expect(lane.eventsOf('failed').map(({ paths }) => paths)).toEqual([['image'], ['gone']]);
});

test('a resolved tree is gated like any other, and its author is told what was resolved', async () => {
  const { origin, lane } = await conflicting(
    { resolve: [union('notes')], check: 'test $(wc -l < notes) = 1' },
    'notes',
  );
  const tip = origin.tip();
  await lane.land('a');

  expect(lane.events.flatMap(({ type }) => (type === 'resolved' || type === 'failed' ? [type] : []))).toEqual(
    ['resolved', 'failed'],
  );
  expect([lane.eventsOf('failed')[0].kind, origin.tip()]).toEqual(['tests', tip]);
});

test('what a command made is used again after a restart, so a passed candidate needs no second run', async () => {
  const { origin, lane, hook } = await conflicting({ resolve: [run('date +%s%N > lock', 'lock')] }, 'lock');
  hook('pre-receive', 'exit 1');
  await lane.land('a');
  hook('pre-receive', 'exit 0');
  await lane.restart();
  await until(() => lane.merged().length === 1);
  expect([lane.runs(), lane.passedTrees()]).toEqual([['green'], [origin.tree()]]);
});

test('a stop ends a command that hangs, and blames nobody', async () => {
  const dir = scratchDir();
  const command = `test -e ${dir}/ran && exit; echo $$ > ${dir}/pid; mv ${dir}/pid ${dir}/ran; exec sleep 600`;
  const { lane } = await conflicting({ resolve: [run(command, 'lock')] }, 'lock');
  await lane.queue('a');
  await until(() => existsSync(join(dir, 'ran')));
  await lane.restart();
  expect(() => process.kill(Number(readFileSync(join(dir, 'ran'), 'utf8')), 0)).toThrow('ESRCH');
  await lane.settle();
  expect([lane.merged(), lane.failed()]).toEqual([['a'], []]);
});

test('a command cannot read the state, nor bring in a file through a link', async () => {
  const secret = join(scratchDir(), 'secret');
  writeFileSync(secret, 'hidden');
  const resolverSandbox = { sandbox: 'bwrap', network: false, env: {}, passEnv: [], mounts: [] } as const;
  const command = `test ! -e ${secret} && test ! -e ../../../../../../../lane.db && ln -sf ${secret} lock`;
  const { origin, lane } = await conflicting({ resolve: [run(command, 'lock')], resolverSandbox }, 'lock');
  await lane.land('a');
  expect([
    git(origin.path, 'ls-tree', '--format=%(objectmode)', 'main', 'lock'),
    origin.read('lock'),
  ]).toEqual(['120000', secret]);
});
