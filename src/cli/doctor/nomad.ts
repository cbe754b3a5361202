import { randomBytes } from 'node:crypto';
import type { ConnectOptions } from '../../daemon/connect.ts';
import { connectNomad, INSTALLATION } from '../../daemon/open-workers.ts';
import type { CommandGateSettings, NomadSettings, WorkerSettings } from '../../domain/settings.ts';
import { wallMs } from '../../domain/time.ts';
import type { NomadApi } from '../../gate/executors/nomad/api.ts';
import { unplacedFault } from '../../gate/executors/nomad/gate.ts';
import { jobOf } from '../../gate/executors/nomad/job.ts';
import { startWorkerListener } from '../../gate/executors/nomad/listener.ts';
import { JOB_VARIABLES, type NodeCheck, PROTOCOL } from '../../gate/executors/nomad/protocol.ts';
import type { Clock } from '../../ports/clock.ts';
import { authority } from '../../system/listen.ts';
import { attempt, type Finding, failed, ok, warning } from './finding.ts';

const PREFIX = 'merge-lane-doctor-';
const PATIENCE_MS = 60_000;
const POLL_MS = 200;

type Tools = Omit<ConnectOptions, 'access'>;

async function awaitEnd(api: NomadApi, id: string, clock: Clock, stop: AbortSignal): Promise<Finding> {
  const deadlineMs = clock.nowMs() + PATIENCE_MS;
  while (!stop.aborted && clock.nowMs() < deadlineMs) {
    const state = await api.stateOf(id);
    if (state.kind === 'ended') {
      return state.succeeded
        ? ok('nomad', `a job ran on ${state.node}, which has all that a worker needs and reaches the daemon`)
        : failed(
            'nomad',
            state.reason,
            "Each node needs Node, git, bubblewrap and merge-lane on the PATH of Nomad's agent.",
          );
    }
    await clock.sleep(POLL_MS, stop);
  }
  return failed('nomad', `The job has not ended in ${PATIENCE_MS / 1000} s.`, 'See `nomad node status`.');
}

async function runTrivialJob(
  api: NomadApi,
  { gate, nomad, workers }: { gate: CommandGateSettings; nomad: NomadSettings; workers: WorkerSettings },
  tools: Tools,
  stop: AbortSignal,
): Promise<Finding> {
  const { clock } = tools;
  // A `doctor` that was killed could not purge its own.
  for (const { id, submittedAtMs } of await api.list(PREFIX))
    if (submittedAtMs < wallMs(clock) - 2 * PATIENCE_MS) await api.purge(id);

  // If the port is taken, a running daemon should have it, and the job finds out whether one does.
  const listener = await startWorkerListener({
    ...tools,
    address: workers,
    jobs: { live: [], claim: () => false },
  }).catch(() => null);
  const url = workers.url ?? listener?.url ?? `http://${authority(workers.host, workers.port)}/`;
  const check: NodeCheck = {
    protocol: PROTOCOL,
    sandboxed: gate.sandbox !== 'none',
    network: gate.network,
    workDir: nomad.workDir,
  };
  const id = PREFIX + randomBytes(4).toString('hex');
  const env = { [JOB_VARIABLES.url]: url, [JOB_VARIABLES.check]: JSON.stringify(check) };
  const job = jobOf(nomad, { id, installation: INSTALLATION, env });
  try {
    const unplaced = await api.plan(job);
    if (unplaced) throw unplacedFault(unplaced, nomad);
    return await api
      .register(job)
      .then(() => awaitEnd(api, id, clock, stop))
      .finally(() => api.purge(id));
  } finally {
    await listener?.close();
  }
}

export async function examineNomad(
  gate: CommandGateSettings,
  workers: WorkerSettings | null,
  tools: Tools,
  stop: AbortSignal,
): Promise<Finding[]> {
  const { nomad } = gate;
  if (!nomad || !workers) return [];
  const api = connectNomad(nomad.cluster, tools);
  const ran = await attempt('nomad', () => runTrivialJob(api, { gate, nomad, workers }, tools, stop));
  if (ran.result !== 'ok') return [ran];
  if (gate.sandbox === 'none') {
    const risk = "It is off, so a PR's code can change the node, and every later run there.";
    return [ran, warning('sandbox', risk, 'Unless you trust every author, remove `sandbox: none`.')];
  }
  if (!gate.network || (await api.hasAcls())) return [ran];
  const risk = "The cluster has no ACLs, so a PR's tests can start jobs of their own, outside the sandbox.";
  return [ran, warning('nomad', risk, 'Enable ACLs in Nomad, or set `network: false`.')];
}
