import { describe, expect, test } from 'vitest';
import { LaneFault } from '../../../src/domain/errors.ts';
import {
  attemptOf,
  candidate,
  check,
  checksWorld,
  MINUTE,
  SECOND,
  TOKEN,
} from '../../support/checks-gate.ts';

const passesAfter = (ms: number) => (age: number) => [check('test', age < ms ? 'pending' : 'passed')];
const green = (attempt: number) => ({ result: 'green', commit: attemptOf(attempt) });
const red = (failure: object) => ({ result: 'red', failure });
const saying = (text: string) => expect.stringContaining(text);
const never = () => new Promise<never>(() => {});

describe('a run', () => {
  test('polls within a second, backs off to the interval, and leaves nothing behind', async () => {
    const world = checksWorld(passesAfter(5 * MINUTE));
    expect(await world.start().run()).toEqual(green(1));
    const gaps = world.polls.map((at, n) => at - (world.polls[n - 1] ?? 0));
    expect(gaps[0]).toBeLessThan(SECOND);
    expect(gaps).toEqual(gaps.toSorted((a, b) => a - b));
    expect(gaps.at(-1)).toBe(30 * SECOND);
    expect([world.branches.size, world.notes.list('').size]).toEqual([0, 0]);
    expect(world.progress.slice(1)).toEqual([
      'test: pending',
      'Waiting for test',
      'test: passed',
      'Every check has passed.',
    ]);
    expect(world.log).toContain(`Published ${candidate} (attempt 1) as lane/${candidate}\n`);
  });

  test('reads its checks when woken, and again if woken while it read', async () => {
    const wokenMs = 5 * MINUTE + 1;
    let first = true;
    const world = checksWorld((age) => {
      const passed = age >= wokenMs && !first;
      if (age >= wokenMs && first) {
        first = false;
        gate.wake?.();
      }
      return [check('test', passed ? 'passed' : 'pending')];
    });
    const gate = world.start();
    world.clock.after(wokenMs, () => gate.wake?.());
    expect(await gate.run()).toEqual(green(1));
    expect(world.polls.filter((at) => at >= wokenMs)).toEqual([wokenMs, wokenMs]);
  });

  test('keeps the wait that the forge asked for, though woken', async () => {
    const world = checksWorld((age) => {
      if (age < SECOND) throw new LaneFault('remote', 'rate limited', 'Wait.', MINUTE);
      return [check('test', 'passed')];
    });
    const gate = world.start();
    world.clock.after(10 * SECOND, () => gate.wake?.());
    expect(await gate.run()).toEqual(green(1));
    expect(world.polls[1]! - world.polls[0]!).toBe(MINUTE);
  });

  test('is red when the last of 130 checks is', async () => {
    const checks = Array.from({ length: 130 }, (_, n) =>
      check(`job ${n + 1}`, n < 129 ? 'passed' : 'failed'),
    );
    expect(
      await checksWorld(() => checks)
        .start({ checks: ['job *'] })
        .run(),
    ).toMatchObject(red({ tests: ['job 130'] }));
  });

  test('reports the tests in a summary, or else the check, with the summary and a link', async () => {
    const summary = `\x1b[31mFAILED\x1b[0m t.py::test_a - ${TOKEN}`;
    const world = checksWorld(() => [
      check('lint', 'failed', { url: 'javascript:alert(1)' }),
      check('test', 'failed', { summary, url: 'https://ci.example/7' }),
    ]);
    expect(await world.start({ checks: ['lint', 'test'] }).run()).toEqual(
      red({
        tests: ['lint', 't.py::test_a'],
        namesChecks: true,
        testsTotal: 2,
        excerpt: 'test:\nFAILED t.py::test_a - [redacted]\n\nFailed: lint, test.',
        failureExcerpt: 'FAILED t.py::test_a - [redacted]',
        timedOut: false,
        url: 'https://ci.example/7',
      }),
    );
    expect(world.log).not.toContain(TOKEN);
  });

  test('names the failed job behind a skipped summary job, or else explains the skip', async () => {
    const behind = checksWorld(() => [check('test', 'skipped'), check('unit', 'failed')]);
    expect(await behind.start().run()).toMatchObject(
      red({ tests: ['unit'], excerpt: saying('did not run: test') }),
    );
    const alone = checksWorld(() => [check('test', 'skipped')]);
    expect(await alone.start().run()).toMatchObject(
      red({ tests: ['test'], excerpt: saying('gate.allow_skipped') }),
    );
    expect(await alone.start({ allowSkipped: ['test'] }).run()).toEqual(green(2));
  });

  test('is an error when CI cancels a check', async () => {
    const verdict = await checksWorld(() => [check('test', 'aborted')])
      .start()
      .run();
    expect(verdict).toEqual({ result: 'error', reason: 'CI cancelled or could not run test' });
  });

  test('times out as a red that says so', async () => {
    const world = checksWorld(passesAfter(Number.POSITIVE_INFINITY));
    const excerpt = 'Timed out after 1h, waiting for test.';
    expect(await world.start().run()).toMatchObject(red({ tests: ['test'], timedOut: true, excerpt }));
    expect(world.clock.nowMs()).toBe(60 * MINUTE);
  });

  test('blocks the lane, by name, on a check that never starts', async () => {
    const world = checksWorld(() => []);
    await expect(world.start().run()).rejects.toMatchObject({
      kind: 'gate',
      message: saying('test did not start'),
    });
    expect([world.clock.nowMs(), world.branches.size]).toEqual([10 * MINUTE, 0]);
  });

  test('waits for a check that starts only after another has ended', async () => {
    const world = checksWorld((age) => [
      check('build', age < 30 * MINUTE ? 'pending' : 'passed'),
      ...(age < 38 * MINUTE ? [] : [check('test', 'passed')]),
    ]);
    expect(await world.start().run()).toEqual(green(1));
  });

  test('does not take the first check of a pattern for all of them', async () => {
    const world = checksWorld((age) => [
      check('ci/a', 'passed'),
      ...(age < 3 * SECOND ? [] : [check('ci/b', 'failed')]),
    ]);
    expect(await world.start({ checks: ['ci/*'] }).run()).toMatchObject(red({ tests: ['ci/b'] }));
  });
});

