import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { scratchDir, until } from '../../support/basics.ts';
import { candidateOf, checkoutOf, errorOf, mergeOf, mirrorOf, wanted } from '../../support/mirror.ts';
import { createOrigin, git } from '../../support/origin.ts';

/** A mirror that has merged the branches `old` and `gone`. Its real git can be made to wait before one command. */
async function start() {
  const origin = createOrigin();
  const [old, gone] = [origin.branch('old'), origin.branch('gone')];
  const bin = scratchDir();
  const [pipe, pidFile, calls] = [join(bin, 'pipe'), join(bin, 'pid'), join(bin, 'calls')];
  execFileSync('mkfifo', [pipe]);
  const script = `echo "$1" >>${calls}
[ ! -e "${bin}/hold-$1" ] || { rm "${bin}/hold-$1"; echo $$ >${pidFile}; read -r _ <${pipe}; }
PATH=\${PATH#*:} exec git "$@"`;
  writeFileSync(join(bin, 'git'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  const time = { days: 0 };
  const clock = { ...systemClock, nowMs: () => Date.now() + time.days * 86_400_000 };
  const options = { clock, env: { PATH: `${bin}:${process.env.PATH}` } };
  const mirror = await mirrorOf(origin.path, options);
  await candidateOf(mirror, origin, 'gone');
  const { commit: candidate } = await candidateOf(mirror, origin, 'old');
  await mirror.tidy();

  return {
    origin,
    old,
    gone,
    candidate,
    mirror,
    time,
    calls: () => readFileSync(calls, 'utf8'),
    packs: () => readdirSync(join(mirror.gitDir, 'objects/pack')).filter((name) => name.endsWith('.pack')),
    reopen: () => mirrorOf(origin.path, { ...options, dir: mirror.dir }),
    warnings: () => mirror.logger.lines.filter(({ level }) => level === 'warn'),
    /** Makes many packs, each of one object that nothing refers to. */
    scatter: () => {
      const loop =
        'for n in $(seq 51); do echo $n | git hash-object -w --stdin | git pack-objects -q objects/pack/pack; done';
      execFileSync('sh', ['-c', loop], { cwd: mirror.gitDir });
    },
    /** Starts the work, and returns once it waits before this git command. */
    holdAt: async (command: string, work = (): Promise<unknown> => mirror.tidy()) => {
      rmSync(pidFile, { force: true });
      writeFileSync(join(bin, `hold-${command}`), '');
      const ended = work();
      const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
      const finish = () => {
        writeFileSync(pipe, '\n');
        return ended;
      };
      return { finish, isRunning: () => existsSync(`/proc/${pid}`) };
    },
  };
}

test('with nothing due, no git runs, and only an unfinished pack goes', async () => {
  const { mirror, calls } = await start();
  const unfinished = join(mirror.gitDir, 'objects/pack/tmp_pack_1');
  writeFileSync(unfinished, '');
  const before = calls();
  await mirror.tidy();
  expect([calls(), existsSync(unfinished)]).toEqual([before, false]);
});

test('a whole batch runs beside a repack, which loses nothing', async () => {
  const { origin, mirror, packs, scatter, holdAt, warnings } = await start();
  scatter();
  const tidy = await holdAt('repack');
  origin.branch('new');
  const { commit } = await checkoutOf(mirror, origin, 'new');
  expect(tidy.isRunning()).toBe(true);

  const [pushed] = await Promise.all([
    mirror.remote.push({ branch: 'main', from: origin.tip(), to: commit }).then(async (outcome) => {
      origin.branch('next');
      await checkoutOf(mirror, origin, 'next');
      return outcome;
    }),
    tidy.finish(),
  ]);
  expect(pushed).toEqual({ kind: 'pushed' });
  expect(warnings()).toEqual([]);
  expect(packs().length).toBeLessThan(8);
  expect(git(mirror.gitDir, 'fsck').match(/^dangling blob/gm)).toHaveLength(51);
});

type Stage = Awaited<ReturnType<typeof start>>;

test.for<[string, (stage: Stage) => Promise<unknown>]>([
  ['a fetch of an old head', ({ mirror, origin }) => mirror.remote.fetch('main', wanted(origin, 'old'))],
  [
    'a fetch of a branch that moved to an old head',
    ({ mirror, origin, old }) => {
      git(origin.path, 'update-ref', 'refs/heads/main', old);
      return mirror.remote.fetch('main', []);
    },
  ],
  ['a merge', ({ mirror, origin, old }) => mirror.repository.commitWhileClean(origin.tip(), [mergeOf(old)])],
  [
    'a checkout',
    ({ mirror, origin, candidate }) =>
      mirror.checkouts.prepare(
        { slot: 0, commit: candidate, base: origin.tip() },
        new AbortController().signal,
      ),
  ],
])('%s does not wait for a prune or stop it, and what it uses stays', async ([, act]) => {
  const stage = await start();
  const { mirror, old, gone } = stage;
  stage.time.days = 9;
  const tidy = await stage.holdAt('pack-objects');
  await act(stage);
  expect(tidy.isRunning()).toBe(true);
  await tidy.finish();

  expect([await mirror.repository.resolve(old), await mirror.repository.resolve(gone)]).toEqual([old, null]);
  expect(git(mirror.gitDir, 'fsck', '--no-dangling')).toBe('');
  expect(stage.warnings()).toEqual([]);
});

test('a prune that starts during a fetch deletes nothing until that is over', async () => {
  const { origin, mirror, old, gone, time, holdAt, calls } = await start();
  time.days = 9;
  git(origin.path, 'update-ref', 'refs/heads/main', old);
  const fetch = await holdAt('fetch', () => mirror.remote.fetch('main', []));
  const tidied = mirror.tidy();
  await until(() => calls().includes('pack-objects'));
  expect(await mirror.repository.resolve(gone)).toBe(gone);
  await Promise.all([fetch.finish(), tidied]);
  expect([await mirror.repository.resolve(old), await mirror.repository.resolve(gone)]).toEqual([old, null]);
});

test('a prune keeps the tags, and those that a running gate was given', async () => {
  const { origin, mirror, time } = await start();
  git(origin.path, 'tag', '-a', '-m', 'One', 'v1', 'main');
  time.days = 9;
  const { path, commit } = await checkoutOf(mirror, origin);
  git(origin.path, 'tag', '-d', 'v1');
  git(origin.path, 'tag', '-a', '-m', 'Two', 'v2', 'main');
  await mirror.remote.fetch('main', []);
  const other = await mirror.checkouts.prepare(
    { slot: 1, commit, base: commit },
    new AbortController().signal,
  );
  rmSync(other.path, { recursive: true });
  await mirror.tidy();
  expect(git(path, 'describe')).toBe('v1');
  expect(git((await checkoutOf(mirror, origin)).path, 'describe')).toBe('v2');
});

test('the refs and objects of a lane that is never idle stay bounded', async () => {
  const { origin, mirror, time, packs, warnings } = await start();
  const counts = [];
  for (const week of [1, 2, 3]) {
    time.days = 8 * week;
    origin.branch(`pr${week}`);
    await Promise.all([mirror.tidy(), candidateOf(mirror, origin, `pr${week}`)]);
    const objects = git(mirror.gitDir, 'cat-file', '--batch-all-objects', '--batch-check').split('\n');
    counts.push([git(mirror.gitDir, 'for-each-ref').split('\n').length, objects.length]);
  }
  // The tip, one head and one candidate.
  expect(counts).toEqual(counts.map(() => [3, 7]));
  expect(packs().length).toBeLessThan(5);
  expect(warnings()).toEqual([]);
});

test('a damaged mirror is replaced only once its repack has ended', async () => {
  const { origin, mirror, scatter, holdAt } = await start();
  scatter();
  const tidy = await holdAt('repack');
  rmSync(join(mirror.gitDir, 'refs'), { recursive: true });
  expect((await errorOf(mirror.repository.describe(origin.tip()))).message).toContain('is damaged');
  expect((await mirror.remote.fetch('main', [])).tip.commit).toBe(origin.tip());
  expect(tidy.isRunning()).toBe(false);
});

test('closing ends a repack quietly, and the next process finishes it', async () => {
  const { mirror, packs, scatter, holdAt, reopen, warnings } = await start();
  scatter();
  const tidy = await holdAt('repack');
  await mirror.close();
  expect(tidy.isRunning()).toBe(false);
  expect(warnings()).toEqual([]);

  await (await reopen()).tidy();
  expect(packs().length).toBeLessThan(3);
});
