import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { cliPath, scratchDir, until } from '../support/basics.ts';
import { createUser } from '../support/command.ts';
import { createOrigin, git, type Origin } from '../support/origin.ts';

async function serve(origin: Origin, gate: object, dir = scratchDir()) {
  const user = createUser();
  const socket = join(dir, 'lane.sock');
  const lanes = { app: { repo: origin.path, token_file: './token', gate } };
  writeFileSync(join(dir, 'token'), 'planted-token-value\n', { mode: 0o600 });
  writeFileSync(join(dir, 'merge-lane.yaml'), JSON.stringify({ min_free_disk: '1MiB', lanes }));
  void user.start(['serve'], { cwd: dir });
  await until(() => existsSync(socket));
  return {
    lands: async (pr: string) =>
      (await user.run(['enqueue', pr, '--wait', '--socket', socket])).exitCode === 0,
    logOf: async (pr: string) => (await user.run(['logs', pr, '--socket', socket])).stdout,
  };
}

test('git reads in the sandbox, and changes nothing', async () => {
  const origin = createOrigin();
  git(origin.path, 'tag', '-a', '-m', 'One', 'v1', 'main');
  origin.branch('a');
  const gate = `set -ex
    git describe | grep '^v1-2-'
    git log --format=%s | grep 'Change a'
    test "$(git diff --name-only $MERGE_LANE_BASE)" = a
    test -z "$(git status --porcelain)"
    for write in 'git tag t' 'git config a.b c' 'mv .git moved' "touch $(cat .git/objects/info/alternates)/x"; do
      if $write; then exit 1; fi
    done`;
  const { exitCode, stdout } = await createUser().run(['run', '--repo', origin.path, '--gate', gate, 'a']);
  expect(exitCode, stdout).toBe(0);
});

test("a file that the lane's parent left open does not reach the gate", async () => {
  const origin = createOrigin();
  origin.branch('a');
  const dir = scratchDir();
  writeFileSync(join(dir, 'private'), 'planted\n');
  const gate = `node -e 'console.log(fs.fstatSync(900).isFile() ? "reached" : "withheld")' | grep withheld`;
  const run = [cliPath, 'run', '--repo', origin.path, '--state-dir', 'state', '--min-free-disk', '1MiB'];
  const { exitCode, stdout } = await execa(
    'bash',
    ['-c', 'exec "$@" 900<private', 'bash', process.execPath, ...run, '--gate', gate, 'a'],
    { cwd: dir, reject: false },
  );
  expect(exitCode, stdout).toBe(0);
});

test("a gate that is shown the daemon's folder sees no token, configuration, state or socket in it", async () => {
  const dir = scratchDir();
  const origin = createOrigin();
  origin.branch('a');
  writeFileSync(join(dir, 'data'), '');
  const command = `cd ${dir}; find . -name objects -prune -o -name work -prune -o ! -type d -print`;
  const lane = await serve(origin, { command, mounts: [{ path: dir }] }, dir);
  expect(await lane.lands('a')).toBe(true);
  expect((await lane.logOf('a')).trim()).toBe('./data');
});

test.each(['bwrap', 'none'])('sandbox %s: a failing PR cannot poison a kept path', async (sandbox) => {
  const origin = createOrigin();
  const command = `[ -e deps/runner ] || { echo installing; mkdir deps; echo '! ls BROKEN*' > deps/runner; }
    sh deps/runner; passed=$?
    [ ! -e poison ] || echo true > deps/runner
    exit $passed`;
  origin.branch('sound');
  origin.branch('poisoner', { poison: '', BROKEN1: '' });
  origin.branch('broken', { BROKEN2: '' });
  const lane = await serve(origin, { command, sandbox, keep: ['deps'] });
  expect([await lane.lands('sound'), await lane.lands('poisoner'), await lane.lands('broken')]).toEqual([
    true,
    false,
    false,
  ]);
  expect((await lane.logOf('broken')).trim()).toBe('BROKEN2');
});
