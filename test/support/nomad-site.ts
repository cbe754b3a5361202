import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { scratchDir, until } from './basics.ts';
import { daemonSite } from './daemon.ts';
import type { Nomad } from './nomad.ts';
import { steadyPort } from './servers.ts';

/** For a gate's command: notes that it has begun, and waits until the test calls `release`. */
export const HOLD = 'echo $MERGE_LANE_SLOT >> $SHARED/starts; until [ -e $SHARED/go ]; do sleep 0.05; done';

/** A daemon's site whose gate runs on the cluster, in the sandbox. `$SHARED` is a folder that the gate may write to. */
export async function nomadSite(cluster: Nomad, { gate = {}, nomad = {}, config = {}, lane = {} } = {}) {
  const [dir, shared, workDir] = [scratchDir(), scratchDir(), join(scratchDir(), 'node')];
  mkdirSync(workDir, { mode: 0o700 });
  // This runs once the daemon has been stopped, and before the folders go.
  onTestFinished(async () => {
    for (const id of await cluster.jobIds()) await cluster.api(`job/${id}?purge=true`, 'DELETE');
  });
  const port = await steadyPort();
  const onCluster = {
    sandbox: 'bwrap',
    env: { SHARED: shared },
    mounts: [{ path: shared, writable: true }],
    nomad: { address: cluster.address, cpu: 500, memory: '300MiB', work_dir: workDir, ...nomad },
  };
  const site = daemonSite({
    dir,
    lane,
    gate: { ...onCluster, ...gate },
    config: { workers: { listen: port }, ...config },
  });
  const lines = (name: string) =>
    existsSync(join(shared, name)) ? readFileSync(join(shared, name), 'utf8').trim().split('\n') : [];
  return {
    ...site,
    onCluster,
    shared,
    workDir,
    workersUrl: `http://127.0.0.1:${port}`,
    lines,
    started: (count: number) => until(() => lines('starts').length >= count),
    release: () => writeFileSync(join(shared, 'go'), ''),
    hold: () => rmSync(join(shared, 'go')),
    noJobIsLeft: () => until(async () => (await cluster.jobIds()).length === 0),
  };
}

/** A daemon whose run of the PR `a` has begun, and is held. */
export async function midRun(cluster: Nomad, options = {}) {
  const site = await nomadSite(cluster, { gate: { command: HOLD }, ...options });
  site.origin.branch('a');
  const daemon = await site.start();
  await daemon.enqueue('a');
  await site.started(1);
  return { site, daemon };
}

export const resultsOf = ({ events }) =>
  events.filter(({ type }) => type === 'gate').map(({ result }) => result);
export const logOf = async (daemon, runId: string): Promise<string> =>
  (await daemon.call('lane.log', { run_id: runId })).text;
