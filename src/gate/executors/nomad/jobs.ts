import { createHash, randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import * as z from 'zod';
import { backoffMs } from '../../../domain/backoff.ts';
import { messageOf } from '../../../domain/errors.ts';
import type { RunId } from '../../../domain/ids.ts';
import type { NomadCluster, NomadSettings } from '../../../domain/settings.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Logger } from '../../../ports/logger.ts';
import type { Notes } from '../../../ports/notes.ts';
import type { NomadApi } from './api.ts';
import { KILL_TIMEOUT_MS } from './job.ts';

const JOB_NOTES = 'job/';
const RETRY_MS = 10_000;

const JobNote = z.object({
  id: z.string(),
  lane: z.string(),
  gate: z.string().nullable(),
  runId: z.string(),
  cluster: z.object({ address: z.string(), namespace: z.string(), tokenFile: z.string().nullable() }),
  cpuMhz: z.number(),
  memoryMib: z.number(),
  /** Where its worker calls the daemon. */
  url: z.string(),
  tokenHash: z.string(),
  /** Null until a worker has claimed the run. */
  keyHash: z.string().nullable(),
  isOver: z.boolean(),
});
export type JobNote = z.infer<typeof JobNote>;

export function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

interface Deps {
  readonly notes: Notes;
  /** The database's id, and then those that it had before it was restored. */
  readonly storeIds: readonly string[];
  readonly apiOf: (cluster: NomadCluster) => NomadApi;
  readonly clock: Clock;
  readonly logger: Logger;
}

/**
 * The daemon's jobs, in all lanes and clusters. Each is noted before Nomad hears of it, and the note stays until Nomad
 * has purged it, so no crash can leave one behind.
 */
export class Jobs {
  readonly #deps: Deps;
  readonly #notes = new Map<string, JobNote>();
  readonly #unplaced = new Set<string>();
  /** A purged job holds its room until its worker has stopped. */
  #leaving: { readonly note: JobNote; readonly untilMs: number }[] = [];
  readonly #chores = new Set<Promise<void>>();
  readonly #closing = new AbortController();

  constructor(deps: Deps) {
    this.#deps = deps;
    setMaxListeners(0, this.#closing.signal);
    for (const stored of deps.notes.list(JOB_NOTES).values()) {
      const note = JobNote.parse(stored);
      this.#notes.set(note.id, note);
    }
  }

  /** Of the runs that are not over. */
  get live(): JobNote[] {
    return [...this.#notes.values()].filter(({ isOver }) => !isOver);
  }

  /** Goes on with the purges that the last process did not finish. */
  start(): void {
    for (const note of this.#notes.values()) if (note.isOver) this.#purge(note);
  }

  add(
    run: { lane: string; gate: string | null; runId: RunId; url: string },
    settings: NomadSettings,
  ): { note: JobNote; token: string } {
    const { cluster, cpuMhz, memoryMib } = settings;
    const token = randomBytes(32).toString('hex');
    const id = `${prefixOf(this.#deps.storeIds[0] ?? '')}${run.runId}-${randomBytes(2).toString('hex')}`;
    const note = {
      id,
      ...run,
      cluster,
      cpuMhz,
      memoryMib,
      tokenHash: hashOf(token),
      keyHash: null,
      isOver: false,
    };
    this.#save(note);
    return { note, token };
  }

  /** False if another worker has it, or the run is over. */
  claim(id: string, key: string): boolean {
    const note = this.#notes.get(id);
    if (!note || note.isOver) return false;
    if (note.keyHash === null) this.#save({ ...note, keyHash: hashOf(key) });
    return note.keyHash === null || note.keyHash === hashOf(key);
  }

  isClaimed(id: string): boolean {
    return Boolean(this.#notes.get(id)?.keyHash);
  }

  notePlacement(id: string, isPlaced: boolean): void {
    if (isPlaced) this.#unplaced.delete(id);
    else this.#unplaced.add(id);
  }

  /** Whether the daemon's own jobs use as much as such a job needs, so that it only has to wait for them. */
  holdRoomFor({ cluster, cpuMhz, memoryMib }: Pick<JobNote, 'cluster' | 'cpuMhz' | 'memoryMib'>): boolean {
    const nowMs = this.#deps.clock.nowMs();
    const leaving = this.#leaving.filter(({ untilMs }) => untilMs > nowMs).map(({ note }) => note);
    const holders = [...this.live.filter(({ id }) => !this.#unplaced.has(id)), ...leaving].filter(
      (note) => note.cluster.address === cluster.address,
    );
    const sum = (field: 'cpuMhz' | 'memoryMib'): number =>
      holders.reduce((total, note) => total + note[field], 0);
    return sum('cpuMhz') >= cpuMhz && sum('memoryMib') >= memoryMib;
  }

  /** Spends their tokens at once, and purges the jobs in the background. */
  end(isOver: (note: JobNote) => boolean): void {
    const nowMs = this.#deps.clock.nowMs();
    this.#leaving = this.#leaving.filter(({ untilMs }) => untilMs > nowMs);
    for (const live of this.live.filter(isOver)) {
      const note = { ...live, isOver: true };
      this.#unplaced.delete(note.id);
      if (note.keyHash !== null) this.#leaving.push({ note, untilMs: nowMs + KILL_TIMEOUT_MS });
      this.#notes.set(note.id, note);
      this.#purge(note);
    }
  }

  /** For the jobs that have no note: those of a restored database, or whose registration came after their purge. */
  purgeStrays(cluster: NomadCluster, afterMs = 0): void {
    const { apiOf, storeIds } = this.#deps;
    this.#persist('look for jobs that were left behind', afterMs, async () => {
      const api = apiOf(cluster);
      for (const storeId of storeIds)
        for (const { id } of await api.list(prefixOf(storeId))) if (!this.#notes.has(id)) await api.purge(id);
    });
  }

  /** Waits for the calls under way. The next process tries again those that fail. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#chores);
  }

  #save(note: JobNote): void {
    this.#deps.notes.set(JOB_NOTES + note.id, note);
    this.#notes.set(note.id, note);
  }

  #purge(note: JobNote): void {
    const { apiOf, notes } = this.#deps;
    this.#persist(`remove the Nomad job ${note.id}`, 0, async () => {
      try {
        this.#save(note);
      } finally {
        await apiOf(note.cluster).purge(note.id);
      }
      notes.delete(JOB_NOTES + note.id);
      this.#notes.delete(note.id);
    });
  }

  #persist(task: string, afterMs: number, attempt: () => Promise<void>): void {
    const { clock, logger } = this.#deps;
    const { signal } = this.#closing;
    async function persist(): Promise<void> {
      if (afterMs > 0) await clock.sleep(afterMs, signal);
      for (let failures = 0; !signal.aborted; failures++) {
        try {
          return await attempt();
        } catch (error) {
          if (failures === 0) logger.warn({}, `Cannot ${task}, and will keep trying: ${messageOf(error)}`);
          await clock.sleep(backoffMs(failures, 500, RETRY_MS), signal);
        }
      }
    }
    const chore = persist().finally(() => this.#chores.delete(chore));
    this.#chores.add(chore);
  }
}

function prefixOf(storeId: string): string {
  return `merge-lane-${storeId.replaceAll('-', '').slice(0, 12)}-`;
}
