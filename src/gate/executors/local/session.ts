import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { messageOf } from '../../../domain/errors.ts';

export interface Surroundings {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** Descriptors of ours that it must not get. */
  readonly withheld?: readonly number[];
}

export type Session =
  | {
      readonly kind: 'started';
      readonly leader: number;
      /** As a shell has it: 128 plus the number of a signal. */
      readonly exitCode: Promise<number>;
      /** Sends all of its standard input. */
      feed(text: string): void;
    }
  | { readonly kind: 'unstarted'; readonly reason: string };

/** Starts `sh` in a session of its own. */
export async function startSession(args: readonly string[], where: Surroundings): Promise<Session> {
  try {
    // Not through execa, whose time grows with the square of the highest descriptor: near a second at 1,000.
    const child = spawn('/bin/sh', args, {
      cwd: where.cwd,
      env: where.env,
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore', ...standIns(where.withheld ?? [])],
    });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    for (const standIn of child.stdio.slice(3)) standIn?.destroy();
    // If it is killed before it has read, its exit code tells.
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
function standIns(withheld: readonly number[]): ('pipe' | 'ignore')[] {
  const length = Math.max(2, ...withheld) - 2;
  return Array.from({ length }, (_, index) => (withheld.includes(index + 3) ? 'pipe' : 'ignore'));
}
