import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { cliPath, until } from '../support/basics.ts';
import { createUser, jsonLines, setUpRun } from '../support/command.ts';
import { git } from '../support/origin.ts';

test('--dry-run prints the plan and writes nothing', async () => {
  const { origin, user, args } = setUpRun('a');
  const { exitCode, stdout } = await user.run(args('touch "$HOME/ran"', '--dry-run', '--json', 'a', 'typo'));

  expect(exitCode).toBe(0);
  expect(jsonLines(stdout)).toMatchObject([{ candidate: { prs: ['a'] }, left_out: [{ pr: 'typo' }] }]);
  expect(origin.tips()).toHaveLength(1);
  expect(existsSync(join(user.home, 'ran'))).toBe(false);
});

test('a PR that is named twice is reported and counted once', async () => {
  const { user, args } = setUpRun('a');
  const command = args('true', 'a', 'refs/heads/a', 'typo', 'typo');
  const [plan] = jsonLines((await user.run([...command, '--dry-run', '--json'])).stdout);
  expect(plan).toMatchObject({ candidate: { prs: ['a'] }, left_out: [{ pr: 'typo' }] });
  expect((await user.run(command)).stdout).toContain('1 of 2 PRs on');

  const again = await user.run(command);
  expect(again.stdout).toContain('1 of 2 PRs on');
  expect(again.stderr.match(/typo was not taken/g)).toHaveLength(1);
});

test.each([
  ['a', 'a@deadbeef'],
  ['a@deadbeef', 'a'],
])('a refused SHA does not displace the same PR at a good one: %s %s', async (...prs) => {
  const { user, args } = setUpRun('a');
  const command = args('true', ...prs);
  const [plan] = jsonLines((await user.run([...command, '--dry-run', '--json'])).stdout);
  expect(plan).toMatchObject({
    candidate: { prs: ['a'] },
    left_out: [{ pr: 'a', reason: expect.stringContaining('deadbeef is no commit') }],
  });
  expect((await user.run(command)).stdout).toMatch(/merged +a/);
});

test('a gate that is wrong fails nobody, and exits 3', async () => {
  const { user, args } = setUpRun('a');
  const { exitCode, stdout } = await user.run(args('no-such-test-runner', 'a'));

  expect(exitCode).toBe(3);
  expect(stdout).toMatch(/undecided +a/);
  expect(stdout).toContain('no-such-test-runner');
});

test('once what made the base red is mended, the same command lands the PR', async () => {
  const { user, args } = setUpRun('a');
  const command = args('test -e "$HOME/database"', 'a');
  expect((await user.run(command)).exitCode).toBe(3);

  writeFileSync(join(user.home, 'database'), '');
  expect((await user.run(command)).exitCode).toBe(0);
});

test('by default the gate is sandboxed, and gets only the variables that are handed on', async () => {
  const { origin, user } = setUpRun('a');
  const gate =
    'test "$CI,$WANTED,$OTHER" = true,yes, && test "$(git rev-parse HEAD^{tree})" = "$MERGE_LANE_TREE"';
  const result = await user.run(['run', '--repo', origin.path, '--pass-env', 'WANTED', '--gate', gate, 'a'], {
    env: { WANTED: 'yes', OTHER: 'no' },
  });

  expect(result).toMatchObject({ exitCode: 0, stderr: '' });
});

test('a reader that leaves early does not stop the landing', async () => {
  const { origin, user, args } = setUpRun('a');
  const child = user.start(args('true', '--json', 'a'));
  child.stdout.destroy();

  expect((await child).exitCode).toBe(0);
  expect(origin.files()).toContain('a');
});

test('a base that is checked out is refused before any gate run', async () => {
  const { origin, user } = setUpRun('a');
  git(user.home, 'clone', '-q', origin.path, 'copy');
  git(join(user.home, 'copy'), 'branch', 'a', 'origin/a');
  const { exitCode, stdout } = await user.run([
    'run',
    '--repo',
    'copy',
    '--sandbox',
    'none',
    '--gate',
    'true',
    'a',
  ]);

  expect(exitCode).toBe(3);
  expect(stdout).toMatch(/checked out.*\n.*bare/);
  expect(stdout).toContain('0 gate runs');
});

