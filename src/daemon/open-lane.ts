import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { repoIdentity } from '../config/repo-url.ts';
import type { GateName } from '../domain/inputs.ts';
import type { LaneSettings } from '../domain/settings.ts';
import type { Sharing } from '../gate/executors/local/gate.ts';
import type { Workers } from '../gate/executors/nomad/run.ts';
import { createCandidateRefs } from '../git/candidate-refs.ts';
import type { Mirror } from '../git/mirror.ts';
import type { LaneParts } from '../lane/engine.ts';
import type { RunLogs } from '../ports/gate.ts';
import type { RunResolver } from '../ports/resolver.ts';
import type { Store } from '../ports/store.ts';
import { createKeyedLock } from '../system/keyed-lock.ts';
import type { ConnectOptions } from './connect.ts';
import { openGates } from './open-gates.ts';
import { openRepository } from './open-repository.ts';

/** What all lanes of an engine are opened with. */
export interface Shared extends Omit<ConnectOptions, 'access'> {
  /** `run` works only on the rows that it is given, and gates without a sandbox if it must. */
  readonly mode: 'run' | 'serve';
  readonly owner: string;
  readonly stateDir: string;
  readonly minFreeDiskBytes: number;
  readonly hidden: () => readonly string[];
  readonly store: Store;
  readonly logs: RunLogs;
  readonly workers: Workers | null;
}

export interface OpenLane {
  readonly settings: LaneSettings;
  readonly parts: LaneParts;
  /** For the lane that replaces it, since runs may still be using them. Null for a `direct` lane. */
  readonly folders: { readonly mirror: Mirror; readonly sharing: Sharing } | null;
  /** For a lane that is never put to use. The one that it was to replace goes on. */
  discard(): Promise<void>;
}

/** `run` lands the PRs that it is given, at the heads and in the order given. */
const NOT_STEERED_FROM_PRS = {
  label: null,
  commentCommands: false,
  followHead: false,
  urgentLabel: null,
  priorityLabels: {},
} as const;

/** Gives a lane its adapters. It neither reaches the network nor disturbs `earlier`, the lane that it is to replace. */
export async function openLane(lane: LaneSettings, shared: Shared, earlier?: OpenLane): Promise<OpenLane> {
  const { stateDir, store, mode, clock, logger } = shared;
  const { access, commit } = lane;
  const parts = {
    config: mode === 'run' ? { ...lane, ...NOT_STEERED_FROM_PRS } : lane,
    address: access.repo,
    store: earlier?.parts.store ?? store.lane(lane.name, shared.owner),
    sameGates: new Set(earlier ? sameGates(earlier.settings, lane) : []),
  };
  if (lane.strategy === 'direct')
    return { settings: lane, parts: { ...parts, adapters: null }, folders: null, discard: async () => {} };

  const dir = join(stateDir, 'lanes', lane.name);
  const { mirror, forge, disconnect, close } = await openRepository(
    join(dir, 'git'),
    { ...shared, access, commit, database: join(stateDir, 'lane.db') },
    earlier?.folders?.mirror,
  );
  const discard = earlier?.folders ? disconnect : close;
  const sharing = earlier?.folders?.sharing ?? { slotsInUse: new Set<number>(), inTurn: createKeyedLock() };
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
  const confined = { ...shared, whenUnsandboxed: mode === 'run' ? 'warn' : 'refuse' } as const;

  async function openRunner(): Promise<RunResolver | null> {
    if (!lane.resolve.some(({ kind }) => kind === 'run')) return null;
    const { createResolverRunner } = await import('../gate/executors/local/resolver.ts');
    return createResolverRunner({ ...confined, settings: lane.resolverSandbox, dir: join(dir, 'resolver') });
  }

  try {
    const gates = await openGates(lane, {
      ...confined,
      dir,
      mirror,
      sharing,
      refs,
      host: forge.host,
      branch: async () => lane.branch ?? remote.defaultBranch(),
      outlivesProcess: mode === 'serve',
    });
    const resolver = mirror.resolver(await openRunner());
    const adapters = {
      ...gates,
      remote,
      repository,
      resolver,
      forge,
      refs,
      tidy: () => mirror.tidy(),
      disconnect,
      close,
    };
    return { settings: lane, parts: { ...parts, adapters }, folders: { mirror, sharing }, discard };
  } catch (error) {
    await discard();
    throw error;
  }
}

function sameGates(before: LaneSettings, after: LaneSettings): GateName[] {
  if (repoIdentity(before.access.repo) !== repoIdentity(after.access.repo)) return [];
  return after.gates
    .filter((gate) => before.gates.some((other) => isDeepStrictEqual(gate, other)))
    .map(({ name }) => name);
}
