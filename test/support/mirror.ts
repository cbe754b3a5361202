import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { type Mirror, type MirrorOptions, openMirror } from '../../src/git/mirror.ts';
import { recordingLogger, scratchDir } from './basics.ts';
import { gitEnv, type Origin } from './origin.ts';

/** A real mirror of `repo`, closed when the test ends. */
export async function mirrorOf(repo: string, options: Partial<MirrorOptions> = {}) {
  const dir = options.dir ?? join(scratchDir(), 'lane');
  const logger = recordingLogger();
  const mirror = await openMirror({
    repo,
    ssh: { keyFile: null, knownHostsFile: null },
    login: null,
    secrets: createSecrets(),
    clock: systemClock,
    logger,
    ...options,
    dir,
    env: { PATH: process.env.PATH, HOME: dir, ...gitEnv, ...options.env },
  });
  onTestFinished(() => mirror.close());
  return { ...mirror, dir, logger, gitDir: join(dir, 'mirror.git') };
}

export function wanted(origin: Origin, ...branches: string[]) {
  return branches.map((name) => ({ head: origin.tip(name), source: { ref: `refs/heads/${name}` } }));
}

/** Fetches `main` and these branches, and merges them. */
export async function candidateOf(mirror: Mirror, origin: Origin, ...branches: string[]) {
  const heads = wanted(origin, ...branches);
  const base = (await mirror.remote.fetch('main', heads)).tip.commit;
  const steps = await mirror.repository.commitWhileClean(
    base,
    heads.map(({ head }, at) => mergeOf(head, branches[at])),
  );
  expect(steps, 'the merges that were clean').toHaveLength(heads.length);
  return { base, steps, commit: steps.at(-1)?.commit ?? base };
}

export function mergeOf(head: string, name = 'a') {
  return { head, squash: false, author: null, message: `Merge ${name} into main\n\nHead: ${head}\n` };
}

export async function checkoutOf(mirror: Mirror, origin: Origin, ...branches: string[]) {
  const { base, commit } = await candidateOf(mirror, origin, ...branches);
  return {
    commit,
    ...(await mirror.checkouts.prepare({ slot: 0, commit, base }, new AbortController().signal)),
  };
}

/** The error that a call ends with. */
export function errorOf(call: Promise<unknown>) {
  return call.then(
    () => Promise.reject(new Error('It did not fail.')),
    (error) => error,
  );
}
