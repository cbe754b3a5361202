import { execa } from 'execa';
import type { Clock } from '../../../ports/clock.ts';
import { sendSignal } from '../../../system/signals.ts';
import { killAll } from './kill.ts';
import { openOutputPipe } from './output-pipe.ts';
import { startSession, type SessionOptions } from './session.ts';

const GRACE_MS = 2000;

// Both scripts wait for a line from us, sent once the watchdog is running. If we die first, nothing has run.
const AWAIT_START = 'read -r _ || exit 1; exec </dev/null >"$1" 2>&1; shift';
// This shell stays, so that the session keeps a marked process even if the command clears its environment.
const RUN = `${AWAIT_START}; trap : TERM; "$@"; exit $?`;
const RUN_REPORTING = `${AWAIT_START}; exec 3>"$1"; shift; exec "$@"`;

// Kills the job if we die, which it sees as the end of its standard input. A line there tells it to exit.
const WATCHDOG = `
read -r _ && exit
[ -z "$1" ] || kill -s KILL -- "-$1"
for round in 1 2 3 4 5; do
  found=$(grep -lsF "$2=" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$found" ] || exit
  for pid in $found; do kill -s KILL -- "-$pid" "$pid"; done
done`;

export interface Launch extends SessionOptions {
  readonly argv: readonly string[];
  /** A file that the program gets as descriptor 3. Such a program is our direct child. */
  readonly reportFile?: string;
}

export interface JobOptions {
  readonly launch: Launch;
  readonly mark: string;
  readonly pipePath: string;
  readonly timeoutMs: number;
  readonly take: (chunk: Buffer) => Promise<void>;
  readonly clock: Clock;
  readonly signal: AbortSignal | null;
  /** `end` may come long after the exit, when the leader's id could be another process's. */
  readonly endsLater?: boolean;
}

export type Ending =
  /** For a signal, `code` is 128 plus its number, as in a shell. */
  | { readonly kind: 'exited'; readonly code: number }
  | { readonly kind: 'timed-out' }
  | { readonly kind: 'aborted' }
  | { readonly kind: 'unstarted'; readonly reason: string };

export interface Job {
  /** How the command itself ended. What it started in the background may still run. */
  readonly ending: Ending;
  /** Kills whatever still runs, and returns the processes that would not die. Rejects if output was lost. */
  end(): Promise<number[]>;
}

function startWatchdog(leader: number | null, mark: string): () => Promise<void> {
  const watchdog = execa('/bin/sh', ['-c', WATCHDOG, 'merge-lane-watchdog', String(leader ?? ''), mark], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    extendEnv: false,
    detached: true,
    reject: false,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  return async () => {
    watchdog.stdin.end('\n');
    await watchdog;
  };
}

/** Runs a program in a session of its own, until it exits, its time is up or the signal aborts. */
export async function runJob(options: JobOptions): Promise<Job> {
  const { launch, mark, pipePath, clock, signal } = options;
  const pipe = await openOutputPipe(pipePath, options.take);
  const [script, files] =
    launch.reportFile === undefined ? [RUN, [pipePath]] : [RUN_REPORTING, [pipePath, launch.reportFile]];
  const env = { ...launch.env, [mark]: '1' };
  const session = await startSession(['-c', script, 'sh', ...files, ...launch.argv], { ...launch, env });
  if (session.kind === 'unstarted') return { ending: session, end: () => pipe.drain().then(() => []) };

  const { leader } = session;
  const exited = session.exitCode.then((code): Ending => ({ kind: 'exited', code }));
  const trustedLeader = options.endsLater ? null : leader;
  const dismissWatchdog = startWatchdog(trustedLeader, mark);
  session.feed(signal?.aborted ? '' : '\n');

  const over = new AbortController();
  const interrupted = new Promise<Ending>((resolve) => {
    const abort = (): void => resolve({ kind: 'aborted' });
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort, { signal: over.signal });
    void pipe.broken.then(abort);
    const cancelTimer = clock.after(options.timeoutMs, () => resolve({ kind: 'timed-out' }));
    over.signal.addEventListener('abort', cancelTimer);
  });
  const ending = await Promise.race([exited, interrupted]);
  if (ending.kind !== 'exited') {
    sendSignal(-leader, 'SIGTERM');
    await Promise.race([exited, clock.sleep(GRACE_MS, over.signal)]);
    await killAll(mark, leader);
  }
  over.abort();

  return {
    ending,
    async end() {
      const survivors = await killAll(mark, trustedLeader);
      await dismissWatchdog();
      await pipe.drain();
      return survivors;
    },
  };
}
