import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type EngineSettings, type LaneSettings } from '../domain/settings.ts';
import { createCandidateRefs } from '../git/candidate-refs.ts';
import { createLogReader } from '../gate/logs/log-reader.ts';
import { createRunLogs } from '../gate/logs/run-logs.ts';
import type { Inspector } from '../lane/batch/batches.ts';
import { createEngine, type LaneParts } from '../lane/engine.ts';
import type { Clock } from '../ports/clock.ts';
import type { Authorizer, Engine } from '../ports/engine.ts';
import type { RunLogs } from '../ports/gate.ts';
import type { Logger } from '../ports/logger.ts';
import type { RunResolver } from '../ports/resolver.ts';
import type { Secrets } from '../ports/secrets.ts';
import type { Store } from '../ports/store.ts';
import { openDatabase } from '../store/database.ts';
import { createStore } from '../store/store.ts';
import { continuedClock } from './continued-clock.ts';
import { openGates } from './open-gates.ts';
import { openRepository } from './open-repository.ts';
import { systemClock } from './system-clock.ts';

export interface EngineOptions {
  /** `run` works only on the rows that it is given, and gates without a sandbox if it must. */
  readonly mode: 'run' | 'serve';
  readonly logger: Logger;
  readonly secrets: Secrets;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** What a sandboxed gate must not see, besides the state and the lanes' credentials. */
  readonly hidden?: readonly string[];
  readonly authorize?: Authorizer;
  readonly inspect?: Inspector;
  readonly clock?: Clock;
}

interface Shared extends EngineOptions {
  readonly clock: Clock;
  readonly settings: EngineSettings;
  readonly store: Store;
  readonly logs: RunLogs;
}

/** `run` lands the PRs that it is given, at the heads and in the order given. */
const NOT_STEERED_FROM_PRS = {
  label: null,
  commentCommands: false,
  followHead: false,
  urgentLabel: null,
  priorityLabels: {},
} as const;

/** Takes the state directory, and gives each lane its adapters. Nothing reaches the network before `start`. */
export async function openEngine(settings: EngineSettings, options: EngineOptions): Promise<Engine> {
  const { clock: ownClock = systemClock, logger, authorize, inspect } = options;
  const store = createStore(openDatabase(settings.stateDir, logger), ownClock);
  const lanes: LaneParts[] = [];
  try {
    const clock = continuedClock(ownClock, store);
    const logs = createRunLogs({
      dir: join(settings.stateDir, 'logs'),
      retention: settings.retention,
      clock,
    });
    const owner = options.mode === 'run' ? randomUUID() : 'daemon';
    for (const lane of settings.lanes) {
      lanes.push({
        config: options.mode === 'run' ? { ...lane, ...NOT_STEERED_FROM_PRS } : lane,
        address: lane.access.repo,
        store: store.lane(lane.name, owner),
        adapters:
          lane.strategy === 'direct'
            ? null
            : await openAdapters(lane, { ...options, clock, settings, store, logs }),
      });
    }
    return createEngine({
      k: settings.k,
      lanes,
      store,
      logs: createLogReader(logs, options.secrets),
      clock,
      logger,
      authorize,
      inspect,
    });
  } catch (error) {
    await Promise.all(lanes.map(async ({ adapters }) => adapters?.close()));
    store.close();
    throw error;
  }
}

async function openAdapters(lane: LaneSettings, shared: Shared): Promise<LaneParts['adapters']> {
  const { settings, store, logs, env, secrets, clock, logger } = shared;
  const { access } = lane;
  const dir = join(settings.stateDir, 'lanes', lane.name);
  const { mirror, forge, close } = await openRepository(join(dir, 'git'), {
    access,
    commit: lane.commit,
    database: join(settings.stateDir, 'lane.db'),
    env,
    secrets,
    clock,
    logger,
  });
  const { remote, repository } = mirror;
  const refs = createCandidateRefs({
    settings: lane.candidateRefs,
    lane: lane.name,
    storeId: store.events.storeId,
    notes: store.notes(`refs/${lane.name}`),
    remote,
    clock,
    logger,
  });

  const confined = {
    hidden: [settings.stateDir, ...settings.lanes.flatMap(credentialFiles), ...(shared.hidden ?? [])],
    minFreeDiskBytes: settings.minFreeDiskBytes,
    whenUnsandboxed: shared.mode === 'run' ? 'warn' : 'refuse',
    env,
  } as const;

  async function openRunner(): Promise<RunResolver | null> {
    if (!lane.resolve.some(({ kind }) => kind === 'run')) return null;
    const { createResolverRunner } = await import('../gate/executors/local/resolver.ts');
    const own = { settings: lane.resolverSandbox, dir: join(dir, 'resolver') };
    return createResolverRunner({ ...confined, ...own, secrets, clock, logger });
  }

  try {
    const gates = await openGates(lane, {
      ...confined,
      dir,
      mirror,
      refs,
      logs,
      secrets,
      clock,
      logger,
      host: forge.host,
      branch: async () => lane.branch ?? remote.defaultBranch(),
      notes: store.notes(`checks/${lane.name}`),
    });
    const resolver = mirror.resolver(await openRunner());
    return { ...gates, remote, repository, resolver, forge, refs, tidy: () => mirror.tidy(), close };
  } catch (error) {
    await close();
    throw error;
  }
}

function credentialFiles({ access, commit }: LaneSettings): string[] {
  const files = [
    access.tokenFile,
    access.githubApp?.privateKeyFile,
    access.ssh.keyFile,
    commit.signingKeyFile,
  ];
  return files.filter((path) => typeof path === 'string');
}
