import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { projectRoot, scratchDir, until } from '../support/basics.ts';
import { env, freshCopy, shell } from '../support/fresh-copy.ts';
import { createOrigin, git } from '../support/origin.ts';

const read = (file: string) => readFileSync(join(projectRoot, file), 'utf8');
const PROJECT = {
  'package.json': JSON.stringify({ name: 'shop', version: '1.0.0', scripts: { test: 'node -e ""' } }),
  'package-lock.json': JSON.stringify({ name: 'shop', version: '1.0.0', lockfileVersion: 3, packages: {} }),
};

test("the README's commands work as written, from a fresh clone to a landed PR", async () => {
  const blocks = [...read('README.md').matchAll(/```sh\n(.*?)\n```/gs)].map(([, block]) => block);
  const [demo, tests, install, run, daemon, enqueue, ...unknown] = blocks;
  expect(unknown).toEqual([]);
  // CI runs these two itself.
  expect(read('.ci/run').split(/\n */)).toEqual(expect.arrayContaining(tests.split(' && ')));

  const home = scratchDir();
  const user = { npm_config_prefix: home, XDG_STATE_HOME: home, PATH: `${home}/bin:${env.PATH}` };
  const typed = (cwd: string, script: string) => shell({ cwd, env: { ...env, ...user } })`sh -ec ${script}`;
  const clone = freshCopy();
  await typed(clone, demo);
  await typed(clone, install);

  const origin = createOrigin(PROJECT);
  for (const name of ['fix-totals', 'add-export', 'faster-search']) origin.branch(name);
  const checkout = join(home, 'shop');
  git(home, 'clone', '-q', origin.path, checkout);
  await typed(checkout, run);
  expect(origin.files()).toEqual(expect.arrayContaining(['fix-totals', 'add-export']));

  const serving = typed(checkout, daemon.replace(/.*$/, 'exec $&'));
  onTestFinished(async () => {
    serving.kill();
    await serving;
  });
  await Promise.race([serving, until(() => existsSync(join(checkout, 'lane.sock')))]);
  await typed(checkout, enqueue);
  expect(origin.files()).toContain('faster-search');
});