describe('required checks', () => {
  test("are the branch's, but for the ignored ones and the lane's own", async () => {
    const world = checksWorld(passesAfter(0));
    world.required = ['test', 'cla', 'merge-lane'];
    expect(await world.start({ checks: 'required', ignoreChecks: ['cla'] }).run()).toEqual(green(1));
  });

  test.each([[[]], [['merge-lane']]])('%j are a fault of the rules, before any push', async (required) => {
    const world = Object.assign(checksWorld(passesAfter(0)), { required });
    const gate = world.start({ checks: 'required' });
    await expect(gate.preflight(required)).rejects.toMatchObject({
      kind: 'rules',
      message: saying('main requires no check'),
    });
    await expect(gate.run()).rejects.toMatchObject({ kind: 'rules' });
    expect(world.pushes).toEqual([]);
  });
});

describe('attempts', () => {
  test("an earlier process's pass is never taken for a new one", async () => {
    const world = checksWorld((_, commit) => [check('test', commit === candidate ? 'passed' : 'failed')]);
    expect(await world.start().run()).toEqual(green(1));
    expect((await world.start().run('run-2')).result).toBe('red');
    expect(world.pushes).toEqual([attemptOf(1), attemptOf(2)]);
  });

  test('runs of one commit at the same time get one each', async () => {
    const gate = checksWorld(passesAfter(MINUTE)).start();
    expect(await Promise.all([gate.run('run-1'), gate.run('run-2'), gate.run('run-3')])).toEqual(
      [1, 2, 3].map(green),
    );
  });

  test('a commit that CI ignored is not offered again', async () => {
    const gate = checksWorld((_, commit) => (commit === candidate ? [] : [check('test', 'passed')])).start();
    await expect(gate.run()).rejects.toThrow('did not start');
    expect(await gate.run('run-2')).toEqual(green(2));
  });
});

describe('a forge in trouble', () => {
  const fault = (retryAfterMs = 0) => new LaneFault('remote', `502 for ${TOKEN}`, 'Wait.', retryAfterMs);

  test('for a while does not lose the run', async () => {
    const world = checksWorld((age) =>
      age < 4 * MINUTE ? Promise.reject(fault()) : [check('test', 'passed')],
    );
    expect(await world.start().run()).toEqual(green(1));
    expect(world.log).toContain('will try again: 502 for [redacted]');
  });

  test('is left alone for as long as it asks', async () => {
    const world = checksWorld((age) =>
      age < 25 * MINUTE ? Promise.reject(fault(9 * MINUTE)) : [check('test', 'passed')],
    );
    expect(await world.start().run()).toEqual(green(1));
    expect(world.polls).toEqual([0, 9, 18, 27].map((minutes) => 500 + minutes * MINUTE));
  });

  test.each([
    ['remote', fault(), 6 * MINUTE],
    ['remote', new Error('unreadable'), 6 * MINUTE],
    ['remote', fault(MINUTE), 62 * MINUTE],
    ['auth', new LaneFault('auth', '401', 'Replace the token.'), 5 * SECOND],
  ])('for good gives a fault (%s), never a verdict', async (kind, error, withinMs) => {
    const world = checksWorld(() => Promise.reject(error));
    await expect(world.start().run()).rejects.toMatchObject({ kind });
    expect(world.clock.nowMs()).toBeLessThan(withinMs);
    expect(world.branches.size).toBe(0);
  });
});

