import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { TreeHash } from '../../src/domain/ids.ts';
import { LaneFault } from '../../src/domain/errors.ts';
import type { CommandGateSettings, SandboxMode } from '../../src/domain/settings.ts';
import type { CommandGateOptions } from '../../src/gate/executors/local/gate.ts';
import { scratchDir, until } from '../support/basics.ts';
import { handClock, openGate, uniqueSleep } from '../support/command-gate.ts';

const report = (name: string) =>
  `echo '<testsuite><testcase name="${name}"><failure/></testcase></testsuite>'`;

/** What holds for a command gate, with or without the sandbox. */
export function describeCommandGate(sandbox: SandboxMode) {
  async function open(
    settings: Partial<CommandGateSettings> = {},
    options: Partial<CommandGateOptions> = {},
  ) {
    const dir = scratchDir();
    const read = (name: string) => readFileSync(join(dir, name), 'utf8');
    return { dir, read, ...(await openGate(dir, { sandbox, ...settings }, options)) };
  }

  describe('verdicts', () => {
    test('a green run has the variables, the checkout, no input, and both streams in order', async () => {
      const { run, checkoutOf, state } = await open({ env: { MODE: 'a b' } });
      const { verdict, commit, tree, log, progress } = await run(
        `echo $CI $MERGE_LANE_TREE $MERGE_LANE_BASE $MERGE_LANE_BATCH $MERGE_LANE_SLOT $MODE
         pwd >/dev/stderr; cat; echo end >/dev/stdout`,
        { slot: 3 },
      );
      expect(verdict).toEqual({ result: 'green', commit });
      expect(log).toBe(`true ${tree} ${'b'.repeat(40)} batch-1 3 a b\n${checkoutOf(3)}\nend\n`);
      expect(progress.at(-1)).toBe('end');
      expect(readdirSync(join(state, 'gate/runs'))).toEqual([]);
    });

    test.each([
      ['echo GATE_RESULT failed=a,b; exit 1', ['a', 'b']],
      ['exit 2', ['gate']],
      ['no-such-command', ['gate']],
      ['ulimit -c 0; kill -SEGV $$', ['gate']],
    ])('`%s` is red, naming %j', async (script, tests) => {
      const { verdict } = await (await open()).run(script);
      expect(verdict).toMatchObject({ result: 'red', failure: { tests, timedOut: false } });
    });

    test.each(['SIGKILL', 'SIGTERM'])('a gate killed from outside by %s is an error', async (signal) => {
      const sleep = uniqueSleep();
      const running = (await open()).run(sleep.command);
      process.kill(await until(() => sleep.pids()[0]), signal);
      expect((await running).verdict).toEqual({ result: 'error', reason: expect.stringContaining(signal) });
    });

    test('a failed checkout is an error, and a fault of the lane passes through', async () => {
      const failing = (error: Error) => open({}, { checkouts: { prepare: () => Promise.reject(error) } });
      const { verdict, log } = await (await failing(new Error('bad submodule'))).run('true');
      expect(verdict).toEqual({ result: 'error', reason: 'The checkout failed: bad submodule' });
      expect(log).toContain('bad submodule');
      const fault = new LaneFault('remote', 'down', 'wait');
      await expect((await failing(fault)).run('true')).rejects.toBe(fault);
    });

    test('a checkout error that quotes a PR is not taken for a full disk', async () => {
      const error = new Error('The submodule "ENOSPC" has a new or changed address');
      const { run } = await open({}, { checkouts: { prepare: () => Promise.reject(error) } });
      expect((await run('true')).verdict.result).toBe('error');
    });

    test('ids come from the reports that this run wrote, else from the log', async () => {
      const { run, land } = await open({ junit: ['out/*.xml'], keep: ['out'] });
      await land(`mkdir out; ${report('kept')} > out/kept.xml`);
      const tracked = `mkdir out; ${report('tracked')} > out/old.xml`;
      const idsOf = async (script: string) => {
        const { verdict } = await run(`${script}; echo GATE_RESULT failed=logged; exit 1`, { tracked });
        return verdict.result === 'red' && verdict.failure.tests;
      };
      expect(await idsOf('test -f out/kept.xml || exit')).toEqual(['logged']);
      expect(await idsOf(`${report('fresh')} > 'out/new (1).xml'`)).toEqual(['fresh']);
      expect(await idsOf(`${report('tracked')} > out/old.xml`)).toEqual(['tracked']);
    });

    test('a passed secret is in no log, excerpt or progress line', async () => {
      const env = { PATH: process.env.PATH, DEPLOY_KEY: 'plum-orchard-71', COLOUR: 'ultramarine' };
      const { run } = await open({ passEnv: ['DEPLOY_KEY', 'COLOUR'] }, { env });
      const ran = await run('echo "$DEPLOY_KEY and $COLOUR"; exit 1');
      expect(ran.log).toBe('[redacted] and ultramarine\n');
      expect(JSON.stringify(ran)).not.toContain('orchard');
    });

    test('low disk stops a run from starting, and voids a red but not a green', async () => {
      const { gate, run } = await open({}, { minFreeDiskBytes: 2 ** 52 });
      await expect(gate.preflight()).rejects.toMatchObject({ kind: 'disk' });
      await expect(run('exit 1')).rejects.toMatchObject({ kind: 'disk' });
      expect((await run('true')).verdict.result).toBe('green');
    });
  });

  describe('processes', () => {
    test('a timeout is a red that names itself, even if the gate ignores the signal', async () => {
      const sleep = uniqueSleep();
      const clock = handClock();
      const { run } = await open({}, { clock });
      const running = run(`trap '' TERM; echo working; ${sleep.command}`, { timeoutMs: 5_400_000 });
      await until(() => sleep.pids().length === 1);
      clock.fire(5_400_000);
      const excerpt = expect.stringMatching(/^working\n.*timed out after 1h30m\.$/);
      expect((await running).verdict).toMatchObject({ result: 'red', failure: { timedOut: true, excerpt } });
      expect(sleep.pids()).toEqual([]);
    });

    test('children that hold the pipe, leave the session or clear their environment end with it', async () => {
      const { command, pids } = uniqueSleep();
      const { run, checkoutOf } = await open();
      const running = run(`${command} & (setsid ${command} &); (env -i ${command} &)
        setsid sh -c 'env -i setsid ${command}; :' &
        until [ -e go ]; do sleep 0.01; done`);
      await until(() => pids().length === 4);
      writeFileSync(join(checkoutOf(), 'go'), '');
      expect((await running).verdict.result).toBe('green');
      expect(pids()).toEqual([]);
    });

    test("a cancel ends one run's processes and not another's", async () => {
      const [first, second] = [uniqueSleep(), uniqueSleep()];
      const [one, two] = [new AbortController(), new AbortController()];
      const { run } = await open();
      const runs = [
        run(`setsid ${first.command} & wait`, { signal: one.signal }),
        run(second.command, { slot: 1, signal: two.signal }),
      ];
      await until(() => first.pids().length + second.pids().length === 2);
      one.abort('cancelled');
      expect((await runs[0])?.verdict).toEqual({ result: 'cancelled' });
      expect([first.pids().length, second.pids().length]).toEqual([0, 1]);
      two.abort('shutdown');
      expect((await runs[1])?.verdict).toEqual({ result: 'cancelled' });
    });
  });

  describe('setup and teardown', () => {
    const hooks = {
      setup: 'echo "up $MERGE_LANE_SLOT" >> calls',
      teardown: 'echo "down $MERGE_LANE_BATCH" >> calls',
    };

    test('they frame a green, a red, a timeout and a cancel', async () => {
      const sleep = uniqueSleep();
      const clock = handClock();
      const { run, read } = await open(hooks, { clock });
      const cancel = new AbortController();
      const results = [(await run('true')).verdict.result, (await run('false')).verdict.result];
      for (const stop of [() => clock.fire(60_000), () => cancel.abort()]) {
        const running = run(sleep.command, { signal: cancel.signal });
        await until(() => sleep.pids().length === 1);
        stop();
        results.push((await running).verdict.result);
      }
      expect(results).toEqual(['green', 'red', 'red', 'cancelled']);
      expect(read('calls')).toBe('up 0\ndown batch-1\n'.repeat(4));
    });

    test('a failed setup is an error, runs no gate, and is torn down', async () => {
      const { run, read, has } = await open({ ...hooks, setup: 'echo no database; exit 7' });
      const { verdict } = await run('touch ran');
      expect(verdict).toEqual({ result: 'error', reason: '`setup` exited with 7: no database' });
      expect([has('ran'), read('calls')]).toEqual([false, 'down batch-1\n']);
    });

    test('a setup whose folder is gone is an error that says so', async () => {
      const { verdict } = await (await open({ ...hooks, operatorDir: '/no/such/folder' })).run('true');
      expect(verdict).toEqual({
        result: 'error',
        reason: expect.stringContaining('no folder /no/such/folder'),
      });
    });

    test('what setup starts lives until teardown is over, and its output names no test', async () => {
      const sleep = uniqueSleep();
      const setup = `echo GATE_RESULT failed=setup; ${sleep.command} & echo $! > pid
        until grep -qx sleep /proc/$!/comm; do sleep 0.01; done`;
      const { run, read, warnings } = await open({
        setup,
        teardown: 'cat /proc/$(cat pid)/comm > seen; exit 1',
      });
      expect((await run('exit 1')).verdict).toMatchObject({ failure: { tests: ['gate'], excerpt: '' } });
      expect([read('seen'), sleep.pids(), warnings]).toEqual(['sleep\n', [], ['`teardown` exited with 1']]);
    });
  });

  describe('kept paths', () => {
    const keep = ['deps', 'build/cache/'];

    test('only a run whose tree landed carries over', async () => {
      const { run, land, gate } = await open({ keep });
      await land(
        'mkdir -p deps build/cache; echo sound > deps/x; ln -s x deps/y; touch build/cache/c build/o',
      );
      const red = await run('echo poison > deps/x; exit 1');
      await gate.landed(red.tree);
      await run('echo poison > deps/x');
      const { log } = await run('cat deps/x; readlink deps/y; find build -type f');
      expect(log).toBe('sound\nx\nbuild/cache/c\n');
    });

    test('of two green runs at once, the one that landed carries over, across a restart', async () => {
      const { run, dir } = await open({ keep });
      const [first] = await Promise.all([run('echo 0 > deps'), run('echo 1 > deps', { slot: 1 })]);
      const restarted = await openGate(dir, { sandbox, keep });
      await restarted.gate.recover([]);
      await restarted.gate.landed(first.tree);
      expect((await restarted.run('cat deps')).log).toBe('0\n');
    });

    test('a tracked file is neither overwritten nor brought back', async () => {
      const { run, land } = await open({ keep });
      await land('echo kept > deps/a; echo kept > deps/b', { tracked: 'mkdir deps; touch deps/removed' });
      const { log } = await run('ls deps; cat deps/*', { tracked: 'mkdir deps; echo tracked > deps/a' });
      expect(log).toBe('a\nb\ntracked\nkept\n');
    });

    test('no link is followed, into a checkout or out of it', async () => {
      const { run, land, dir } = await open({ keep });
      const outside = join(dir, 'outside');
      mkdirSync(join(outside, 'cache'), { recursive: true });
      writeFileSync(join(outside, 'cache/private'), '');
      const links = `ln -s ${outside} deps; ln -s ${outside} build`;
      await land('mkdir -p deps build/cache; touch deps/x build/cache/x');
      await run('true', { tracked: links });
      await land(`rm -r deps build; ${links}`);
      expect((await run('ls')).log).toBe('gate.sh\n');
      expect(readdirSync(outside, { recursive: true })).toEqual(['cache', 'cache/private']);
    });

    test('a run that leaves a file dated in the future is not kept, since no source could look newer', async () => {
      const { run, land, warnings } = await open({ keep });
      await land('mkdir deps; touch deps/sound');
      await land('touch -t 209001010000 deps/future');
      expect([(await run('ls deps')).log, warnings]).toEqual([
        'sound\n',
        ['What this run left could not be kept'],
      ]);
    });

    test('what an older release kept is never used, and is removed', async () => {
      const { land, dir, state } = await open({ keep });
      await land('echo stale > deps');
      const kept = join(state, 'gate/kept');
      const landed = join(kept, sandbox === 'none' ? 'landed-slot0' : 'landed-sandboxed');
      rmSync(join(landed, 'times'));
      const [early, late] = ['a', 'b'].map((digit) => digit.repeat(40) as TreeHash);
      for (const name of ['landed-fenced', `waiting/${early}-fenced`, `waiting/${late}-slot0`])
        cpSync(landed, join(kept, name), { recursive: true });

      const upgraded = await openGate(dir, { sandbox, keep });
      await upgraded.gate.landed(early);
      expect((await upgraded.run('ls; exit 1')).log).toBe('gate.sh\n');
      expect(readdirSync(kept, { recursive: true })).toEqual(['waiting']);
    });

    test('runs that never land take bounded room, and all of it gives way to a low disk', async () => {
      const { run, dir, state } = await open({ keep });
      for (let count = 0; count < 6; count += 1) await run('mkdir -p deps/locked/in; chmod 555 deps/locked');
      expect(readdirSync(join(state, 'gate/kept/waiting'))).toHaveLength(4);
      const { gate } = await openGate(dir, { sandbox, keep }, { minFreeDiskBytes: 2 ** 52 });
      await expect(gate.preflight()).rejects.toMatchObject({ kind: 'disk' });
      expect(existsSync(join(state, 'gate/kept/waiting'))).toBe(false);
    });
  });
}
