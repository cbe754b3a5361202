import { existsSync } from 'node:fs';
import type { Readable, Writable } from 'node:stream';
import { execa } from 'execa';
import { LaneFault, RepairableFault } from '../domain/errors.ts';
import type { Env } from './environment.ts';
import { complaintsIn, diskFaultIn, gitMissing, reasonIn, showsUnfitTree } from './faults.ts';
import type { Processes } from './processes.ts';

const MAX_OUTPUT_BYTES = 1024 ** 3;

export interface GitOptions {
  /** What to run in place of git, in git's environment. */
  readonly program?: string;
  readonly input?: string | Buffer | Readable;
  /** Takes what git prints, which is then not in the result. It is left open. */
  readonly output?: Writable;
  readonly env?: Env;
  readonly cwd?: string;
  readonly signal?: AbortSignal | undefined;
}

export interface GitResult {
  readonly exitCode: number;
  readonly stdout: Buffer;
  readonly stderr: string;
}

/**
 * Local git commands on one of the lane's own repositories. They run through execa, since simple-git takes no
 * standard input and waits 50 ms after a command that prints nothing.
 */
export interface Plumbing {
  readonly gitDir: string;
  /** For commands whose exit code is the answer. Throws only for a fault of the lane. */
  attempt(args: readonly string[], options?: GitOptions): Promise<GitResult>;
  bytes(args: readonly string[], options?: GitOptions): Promise<Buffer>;
  /** The lines of the output that are not empty. */
  lines(args: readonly string[], options?: GitOptions): Promise<string[]>;
}

export function createPlumbing(setup: {
  gitDir: string;
  env: Env;
  processes: Processes;
  deadlineMs: number;
  /** Called before each command. */
  prepare?: () => void;
  /** Throws if the repository is damaged. */
  check?: (symptom: string, signal?: AbortSignal) => Promise<void>;
}): Plumbing {
  const { gitDir, processes, deadlineMs } = setup;

  async function attempt(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    setup.prepare?.();
    const { result, timedOut } = await processes.run(
      { deadlineMs, signal: options.signal },
      async (watch) => {
        const child = execa(options.program ?? 'git', args, {
          cwd: options.cwd ?? '/',
          env: { ...setup.env, GIT_DIR: gitDir, ...options.env },
          extendEnv: false,
          // Ctrl-C must not reach it: a landing in progress is finished first.
          detached: true,
          reject: false,
          encoding: 'buffer',
          stripFinalNewline: false,
          maxBuffer: MAX_OUTPUT_BYTES,
          buffer: { stdout: !options.output },
          ...(options.input === undefined ? { stdin: 'ignore' } : { input: options.input }),
        });
        if (options.output) child.stdout.pipe(options.output, { end: false });
        if (child.pid !== undefined) watch.started(child.pid);
        return await child;
      },
    );
    if (result.code === 'ENOENT') {
      const { cwd = '/' } = options;
      throw existsSync(cwd) ? gitMissing() : new Error(`${cwd} was removed while in use.`);
    }
    if (timedOut || result.exitCode === undefined) {
      const how = timedOut ? 'did not finish in time' : `was stopped by ${result.signal ?? result.code}`;
      // Git can crash on a damaged pack.
      if (!timedOut) await setup.check?.(how, options.signal);
      throw new GitStopped(
        'disk',
        `git ${args[0]} ${how}.`,
        "Check the machine's memory and the state disk.",
      );
    }
    const stderr = asBuffer(result.stderr).toString();
    const full = result.exitCode !== 0 && !showsUnfitTree(stderr) && diskFaultIn(stderr);
    if (full) throw full;
    const complaints = complaintsIn(stderr);
    if (complaints !== '') await setup.check?.(complaints, options.signal);
    return { exitCode: result.exitCode, stdout: asBuffer(result.stdout ?? new Uint8Array()), stderr };
  }

  async function bytes(args: readonly string[], options?: GitOptions): Promise<Buffer> {
    const result = await attempt(args, options);
    if (result.exitCode !== 0) throw failure(args, result);
    return result.stdout;
  }

  async function lines(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await bytes(args, options)).toString().split('\n').filter(Boolean);
  }

  return { gitDir, attempt, bytes, lines };
}

/** A git command failed in a repository that is sound, as when it was rebuilt and lacks a commit for now. */
export class GitFailed extends RepairableFault {}

/** A git command crashed, was killed or ran out of time. */
export class GitStopped extends LaneFault {}

export function failure(args: readonly string[], result: GitResult): GitFailed {
  return new GitFailed(
    'disk',
    `git ${args[0]} failed in the lane's copy of the repository: ${reasonIn(result.stderr) || `exit code ${result.exitCode}`}`,
    "The lane fetches and tries again. If this lasts, remove the lane's `git` folder from the state directory; it is made again.",
  );
}

export function asLines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

function asBuffer(data: Uint8Array): Buffer {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
}