test.each([[[]], [['--base', 'main']]])('an unreachable repository exits 3, with %j', async (base) => {
  const { exitCode, stderr } = await createUser().run([
    'run',
    '--repo',
    'gone.git',
    '--sandbox',
    'none',
    '--gate',
    'true',
    ...base,
    'a',
  ]);

  expect(exitCode).toBe(3);
  expect(stderr).toContain('gone.git');
});

test('a second run on one state is refused; Ctrl-C ends the first, and nothing is lost', async () => {
  const { origin, user, args } = setUpRun('a');
  const gate = 'echo $$ > "$HOME/pid"; until [ -e "$HOME/go" ]; do sleep 0.05; done';
  const first = user.start(args(gate, 'a'));
  const pid = await until(
    () => existsSync(join(user.home, 'pid')) && Number(readFileSync(join(user.home, 'pid'), 'utf8')),
  );

  const second = await user.run(args(gate, 'a'));
  expect(second.exitCode).toBe(3);
  expect(second.stderr).toMatch(/[Aa]nother .*\n.+/);

  first.kill('SIGINT');
  expect(await first).toMatchObject({ exitCode: 3, stdout: expect.stringContaining('Stopped early') });
  expect(() => process.kill(Number(pid), 0)).toThrow('ESRCH');
  expect(origin.files()).toEqual(['README']);

  writeFileSync(join(user.home, 'go'), '');
  expect((await user.run(args(gate, 'a'))).exitCode).toBe(0);
});

test.each([
  [['--gate', 'true'], 64, /not in a git checkout.*\n.*--repo/],
  [['--repo', 'x', '--gate', ' ', '--timeout', '30'], 64, /--timeout: .*no unit.*\n.*90s.*\n--gate: .*empty/],
  [['--repo', 'https://bitbucket.org/a/b', '--gate', 'true'], 5, /cannot be pinned/],
])('%j exits %i and leaves no state', async (options, code, expected) => {
  const user = createUser();
  const { exitCode, stderr, stdout } = await user.run(['run', ...options, 'a']);

  expect({ exitCode, stdout }).toEqual({ exitCode: code, stdout: '' });
  expect(stderr).toMatch(expected);
  expect(readdirSync(user.home)).toEqual([]);
});

test('an alert is on standard error in words, and once where both outputs meet', async () => {
  const { user, args } = setUpRun('a');
  const apart = await user.run(args('false', 'a'));
  expect(apart.stderr).toBe('merge-lane: error: base red: the branch itself fails the gate');

  const line = [process.execPath, cliPath, ...args('true', '--base', 'gone', 'a')];
  const together = await execa('sh', ['-c', '"$@" 2>&1', 'sh', ...line], {
    env: { XDG_STATE_HOME: user.home },
    reject: false,
  });
  expect(together.stdout.match(/^.*blocked.*$/gm)).toEqual([expect.stringContaining('no branch "gone"')]);
});

test.each([
  ['a reader of both outputs leaves', '{ "$@"; echo $? >&3; } 3>&2 2>&1 | true', [], '1'],
  ['the log cannot be written', '"$@" 2>/dev/full; echo $? >&2', ['--json'], '1'],
])('it still lands when %s', async (_when, script, more, code) => {
  const { origin, user, args } = setUpRun('a');
  const line = [process.execPath, cliPath, ...args('true', ...more, 'typo', 'a')];
  const { stderr } = await execa('sh', ['-c', script, 'sh', ...line], { env: { XDG_STATE_HOME: user.home } });
  expect([stderr, origin.files()]).toEqual([code, ['README', 'a']]);
});

test('output that is lost to a full disk gives exit 3', async () => {
  const line = ['-c', '"$@" >/dev/full', 'sh', process.execPath, cliPath, '--help'];
  expect(await execa('sh', line, { reject: false })).toMatchObject({
    exitCode: 3,
    stderr: expect.stringMatching(/^merge-lane: Cannot write the output: ENOSPC.*$/),
  });
});
