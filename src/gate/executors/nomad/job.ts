import type { NomadSettings } from '../../../domain/settings.ts';

export const TASK = 'worker';

/** Nomad's usual `max_kill_timeout`. A stopped worker needs the time for `teardown`. */
export const KILL_TIMEOUT_MS = 30_000;

// The daemon's own installation comes first, so that a cluster of one machine needs no other.
const START_WORKER = '[ -x "$1" ] && [ -r "$2" ] && exec "$1" "$2" worker; exec merge-lane worker';

/** The daemon's Node, and the command's entry file. */
export type Installation = readonly [node: string, main: string];

export interface Job {
  readonly ID: string;
}

/** One worker, started once. Whether to try again is for the lane to decide. */
export function jobOf(
  settings: NomadSettings,
  own: {
    id: string;
    installation: Installation;
    env?: Record<string, string>;
    meta?: Record<string, string>;
  },
): Job {
  const task = {
    Name: TASK,
    Driver: 'raw_exec',
    User: settings.user ?? '',
    Config: { command: '/bin/sh', args: ['-c', START_WORKER, 'sh', ...own.installation] },
    Env: own.env,
    KillTimeout: KILL_TIMEOUT_MS * 1e6,
    LogConfig: { MaxFiles: 1, MaxFileSizeMB: 1 },
    Resources: { CPU: settings.cpuMhz, MemoryMB: settings.memoryMib },
  };
  const group = {
    Name: 'gate',
    Count: 1,
    RestartPolicy: { Attempts: 0, Mode: 'fail' },
    ReschedulePolicy: { Attempts: 0, Unlimited: false },
    EphemeralDisk: { SizeMB: 10 },
    Tasks: [task],
  };
  const job = {
    ID: own.id,
    Type: 'batch',
    Namespace: settings.cluster.namespace,
    Datacenters: settings.datacenters,
    NodePool: settings.nodePool ?? '',
    Meta: own.meta,
    TaskGroups: [group],
  };
  return job;
}
