import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { messageOf } from '../domain/errors.ts';
import type { LaneEvent } from '../domain/events.ts';
import type { Clock } from '../ports/clock.ts';
import type { Engine } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import { sendSignal } from '../system/signals.ts';
import { type Outbox, startOutbox } from './outbox.ts';

const DEADLINE_MS = 30_000;
const LAST_WORDS_MS = 200;
const KEPT_STDERR = 2000;
const CREDENTIAL_NAME =
  /TOKEN|SECRET|PASSW|CREDENTIAL|PRIVATE_KEY|API_KEY|ASKPASS|(^|_)PAT$|^SSH_AUTH_SOCK$/i;

export interface HookOptions {
  readonly engine: Pick<Engine, 'events' | 'notes'>;
  readonly command: string;
  readonly cwd: string;
  /** The daemon's own, for the hook's client commands. */
  readonly socket: string;
  readonly env: NodeJS.ProcessEnv;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** The daemon's environment without what is named like a credential, or holds the value of one that is. */
function withoutCredentials(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const entries = Object.entries(env).map(([name, value = '']) => ({ name, value }));
  const hidden = entries.filter(({ name, value }) => CREDENTIAL_NAME.test(name) && value.length >= 16);
  const harmless = entries.filter(
    ({ name, value }) =>
      !CREDENTIAL_NAME.test(name) && !hidden.some((secret) => value.includes(secret.value)),
  );
  return Object.fromEntries(harmless.map(({ name, value }) => [name, value]));
}

/** Resolves with what went wrong, or null. */
async function runHook(options: HookOptions, event: LaneEvent, signal: AbortSignal): Promise<string | null> {
  const { cwd, env, clock } = options;
  // Not execa: it kills only the shell, not the group, and waits for a pipe that a background child holds open.
  const child = spawn('sh', ['-c', options.command], {
    cwd,
    env,
    detached: true,
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  await once(child, 'spawn');
  const closed = new AbortController();
  let stderr = '';
  let late = false;
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-KEPT_STDERR);
  });
  child.stderr.once('close', () => closed.abort());
  // A hook need not read its input.
  child.stdin.on('error', () => {}).end(`${JSON.stringify(event)}\n`);

  const killGroup = (): void => {
    if (child.pid) sendSignal(-child.pid, 'SIGKILL');
  };
  const callOff = clock.after(DEADLINE_MS, () => {
    late = true;
    killGroup();
  });
  signal.addEventListener('abort', killGroup);
  const [code, killedBy] = await once(child, 'exit');
  callOff();
  signal.removeEventListener('abort', killGroup);
  // What the hook left in the background may keep the pipe open.
  (child.stderr as Socket).unref();
  if (code === 0) return null;

  await clock.sleep(LAST_WORDS_MS, closed.signal);
  const ending = code === null ? `it was killed by ${killedBy}` : `it exited with ${code}`;
  return `${late ? `it was stopped after ${DEADLINE_MS / 1000} s` : ending}. ${stderr}`.trim();
}

/** Runs the `on_event` command once for each event, in order. A failure is a warning, and is not retried. */
export function startHook(options: HookOptions): Outbox {
  const { engine, clock, logger } = options;
  const clean = {
    ...options,
    env: { ...withoutCredentials(options.env), MERGE_LANE_SOCKET: options.socket },
  };
  return startOutbox({
    engine,
    cursorKey: 'hook/delivered',
    // A hook that is added later must not announce the whole past.
    firstAfter: engine.events.lastSeq(),
    task: 'pass events to on_event',
    async deliver(event, signal) {
      const problem = await runHook(clean, event, signal).catch(messageOf);
      if (problem === null) return;
      // Cut short by a stop: it runs again after the restart.
      signal.throwIfAborted();
      logger.warn({ seq: event.seq, type: event.type }, `on_event failed: ${problem}`);
    },
    clock,
    logger,
  });
}
