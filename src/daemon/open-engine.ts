import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type EngineSettings, type LaneSettings, nomadOf } from '../domain/settings.ts';
import { createLogReader } from '../gate/logs/log-reader.ts';
import { createRunLogs } from '../gate/logs/run-logs.ts';
import type { Inspector } from '../lane/batch/batches.ts';
import { createEngine } from '../lane/engine.ts';
import type { Clock } from '../ports/clock.ts';
import type { Authorizer, Engine } from '../ports/engine.ts';
import { openDatabase } from '../store/database.ts';
import { createStore } from '../store/store.ts';
import { continuedClock } from './continued-clock.ts';
import type { OpenWorkers } from './open-workers.ts';
import { openLane, type OpenLane, type Shared } from './open-lane.ts';
import { changesBetween, type LaneChanges, reopenLanes } from './reopen-lanes.ts';
import { systemClock } from './system-clock.ts';

export interface EngineOptions extends Pick<Shared, 'mode' | 'logger' | 'secrets' | 'env'> {
  /** What a sandboxed gate must not see, besides the state and the lanes' credentials. */
  readonly hidden?: readonly string[];
  readonly authorize?: Authorizer;
  readonly inspect?: Inspector;
  readonly clock?: Clock;
}

export interface OpenEngine extends Engine {
  /**
   * Takes new lanes, `k`, `minFreeDiskBytes` and retention. `keysOf` names what has changed for a lane, for its event.
   * If a lane cannot be opened, it throws a `UsageError` and changes nothing. It must end before another call, or a stop.
   */
  reload(settings: EngineSettings, keysOf: (lane: string) => string[]): Promise<LaneChanges>;
}

/** Takes the state directory, and gives each lane its adapters. No remote is asked anything before `start`. */
export async function openEngine(first: EngineSettings, options: EngineOptions): Promise<OpenEngine> {
  const { clock: ownClock = systemClock, logger, authorize, inspect } = options;
  const { stateDir } = first;
  const store = createStore(openDatabase(stateDir, logger), ownClock);
  let lanes: OpenLane[] = [];
  let cluster: OpenWorkers | null = null;
  try {
    const clock = continuedClock(ownClock, store);
    const logs = createRunLogs({ dir: join(stateDir, 'logs'), retention: first.retention, clock });
    cluster = await openWorkersIfNeeded(first, { ...options, clock, store });
    // It only grows, since the token of a removed lane may still be good.
    const hidden = new Set([stateDir, ...first.lanes.flatMap(credentialFiles), ...(options.hidden ?? [])]);
    let shared: Shared = {
      ...options,
      owner: options.mode === 'run' ? randomUUID() : 'daemon',
      stateDir,
      minFreeDiskBytes: first.minFreeDiskBytes,
      hidden: () => [...hidden],
      workers: cluster?.workers ?? null,
      store,
      logs,
      clock,
    };
    for (const lane of first.lanes) lanes.push(await openLane(lane, shared));
    cluster?.keepFor(first.lanes);
    const engine = createEngine({
      k: first.k,
      lanes: lanes.map(({ parts }) => parts),
      store,
      logs: createLogReader(logs, options.secrets),
      clock,
      logger,
      authorize,
      inspect,
      beforeClosing: async () => cluster?.close(),
    });

    const reload: OpenEngine['reload'] = async (settings, keysOf) => {
      const next = { ...shared, minFreeDiskBytes: settings.minFreeDiskBytes };
      const before = lanes;
      lanes = await reopenLanes(
        settings.lanes,
        before,
        next,
        next.minFreeDiskBytes !== shared.minFreeDiskBytes,
      );
      shared = next;
      for (const path of settings.lanes.flatMap(credentialFiles)) hidden.add(path);
      await engine.reconfigure(
        settings.k,
        lanes.map(({ parts }) => parts),
        keysOf,
      );
      cluster?.keepFor(settings.lanes);
      await logs.setRetention(settings.retention);
      return changesBetween(before, lanes);
    };
    return Object.assign(engine, { reload });
  } catch (error) {
    await Promise.all([...lanes.map((lane) => lane.discard()), cluster?.close()]);
    store.close();
    throw error;
  }
}

async function openWorkersIfNeeded(
  { workers, lanes }: EngineSettings,
  options: Pick<Shared, 'mode' | 'env' | 'secrets' | 'clock' | 'logger' | 'store'>,
): Promise<OpenWorkers | null> {
  const notes = options.store.notes('nomad');
  const listens = workers && (options.mode === 'serve' || lanes.some(({ gates }) => gates.some(nomadOf)));
  if (!listens && notes.list('').size === 0) return null;
  const { openWorkers } = await import('./open-workers.ts');
  return openWorkers(listens ? workers : null, { ...options, notes });
}

function credentialFiles({ access, commit, gates }: LaneSettings): string[] {
  const files = [
    access.tokenFile,
    access.githubApp?.privateKeyFile,
    access.ssh.keyFile,
    commit.signingKeyFile,
    ...gates.map((gate) => nomadOf(gate)?.cluster.tokenFile),
  ];
  return files.filter((path) => typeof path === 'string');
}
