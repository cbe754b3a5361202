import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { messageOf } from '../../../domain/errors.ts';

export interface SessionOptions {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** Our file descriptors that the child must not inherit. */
  readonly withheld?: readonly number[];
}

export type Session =
  | {
      readonly kind: 'started';
      readonly leader: number;
      /** For a signal, 128 plus its number, as in a shell. */
      readonly exitCode: Promise<number>;
      /** Sends all of its standard input. */
      feed(text: string): void;
    }
  | { readonly kind: 'unstarted'; readonly reason: string };

/** Starts `sh` in a session of its own. */
export async function startSession(args: readonly string[], where: SessionOptions): Promise<Session> {
  try {
    // Not execa: withholding a descriptor takes a `stdio` list that long, and execa's time grows with the
    // square of its length, to a second or more at 1,000.
    const child = spawn('/bin/sh', args, {
      cwd: where.cwd,
      env: where.env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore', ...placeholders(where.withheld ?? [])],
    });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    for (const placeholder of child.stdio.slice(3)) placeholder?.destroy();
    // The write fails if the shell is killed first, and its exit code reports that.
    child.stdin?.on('error', () => {});
    const exitCode = new Promise<number>((resolve) => {
      child.once('exit', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
    });
    return { kind: 'started', leader: child.pid, exitCode, feed: (text) => void child.stdin?.end(text) };
  } catch (error) {
    return { kind: 'unstarted', reason: messageOf(error) };
  }
}

/** From descriptor 3 up. Node cannot close one for a child, so a pipe that leads nowhere takes its place. */
function placeholders(withheld: readonly number[]): ('pipe' | 'ignore')[] {
  const length = Math.max(2, ...withheld) - 2;
  return Array.from({ length }, (_, index) => (withheld.includes(index + 3) ? 'pipe' : 'ignore'));
}