describe('stopping', () => {
  test('a cancel releases the branch, even while a read hangs', async () => {
    const world = checksWorld(never);
    const gate = world.start();
    expect(await gate.runUntil('run-1', MINUTE)).toEqual({ result: 'cancelled' });
    await gate.cancel('run-1');
    expect([world.branches.size, world.notes.list('').size]).toEqual([0, 0]);
  });

  test.each([
    ['timeout', [check('test', 'pending')], 60 * MINUTE],
    ['start timeout', [], 10 * MINUTE],
  ])('after a shutdown the run goes on with its commit and its %s', async (_, checks, endMs) => {
    const world = checksWorld(() => checks);
    await world.start().runUntil('run-1', 7 * MINUTE);
    const gate = world.start();
    await gate.recover(['run-1']);
    expect(world.branches.size).toBe(1);
    await Promise.allSettled([gate.attach('run-1')]);
    expect([world.clock.nowMs(), world.pushes, world.branches.size]).toEqual([endMs, [candidate], 0]);
  });

  test('checks that passed while the daemon was down count, however late it is', async () => {
    const world = checksWorld(passesAfter(5 * MINUTE));
    await world.start().runUntil('run-1', MINUTE);
    await world.clock.sleep(600 * MINUTE);
    expect(await world.start().attach('run-1')).toEqual(green(1));
  });

  test('a crash in mid-push resumes the same commit, and its branch stays', async () => {
    const world = checksWorld(passesAfter(MINUTE));
    world.afterPush = never;
    void world.start().run('run-1');
    await world.clock.sleep(SECOND);
    world.afterPush = async () => {};
    const gate = world.start();
    await gate.recover(['run-1']);
    expect([...world.branches]).toEqual([`lane/${candidate}`]);
    expect(await gate.attach('run-1')).toEqual(green(1));
  });

  test("a push whose reply is lost leaves no branch, and spares another run's", async () => {
    const world = checksWorld(passesAfter(5 * MINUTE));
    const gate = world.start();
    const other = gate.run('run-1');
    await world.clock.sleep(SECOND);
    world.afterPush = () => Promise.reject(new LaneFault('remote', 'no reply', 'Wait.'));
    await expect(gate.run('run-2')).rejects.toThrow('no reply');
    expect([...world.branches]).toEqual([`lane/${candidate}`]);
    expect(await other).toEqual(green(1));
  });

  test('recovery releases the runs that are not resumed', async () => {
    const world = checksWorld(passesAfter(30 * MINUTE));
    const old = world.start();
    await Promise.all(['run-1', 'run-2'].map((runId) => old.runUntil(runId, MINUTE)));
    await world.start().recover(['run-2']);
    expect([[...world.branches], world.notes.list('').size]).toEqual([[`lane/${attemptOf(2)}`], 1]);
  });

  test('a run that resumes under other settings starts afresh', async () => {
    const world = checksWorld((age) => [...passesAfter(5 * MINUTE)(age), check('lint', 'failed')]);
    await world.start().runUntil('run-1', MINUTE);
    expect(await world.start({ checks: ['lint', 'test'] }).attach('run-1')).toMatchObject(
      red({ tests: ['lint'] }),
    );
    expect(world.branches.size).toBe(0);
  });
});

test('the digest follows the required checks that count, and only under `checks: required`', () => {
  const { start } = checksWorld(() => []);
  const digest = (required) => start({ checks: 'required', ignoreChecks: ['cla'] }).digest(required);
  expect(digest(['a', 'b'])).not.toBe(digest(['a']));
  expect(digest(['b', 'cla', 'merge-lane', 'a', 'a'])).toBe(digest(['a', 'b']));
  expect(start().digest(['a'])).toBe(start().digest([]));
});

test('the digest follows what decides a verdict, and forks need trust', () => {
  const { start } = checksWorld(() => []);
  const deciding = [
    {},
    { checks: ['a'] },
    { checks: 'required' as const },
    { ignoreChecks: ['a'] },
    { allowSkipped: ['a'] },
  ];
  expect(new Set(deciding.map((settings) => start(settings).digest([]))).size).toBe(5);
  expect(start({ checks: ['a', 'b'], timeout: 1 }).digest([])).toBe(start({ checks: ['b', 'a'] }).digest([]));
  expect([start().admitsForks, start({ trustForks: true }).admitsForks]).toEqual([false, true]);
});
