import { fileURLToPath } from 'node:url';
import { type EngineSettings, type LaneSettings, type NomadCluster, nomadOf } from '../domain/settings.ts';
import { fileToken, fixedToken } from '../forges/shared/tokens.ts';
import { createNomadApi, type NomadApi } from '../gate/executors/nomad/api.ts';
import type { Installation } from '../gate/executors/nomad/job.ts';
import { type JobNote, Jobs } from '../gate/executors/nomad/jobs.ts';
import { startWorkerListener } from '../gate/executors/nomad/listener.ts';
import type { Workers } from '../gate/executors/nomad/run.ts';
import type { Notes } from '../ports/notes.ts';
import type { Store } from '../ports/store.ts';
import type { ConnectOptions } from './connect.ts';
import type { Shared } from './open-lane.ts';

type Tools = Omit<ConnectOptions, 'access'>;

export const INSTALLATION: Installation = [
  process.execPath,
  fileURLToPath(new URL('../cli/main.js', import.meta.url)),
];

export function connectNomad(
  cluster: NomadCluster,
  { env, secrets }: Pick<Tools, 'env' | 'secrets'>,
): NomadApi {
  if (cluster.tokenFile !== null) return createNomadApi(cluster, fileToken(cluster.tokenFile, secrets));
  const none = { current: async () => null, forget: () => {} };
  return createNomadApi(
    cluster,
    env.NOMAD_TOKEN ? fixedToken(env.NOMAD_TOKEN, 'NOMAD_TOKEN', secrets) : none,
  );
}

export interface OpenWorkers {
  /** Null without a listener. The jobs that an earlier configuration left are purged all the same. */
  readonly workers: Workers | null;
  /** Purges the jobs that none of these lanes will resume. `run` has one lane, and leaves a daemon's others alone. */
  keepFor(lanes: readonly LaneSettings[]): void;
  close(): Promise<void>;
}

export async function openWorkers(
  settings: EngineSettings['workers'],
  {
    store,
    notes,
    mode,
    ...tools
  }: Tools & Pick<Shared, 'mode'> & { store: Pick<Store, 'events'>; notes: Notes },
): Promise<OpenWorkers> {
  const apis = new Map<string, NomadApi>();
  function apiOf(cluster: NomadCluster): NomadApi {
    const key = JSON.stringify([cluster.address, cluster.namespace, cluster.tokenFile]);
    const api = apis.get(key) ?? connectNomad(cluster, tools);
    apis.set(key, api);
    return api;
  }
  const { storeId, earlierIds } = store.events;
  const jobs = new Jobs({
    ...tools,
    notes,
    apiOf,
    storeIds: [storeId, ...earlierIds.map(({ store_id }) => store_id)],
  });
  const listener = settings && (await startWorkerListener({ ...tools, address: settings, jobs }));
  if (listener && mode === 'serve') tools.logger.info({}, `Workers are served at ${listener.url}`);
  const swept = new Set<NomadApi>();
  jobs.start();

  return {
    workers: listener && {
      jobs,
      listener,
      apiOf,
      url: settings?.url ?? listener.url,
      installation: INSTALLATION,
    },
    keepFor(lanes) {
      const gates = lanes.flatMap(({ name: lane, strategy, gates: own }) =>
        own.flatMap((gate) => {
          const nomad = strategy === 'direct' ? null : nomadOf(gate);
          return nomad ? { lane, gate: gate.name ?? null, cluster: nomad.cluster } : [];
        }),
      );
      const isOwn = ({ lane }: JobNote): boolean =>
        mode === 'serve' || lanes.some(({ name }) => name === lane);
      jobs.end(
        (note) => isOwn(note) && !gates.some(({ lane, gate }) => note.lane === lane && note.gate === gate),
      );
      for (const { cluster } of gates) {
        if (!swept.has(apiOf(cluster))) jobs.purgeStrays(cluster);
        swept.add(apiOf(cluster));
      }
    },
    async close() {
      await Promise.all([listener?.close(), jobs.close()]);
    },
  };
}
