import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import type { CommandGateSettings } from '../../src/domain/settings.ts';
import { type CommandGateOptions, createCommandGate } from '../../src/gate/executors/local/gate.ts';
import { createRunLogs } from '../../src/gate/logs/run-logs.ts';
import type { CommitSha, TreeHash } from '../../src/domain/ids.ts';
import type { Checkout } from '../../src/ports/repository.ts';
import { execFileSync } from 'node:child_process';

export const gateSettings = (
  dir: string,
  changes: Partial<CommandGateSettings> = {},
): CommandGateSettings => ({
  kind: 'command',
  command: '. ./gate.sh',
  probe: null,
  timeout: 60_000,
  sandbox: 'none',
  network: true,
  env: {},
  passEnv: [],
  mounts: [],
  setup: null,
  teardown: null,
  operatorDir: dir,
  keep: [],
  junit: [],
  ...changes,
});

/** A folder as a checkout, for tests in which no tool goes by file times. */
export const plainCheckout = (path: string): Checkout => ({
  path,
  gitData: [join(path, '.git')],
  watchTimes: async () => async (file) => writeFileSync(file, ''),
  restoreTimes: async () => true,
});

interface RunOptions {
  /** A script that makes the tree's other files. */
  tracked?: string;
  slot?: number;
  signal?: AbortSignal;
  probe?: string[] | null;
  timeoutMs?: number;
}

/** A real command gate under `dir`. Each run is of a new tree, whose `gate.sh` is the script given. */
export async function openGate(
  dir: string,
  settings: Partial<CommandGateSettings> = {},
  options: Partial<CommandGateOptions> = {},
) {
  const state = join(dir, 'state');
  const retention = { logsMs: 3_600_000, maxLogBytes: 2 ** 30 };
  const logs = options.logs ?? createRunLogs({ dir: join(state, 'logs'), retention, clock: systemClock });
  const trees = new Map<string, { script: string; tracked: string }>();
  const warnings: string[] = [];
  const ignore = () => {};
  const checkoutOf = (slot = 0) => join(state, `slot-${slot}`);
  const gate = await createCommandGate({
    settings: gateSettings(dir, settings),
    dir: join(state, 'gate'),
    minFreeDiskBytes: 0,
    whenUnsandboxed: 'refuse',
    checkouts: {
      async prepare({ slot, commit }) {
        const path = checkoutOf(slot);
        const { script = '', tracked = '' } = trees.get(commit) ?? {};
        rmSync(path, { recursive: true, force: true });
        mkdirSync(path, { recursive: true });
        execFileSync('sh', ['-ec', `cat > gate.sh; ${tracked}`], { cwd: path, input: script });
        return plainCheckout(path);
      },
      discard: async () => {},
    },
    logs,
    secrets: createSecrets(),
    clock: systemClock,
    logger: { debug: ignore, info: ignore, error: ignore, warn: (_, message) => void warnings.push(message) },
    ...options,
    hidden: () => options.hidden ?? [state],
  });

  async function run(
    script: string,
    { tracked = '', slot = 0, signal, probe = null, timeoutMs = 60_000 }: RunOptions = {},
  ) {
    const number = trees.size + 1;
    const commit = String(number).padStart(40, 'c') as CommitSha;
    const tree = String(number).padStart(40, 'e') as TreeHash;
    const runId = `run-${number}`;
    const progress: string[] = [];
    trees.set(commit, { script, tracked });
    const request = {
      runId,
      batchId: 'batch-1',
      slot,
      base: 'b'.repeat(40) as CommitSha,
      commit,
      tree,
      inputs: tree,
    };
    const verdict = await gate.start(
      { ...request, probe, timeoutMs, onOutput: (line) => void progress.push(line) },
      signal ?? new AbortController().signal,
    );
    return { verdict, commit, tree, progress, log: readFileSync(logs.pathOf(runId), 'utf8') };
  }

  async function land(script: string, runOptions?: RunOptions) {
    const ran = await run(script, runOptions);
    if (ran.verdict.result !== 'green') throw new Error(`Not green: ${ran.log}`);
    await gate.landed(ran.tree);
    return ran;
  }

  const has = (name: string, slot = 0) => existsSync(join(checkoutOf(slot), name));
  return { gate, run, land, state, warnings, checkoutOf, has };
}

/** A `sleep` that no other test runs, and a way to find it from outside any sandbox. */
export function uniqueSleep() {
  const seconds = `300.${process.pid}${Math.floor(Math.random() * 1e9)}`;
  const pids = () =>
    readdirSync('/proc')
      .filter((name) => {
        try {
          return readFileSync(`/proc/${name}/cmdline`, 'utf8') === `sleep\0${seconds}\0`;
        } catch {
          return false;
        }
      })
      .map(Number);
  return { command: `sleep ${seconds}`, pids };
}

/** Real time, but a timer can also be fired early, by its delay. */
export function handClock() {
  const timers = new Map<() => void, number>();
  return {
    ...systemClock,
    after(delayMs: number, callback: () => void) {
      const cancel = systemClock.after(delayMs, callback);
      timers.set(callback, delayMs);
      return () => {
        timers.delete(callback);
        cancel();
      };
    },
    fire(delayMs: number) {
      for (const [callback, delay] of timers) if (delay === delayMs) callback();
    },
  };
}
