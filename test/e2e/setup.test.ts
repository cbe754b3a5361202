import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { createUser } from '../support/command.ts';
import { createGitHubWorld } from '../support/forges/github.ts';
import { createOrigin, git } from '../support/origin.ts';

function checkout() {
  const origin = createOrigin({ Makefile: 'test:\n\ttrue\n' });
  const user = createUser();
  git(user.home, 'clone', '-q', origin.path, 'app');
  const cwd = join(user.home, 'app');
  return { origin, user, cwd, config: join(cwd, 'merge-lane.yaml') };
}

test('init describes the checkout, and never overwrites', async () => {
  const { origin, user, cwd, config } = checkout();
  expect((await user.run(['init'], { cwd })).exitCode).toBe(0);
  const settings = loadConfig(config, { HOME: user.home });
  expect(settings.lanes).toMatchObject([
    { branch: 'main', access: { repo: origin.path }, gates: [{ settings: { command: 'make test' } }] },
  ]);
  expect(settings.stateDir.startsWith(user.stateRoot)).toBe(true);

  writeFileSync(config, 'mine');
  expect(await user.run(['init'], { cwd })).toMatchObject({
    exitCode: 64,
    stderr: expect.stringContaining('exists'),
  });
  expect(readFileSync(config, 'utf8')).toBe('mine');
});

test("init --systemd writes units with real paths, and keeps the origin's token out of every file", async () => {
  const { user, cwd, config } = checkout();
  // `init` asks the forge with that token, so the forge must be one of ours.
  const world = await createGitHubWorld();
  git(cwd, 'remote', 'set-url', 'origin', world.access.repo.replace('//', '//bot:hunter2@'));
  const { exitCode, stdout } = await user.run(['init', '--systemd', '--forge', 'github'], { cwd });

  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/Could not read the branch's rules.*\n.*doctor/);
  expect(stdout + readFileSync(config, 'utf8')).not.toContain('hunter2');
  expect(loadConfig(config, { CREDENTIALS_DIRECTORY: '/c' }).lanes).toMatchObject([
    { label: 'lane', access: { forge: 'github', tokenFile: '/c/token' } },
  ]);
  const start = /^ExecStart=(\S+) (\S+) serve --config (\S+)$/m.exec(
    readFileSync(join(cwd, 'merge-lane.service'), 'utf8'),
  );
  expect(start?.slice(1).map(existsSync)).toEqual([true, true, true]);
});

test('init asks the forge nothing without a token, or when it is told the merge method', async () => {
  const world = await createGitHubWorld();
  const user = createUser();
  const init = ['init', '--repo', world.access.repo, '--forge', 'github', '--gate', 'true', '--config'];

  const tokenless = await user.run([...init, 'a.yaml']);
  const told = await user.run([...init, 'b.yaml', '--merge-method', 'squash'], { env: world.env });

  expect(tokenless).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/No token.*\n.*doctor/) });
  expect(told.stdout).not.toContain('Could not read');
  const methodIn = (name: string) => loadConfig(join(user.home, name), {}).lanes[0]!.mergeMethod;
  expect(['a.yaml', 'b.yaml'].map(methodIn)).toEqual(['merge', 'squash']);
  expect(world.api.calls).toEqual([]);
});

test('doctor gives each failure its remedy, and changes nothing', async () => {
  const { origin, user, cwd } = checkout();
  const lane = (repo: string, more = {}) => ({
    repo,
    gate: { command: 'touch "$HOME/ran"', sandbox: 'none' },
    ...more,
  });
  const lanes = {
    fine: lane(origin.path),
    gone: lane('gone.git'),
    typo: lane(origin.path, { integration_branch: 'mian' }),
    copy: lane(cwd),
    tokenless: lane('http://127.0.0.1:1/acme/app', { forge: 'gitea' }),
  };
  writeFileSync(
    join(user.home, 'merge-lane.yaml'),
    JSON.stringify({ min_free_disk: '9999TiB', socket: 'app/Makefile', lanes }),
  );
  const { exitCode, stdout } = await user.run(['doctor', '--json'], { env: { TMPDIR: user.home } });

  expect(exitCode).toBe(3);
  const failures = JSON.parse(stdout).filter((finding: { result: string }) => finding.result === 'failed');
  expect(failures).toMatchObject(
    [
      [null, 'disk'],
      [null, 'socket'],
      ['gone', 'remote'],
      ['typo', 'remote'],
      ['copy', 'landing'],
      ['tokenless', 'access'],
    ].map(([lane, check]) => ({ lane, check, remedy: expect.stringMatching(/\w/) })),
  );
  expect(JSON.parse(stdout)).toContainEqual(
    expect.objectContaining({
      lane: 'fine',
      check: 'commits',
      detail: expect.stringContaining('hooks cannot be read'),
    }),
  );
  // Programs know the sandbox check by the name that it was released with.
  expect(JSON.parse(stdout)).toContainEqual(
    expect.objectContaining({ lane: 'fine', check: 'fence', result: 'warning' }),
  );
  expect(readdirSync(user.home).sort()).toEqual(['app', 'merge-lane.yaml']);
});

test.each(['doctor', 'serve'])('%s says how to mend a SQLite binding that does not load', async (command) => {
  const user = createUser();
  const lanes = { app: { repo: 'app.git', gate: { command: 'true', sandbox: 'none' } } };
  writeFileSync(join(user.home, 'merge-lane.yaml'), JSON.stringify({ lanes }));
  const { exitCode, stdout, stderr } = await user.run([command], { env: { NODE_OPTIONS: '--no-addons' } });

  expect(exitCode).toBe(3);
  const folder = /binding does not load[^]*`npm rebuild better-sqlite3` in (.*)\./.exec(stdout + stderr)?.[1];
  expect(existsSync(join(`${folder}`, 'node_modules/better-sqlite3'))).toBe(true);
});

test.each(['doctor', 'serve'])(
  '%s refuses a wrong configuration with its line and remedy',
  async (command) => {
    const user = createUser();
    writeFileSync(join(user.home, 'merge-lane.yaml'), 'lanes:\n  app:\n    repo: x\n    gat: make\n');
    const { exitCode, stderr } = await user.run([command]);

    expect(exitCode).toBe(64);
    expect(stderr).toBe(
      'merge-lane: merge-lane.yaml:4: lanes.app.gat: Unknown key.\nThe nearest known key is `gate`.',
    );
  },
);

test('every step that init prints names a configuration that is not the usual one', async () => {
  const { user, cwd } = checkout();
  const { stdout } = await user.run(['init', '--config', 'ops/lane.yaml'], { cwd });
  expect(stdout.match(/^ +merge-lane .*/gm)).toEqual(
    Array(3).fill(expect.stringContaining('--config ops/lane.yaml')),
  );
});
