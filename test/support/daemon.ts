import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { EventOf, LaneEvent } from '../../src/domain/events.ts';
import { type ClientOptions, connect } from '../../src/rpc/client.ts';
import { cliPath, scratchDir, until } from './basics.ts';
import { createOrigin, gitEnv } from './origin.ts';

/** Red while a file named `BROKEN…` is in the tree. */
export const BROKEN_GATE = '! ls BROKEN* 2>/dev/null';

/** Starts a program that is ended with the test. `exited` gives its exit code, or null after a signal. */
export function startProcess(file: string, args: string[], { cwd = '/', env = {} } = {}) {
  const child = spawn(file, args, { cwd, env: { ...process.env, ...gitEnv, NO_COLOR: '1', ...env } });
  const running = {
    child,
    stdout: '',
    stderr: '',
    ended: false,
    exited: new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject)),
    kill(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return running.exited;
    },
    result: async () => ({ code: await running.exited, stdout: running.stdout, stderr: running.stderr }),
    /** Resolves once it has written this, and fails if it ends first. */
    async says(text: string) {
      const said = () => (running.stdout + running.stderr).includes(text);
      await until(() => said() || running.ended);
      if (!said()) throw new Error(`It ended without saying "${text}":\n${running.stdout}${running.stderr}`);
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  child.on('close', () => (running.ended = true));
  onTestFinished(async () => {
    const timer = setTimeout(() => child.kill('SIGKILL'), 10_000);
    await running.kill().finally(() => clearTimeout(timer));
  });
  return running;
}

/**
 * A scratch folder with a real repository and a configuration of one lane, `app`, for the built daemon.
 * `config`, `lane` and `gate` add keys at those levels. Nothing runs until `start()`.
 */
export function daemonSite({ config = {}, lane = {}, gate = {}, dir = scratchDir() } = {}) {
  const origin = createOrigin(undefined, dir);
  const socket = join(dir, 'lane.sock');
  const configFile = join(dir, 'merge-lane.yaml');
  const app = { repo: origin.path, gate: { command: BROKEN_GATE, sandbox: 'none', ...gate }, ...lane };
  writeFileSync(configFile, JSON.stringify({ min_free_disk: '1MiB', lanes: { app }, ...config }, null, 2));

  const command = (args: string[], env = {}) =>
    startProcess(process.execPath, [cliPath, ...args], { cwd: dir, env: { MERGE_LANE_SOCKET: '', ...env } });

  async function client(options: ClientOptions = {}) {
    const connected = await connect(socket, options);
    onTestFinished(() => connected.close());
    return connected;
  }

  /** Resolves once the daemon answers, with a client that collects every event from the first. */
  async function start(env = {}) {
    const daemon = command(['serve'], env);
    await daemon.says('Listening on');
    const events: LaneEvent[] = [];
    const listener = await client({ onEvent: (event) => events.push(event) });
    const call = listener.call.bind(listener);
    await call('lane.subscribe', { after: 0 });
    /** Waits for the first event of that type, about that PR if one is given. */
    const event = <Type extends LaneEvent['type']>(type: Type, pr?: string | number) =>
      until(() =>
        events.find((each) => each.type === type && (pr === undefined || ('pr' in each && each.pr === pr))),
      ) as Promise<EventOf<Type>>;
    const enqueue = (...prs: string[]) => call('lane.batch', { rows: prs.map((pr) => ({ pr })) });
    return Object.assign(daemon, { call, events, event, enqueue });
  }

  /** Rewrites the configuration, and returns it. */
  function edit(change: (config) => unknown) {
    const written = JSON.parse(readFileSync(configFile, 'utf8'));
    change(written);
    writeFileSync(configFile, JSON.stringify(written, null, 2));
    return written;
  }

  const cli = (...args: string[]) => command(args).result();
  return { dir, origin, socket, configFile, start, client, command, cli, edit };
}
