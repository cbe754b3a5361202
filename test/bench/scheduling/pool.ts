import { type ChildProcess, fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import PQueue from 'p-queue';
import type { Job } from './jobs.ts';
import type { Measures } from './measures.ts';

const MAX_WORKERS = 10;

/** One process for each core. */
export function createPool() {
  const workers = Array.from({ length: Math.min(MAX_WORKERS, availableParallelism()) }, () =>
    fork(new URL('worker.ts', import.meta.url), { serialization: 'advanced' }),
  );
  const idle = [...workers];
  const queue = new PQueue({ concurrency: workers.length });

  function play(job: Job) {
    const worker = idle.pop() as ChildProcess;
    return new Promise<Measures[]>((resolve, reject) => {
      const died = () => reject(new Error(`This job failed: ${JSON.stringify(job)}`));
      worker.once('exit', died).once('message', (measures: Measures[]) => {
        idle.push(worker.off('exit', died));
        resolve(measures);
      });
      worker.send(job);
    });
  }

  return {
    run: (job: Job) => queue.add(() => play(job)),
    close() {
      queue.clear();
      for (const worker of workers) worker.kill();
    },
  };
}
