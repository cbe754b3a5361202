import { LaneFault } from '../../../domain/errors.ts';
import { type RunId, TreeHash } from '../../../domain/ids.ts';
import type { GateName } from '../../../domain/inputs.ts';
import type { CommandGateSettings, NomadSettings } from '../../../domain/settings.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { FollowRun, Gate } from '../../../ports/gate.ts';
import type { Notes } from '../../../ports/notes.ts';
import { pickVariables } from '../../../system/environment.ts';
import { digestOf } from '../local/digest.ts';
import { type HostVariables, secretValues } from '../local/environment.ts';
import { outermost } from '../local/kept.ts';
import { jobOf } from './job.ts';
import type { JobNote } from './jobs.ts';
import { lacksRoom, type Unplaced, whyUnplaced } from './reasons.ts';
import { openRemoteLog } from './run-log.ts';
import { followRun, type RunParts } from './run.ts';
import { untilStopped } from './watch.ts';
import { commandTraits } from '../local/traits.ts';

const REMEMBERED_LANDINGS = 32;

export interface NomadGateParts extends Omit<RunParts, 'orders'> {
  readonly name: GateName;
  readonly settings: CommandGateSettings;
  readonly storeId: string;
  /** This lane's own. */
  readonly notes: Notes;
  /** False for `run`, which nobody may start again. */
  readonly outlivesProcess: boolean;
  readonly hidden: () => readonly string[];
  readonly minFreeDiskBytes: number;
  readonly env: HostVariables;
}

export function unplacedFault(unplaced: Unplaced, { cpuMhz, memoryMib }: NomadSettings): LaneFault {
  const remedy = lacksRoom(unplaced)
    ? `Make room for ${cpuMhz} MHz and ${memoryMib} MiB on one node, or lower \`nomad.cpu\` or \`nomad.memory\`.`
    : 'Bring up a node with the raw_exec driver enabled, or correct `nomad.datacenters` and `nomad.node_pool`.';
  return new LaneFault('gate', whyUnplaced(unplaced), remedy);
}

/** A command gate whose runs are batch jobs. Each job is a worker, which runs the gate of `../local/`. */
export function createNomadGate(parts: NomadGateParts): Gate {
  const { name = null, lane, settings, nomad, workers, notes, storeId, minFreeDiskBytes, env } = parts;
  const { jobs, installation } = workers;
  // It throws for a path that no worker would keep.
  outermost(settings.keep);
  for (const value of secretValues(env, settings)) parts.secrets.learn(value);
  // Where a gate runs decides its toolchain, so a pass on this machine is none on the cluster.
  const digest = `nomad:${digestOf(settings, settings.sandbox !== 'none')}`;
  const landedKey = `landed/${name ?? ''}`;
  const landed = (): TreeHash[] => TreeHash.array().catch([]).parse(notes.get(landedKey));
  const variables = pickVariables(env, (variable) => settings.passEnv.includes(variable));
  const orders: RunParts['orders'] = () => ({
    settings,
    variables,
    storeId,
    lane,
    landed: landed(),
    hidden: parts.hidden(),
    minFreeDiskBytes,
  });
  const jobOfRun = (id: RunId): JobNote | undefined => jobs.live.find(({ runId }) => runId === id);

  /** False if it has none, as when its worker has reported. */
  async function stopJob(id: RunId): Promise<boolean> {
    const note = jobOfRun(id);
    if (!note) return false;
    jobs.end(({ runId }) => runId === id);
    if (note.keyHash !== null) await untilStopped(workers.apiOf(note.cluster), note.id, parts.clock);
    return true;
  }

  async function cancel(id: RunId): Promise<void> {
    if (!(await stopJob(id))) return;
    const log = await openRemoteLog(parts.logs, id).catch(() => null);
    await log?.note('The run was stopped.');
    await log?.close().catch(() => {});
  }

  const follow: FollowRun = async (request, signal) => {
    // A worker that calls another address would never be heard.
    if (jobOfRun(request.runId)?.url !== workers.url) await stopJob(request.runId);
    let verdict: Verdict | undefined;
    try {
      verdict = await followRun({ ...parts, orders }, request, jobOfRun(request.runId), signal);
      return verdict;
    } finally {
      if (verdict?.result !== 'cancelled') await stopJob(request.runId);
      else if (!parts.outlivesProcess) await cancel(request.runId);
    }
  };

  return {
    digest: () => digest,
    ...commandTraits(settings),
    async recover(resumed) {
      const left = jobs.live.filter(
        (note) => note.lane === lane && note.gate === name && !resumed.includes(note.runId),
      );
      await Promise.all(left.map(({ runId }) => stopJob(runId)));
    },
    async preflight(_, signal) {
      const job = jobOf(nomad, { id: 'merge-lane-plan', installation });
      const unplaced = await workers
        .apiOf(nomad.cluster)
        .plan(job, signal)
        .catch((error: unknown) => {
          if (!signal?.aborted) throw error;
        });
      if (unplaced && !(lacksRoom(unplaced) && jobs.holdRoomFor(nomad))) throw unplacedFault(unplaced, nomad);
    },
    start: follow,
    attach: parts.outlivesProcess ? follow : null,
    cancel,
    landed: async (inputs) =>
      notes.set(
        landedKey,
        [...landed().filter((other) => other !== inputs), inputs].slice(-REMEMBERED_LANDINGS),
      ),
  };
}
