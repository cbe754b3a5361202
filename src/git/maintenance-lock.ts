/** A repack loses no object, so anything may run beside it. A prune could delete what has just come back into use. */
type JobKind = 'repack' | 'prune';
export type RunJob = (kind: JobKind, work: (signal: AbortSignal) => Promise<void>) => Promise<void>;

/** Lets maintenance run in the background of all the lane's repositories. The lane's own work comes first. */
export interface MaintenanceLock {
  /** For work that writes objects or takes them into use. A prune is stopped before it starts. */
  use<T>(work: () => Promise<T>): Promise<T>;
  /** Returns a function that runs one job at a time, and skips each job from the next `use` or `stop` on. */
  whileIdle(): RunJob;
  isPruning(): boolean;
  /** Ends the running job, of either kind, and waits for it. */
  stop(): Promise<void>;
}

export function createMaintenanceLock(): MaintenanceLock {
  let users = 0;
  let idle = false;
  let job: { kind: JobKind; controller: AbortController; ended: Promise<unknown> } | null = null;

  async function stop(): Promise<void> {
    idle = false;
    job?.controller.abort();
    await job?.ended;
  }

  async function use<T>(work: () => Promise<T>): Promise<T> {
    users += 1;
    idle = false;
    if (job?.kind === 'prune') await stop();
    try {
      return await work();
    } finally {
      users -= 1;
    }
  }

  function whileIdle(): RunJob {
    idle = users === 0;
    return async (kind, work) => {
      if (!idle) return;
      const controller = new AbortController();
      const done = work(controller.signal).finally(() => (job = null));
      job = { kind, controller, ended: Promise.allSettled([done]) };
      await done.catch((error: unknown) => {
        if (!controller.signal.aborted) throw error;
      });
    };
  }

  return { use, whileIdle, isPruning: () => job?.kind === 'prune', stop };
}
