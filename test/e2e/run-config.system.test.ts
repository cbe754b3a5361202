import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDir, until } from '../support/basics.ts';
import { createUser, jsonLines, setUpRun } from '../support/command.ts';
import { createGitHubWorld } from '../support/forges/github.ts';

function configure(lanes: object, dir = scratchDir()) {
  const config = join(dir, 'merge-lane.yaml');
  writeFileSync(config, JSON.stringify({ min_free_disk: '1MiB', lanes }));
  return { dir, config };
}

test("lands as the configured lane in the daemon's state, and says what to do while the daemon has it", async () => {
  const { origin, user } = setUpRun('a', 'b');
  const { dir, config } = configure({
    app: { repo: origin.path, gate: { command: 'true', sandbox: 'none' } },
  });

  const { exitCode, stdout } = await user.run(['run', '--config', config, '--json', 'a']);
  expect([exitCode, origin.files()]).toEqual([0, ['README', 'a']]);
  expect(jsonLines(stdout)).toContainEqual(expect.objectContaining({ type: 'merged', lane: 'app' }));

  void user.start(['serve', '--config', config]);
  await until(() => existsSync(join(dir, 'lane.sock')));
  expect(await user.run(['run', '--config', config, 'b'])).toMatchObject({
    exitCode: 3,
    stderr: expect.stringMatching(/--state-dir.*merge-lane enqueue/),
  });
});

test("the sandbox hides the file and another lane's credentials, even in a folder that it shows", async () => {
  const { origin, user } = setUpRun('a');
  const dir = join(scratchDir(), 'shown');
  mkdirSync(dir);
  for (const name of ['token', 'key', 'plain']) writeFileSync(join(dir, name), 'planted\n');
  const command = `cd ${dir} && grep planted plain && ! grep planted token key merge-lane.yaml 2>/dev/null | grep .`;
  const other = { repo: '/other', gate: 'true', token_file: 'token', commit: { signing_key_file: 'key' } };
  const { config } = configure(
    { app: { repo: origin.path, gate: { command, sandbox: 'bwrap', mounts: dir } }, other },
    dir,
  );

  const { exitCode, stdout, stderr } = await user.run([
    'run',
    '--config',
    config,
    '--lane',
    'app',
    '--state-dir',
    's',
    'a',
  ]);
  expect(exitCode, stdout + stderr).toBe(0);
});

test('doctor signs with the key, and tries the sandbox of a `run` rule beside a checks gate', async () => {
  const world = await createGitHubWorld();
  const { dir, config } = configure({
    app: {
      repo: world.access.repo,
      forge: 'github',
      commit: { signing_key_file: 'key' },
      resolve: [{ paths: 'a.lock', run: 'make lock' }],
      gate: { checks: 'ci' },
    },
  });
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(dir, 'key')]);

  const { stdout } = await createUser().run(['doctor', '--config', config], { env: world.env });
  expect(stdout).toMatch(/ok +signing key .*\n +ok +sandbox/);
});
