import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { systemClock } from '../../../src/daemon/system-clock.ts';
import { scratchDir, until } from '../../support/basics.ts';
import { ageObjects, checkoutOf, errorOf, mirrorOf, wanted } from '../../support/mirror.ts';
import { createOrigin, git } from '../../support/origin.ts';

/** A mirror with the branch `old` long unused. Its real git waits at the start of maintenance until it is let go. */
async function start() {
  const origin = createOrigin();
  const old = origin.branch('old');
  const bin = scratchDir();
  const [pipe, pidFile] = [join(bin, 'pipe'), join(bin, 'pid')];
  execFileSync('mkfifo', [pipe]);
  const script = `[ "$1" != maintenance ] || { echo $$ >${pidFile}; read -r _ <${pipe}; }; PATH=\${PATH#*:} exec git "$@"`;
  writeFileSync(join(bin, 'git'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  let days = 0;
  const clock = { ...systemClock, nowMs: () => Date.now() + days * 86_400_000 };
  const options = { clock, env: { PATH: `${bin}:${process.env.PATH}` } };
  const mirror = await mirrorOf(origin.path, options);
  const { commit: candidate } = await checkoutOf(mirror, origin, 'old');
  await mirror.tidy();
  const packs = () =>
    readdirSync(join(mirror.gitDir, 'objects/pack')).filter((name) => name.endsWith('.pack'));

  return {
    origin,
    old,
    candidate,
    mirror,
    packs,
    reopen: () => mirrorOf(origin.path, { ...options, dir: mirror.dir }),
    warnings: () => mirror.logger.lines.filter(({ level }) => level === 'warn'),
    makePruneDue: () => {
      days = 9;
      ageObjects(mirror, days);
    },
    /** Makes many packs, each of one object that nothing refers to. */
    scatter: () => {
      const loop =
        'for n in $(seq 51); do echo $n | git hash-object -w --stdin | git pack-objects -q objects/pack/pack; done';
      execFileSync('sh', ['-c', loop], { cwd: mirror.gitDir });
    },
    startTidy: async (which = mirror) => {
      rmSync(pidFile, { force: true });
      const ended = which.tidy();
      const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')));
      const finish = () => {
        writeFileSync(pipe, '\n');
        return ended;
      };
      return { ended, finish, isRunning: () => existsSync(`/proc/${pid}`) };
    },
  };
}

test('a whole batch runs beside a repack, which loses nothing', async () => {
  const { origin, mirror, packs, scatter, startTidy, warnings } = await start();
  scatter();
  const tidy = await startTidy();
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
  expect(packs().length).toBeLessThan(6);
  expect(git(mirror.gitDir, 'fsck').match(/^dangling blob/gm)).toHaveLength(51);
});

test('a repack keeps a head that has lost its ref, and no prune follows once the mirror was used', async () => {
  const { mirror, old, makePruneDue, scatter, startTidy, origin } = await start();
  makePruneDue();
  const prune = await startTidy();
  await mirror.repository.assemble(origin.tip(), []);
  await prune.ended;
  scatter();
  const repack = await startTidy();
  await mirror.remote.fetch('main', []);
  await repack.finish();
  expect(await mirror.repository.resolve(old)).toBe(old);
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
  [
    'a merge',
    ({ mirror, origin, old }) => mirror.repository.assemble(origin.tip(), [{ pr: 'old', head: old }]),
  ],
  [
    'a checkout',
    ({ mirror, origin, candidate }) =>
      mirror.checkouts.prepare(
        { slot: 0, commit: candidate, base: origin.tip() },
        new AbortController().signal,
      ),
  ],
])('%s stops a prune, which is tried again later', async ([, act]) => {
  const stage = await start();
  const { mirror, origin, old, startTidy } = stage;
  stage.makePruneDue();
  const tidy = await startTidy();
  const unfinished = join(mirror.gitDir, 'objects/pack/tmp_pack_1');
  writeFileSync(unfinished, '');
  await act(stage);
  expect(tidy.isRunning()).toBe(false);
  expect(existsSync(unfinished)).toBe(false);
  await tidy.ended;

  await checkoutOf(mirror, origin, 'old');
  await (await startTidy()).finish();
  expect(await mirror.repository.resolve(old)).toBe(old);
  expect(git(mirror.gitDir, 'fsck', '--no-dangling')).toBe('');
  expect(stage.warnings()).toEqual([]);
});

test('a poll that finds nothing new lets a prune finish', async () => {
  const { origin, mirror, old, makePruneDue, startTidy } = await start();
  makePruneDue();
  const tidy = await startTidy();
  expect(await mirror.remote.fetch('main', [])).toMatchObject({ tip: { commit: origin.tip() }, missing: [] });
  expect(tidy.isRunning()).toBe(true);
  await tidy.finish();
  expect(await mirror.repository.resolve(old)).toBeNull();
});

test('no prune starts while the mirror is in use', async () => {
  const { origin, mirror, old, makePruneDue } = await start();
  makePruneDue();
  await Promise.all([mirror.remote.fetch('main', wanted(origin, 'old')), mirror.tidy()]);
  expect(await mirror.repository.resolve(old)).toBe(old);
});

test('a damaged mirror is replaced only once its repack has ended', async () => {
  const { origin, mirror, scatter, startTidy } = await start();
  scatter();
  const tidy = await startTidy();
  writeFileSync(join(mirror.gitDir, 'config'), '[core');
  expect((await errorOf(mirror.repository.describe(origin.tip()))).message).toContain('is damaged');
  expect((await mirror.remote.fetch('main', [])).tip.commit).toBe(origin.tip());
  expect(tidy.isRunning()).toBe(false);
});

test('closing ends a repack quietly, and a lock that it leaves does not block the next', async () => {
  const { mirror, packs, scatter, startTidy, reopen, warnings } = await start();
  scatter();
  const tidy = await startTidy();
  await mirror.close();
  expect(tidy.isRunning()).toBe(false);
  expect(warnings()).toEqual([]);

  writeFileSync(join(mirror.gitDir, 'objects/maintenance.lock'), '');
  await (await startTidy(await reopen())).finish();
  expect(packs()).toHaveLength(2);
});
