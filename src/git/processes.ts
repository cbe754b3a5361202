import { LaneFault } from '../domain/errors.ts';
import type { Clock } from '../ports/clock.ts';
import { sendSignal } from '../system/signals.ts';

// Git removes its lock files on SIGTERM, so it gets a moment before SIGKILL.
const GRACE_MS = 2000;

export interface Watch {
  /** Names the process group, once that is known. */
  started(group: number): void;
  /** It printed something, so the idle timeout starts again. */
  heard(): void;
}

export interface Bounds {
  readonly deadlineMs: number;
  readonly idleMs?: number;
  readonly signal?: AbortSignal | undefined;
}

/**
 * Every git that one mirror runs. Each leads a process group, so that its ssh or helper ends with it. The timeouts
 * of execa and simple-git would signal git alone.
 */
export interface Processes {
  /** `timedOut`: it was stopped for silence, or at its deadline. Throws if the signal or `close` stopped it. */
  run<T>(bounds: Bounds, work: (watch: Watch) => Promise<T>): Promise<{ result: T; timedOut: boolean }>;
  close(): Promise<void>;
}

export function createProcesses(clock: Clock): Processes {
  const running = new Map<Promise<unknown>, () => void>();
  let closed = false;

  function checkWanted(signal: AbortSignal | undefined): void {
    signal?.throwIfAborted();
    if (closed) throw new LaneFault('remote', 'The lane is stopping.', 'Start it again to go on.');
  }

  async function run<T>(
    { deadlineMs, idleMs, signal }: Bounds,
    work: (watch: Watch) => Promise<T>,
  ): Promise<{ result: T; timedOut: boolean }> {
    checkWanted(signal);
    let group: number | null = null;
    let stopped = false;
    let cancelKill = (): void => {};
    let cancelIdle = (): void => {};
    const signalGroup = (name: NodeJS.Signals): boolean => group !== null && sendSignal(-group, name);
    const stop = (): void => {
      stopped = true;
      signalGroup('SIGTERM');
      cancelKill();
      cancelKill = clock.after(GRACE_MS, () => signalGroup('SIGKILL'));
    };
    const heard = (): void => {
      cancelIdle();
      if (idleMs !== undefined) cancelIdle = clock.after(idleMs, stop);
    };
    const started = (id: number): void => {
      group = id;
      if (stopped) stop();
    };

    const done = work({ started, heard });
    const cancelDeadline = clock.after(deadlineMs, stop);
    heard();
    signal?.addEventListener('abort', stop);
    running.set(done, stop);
    try {
      const result = await done;
      if (stopped) checkWanted(signal);
      return { result, timedOut: stopped };
    } finally {
      running.delete(done);
      signal?.removeEventListener('abort', stop);
      for (const cancel of [cancelDeadline, cancelIdle, cancelKill]) cancel();
      if (stopped) signalGroup('SIGKILL');
    }
  }

  async function close(): Promise<void> {
    closed = true;
    for (const stop of running.values()) stop();
    await Promise.allSettled(running.keys());
  }

  return { run, close };
}
