import { existsSync, lstatSync, mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ExplainedError, messageOf } from '../domain/errors.ts';

// What a worker knows of the machine that it runs on.

const REMEDY = "Set `nomad.work_dir` to a folder that only the worker's user may write to.";

/** Makes it if need be. Another user may have got there first, since the default lies in a folder that all share. */
export function ensureWorkDir(configured: string | null): string {
  const uid = process.getuid?.();
  const dir = configured ?? `/var/tmp/merge-lane-${uid}`;
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new ExplainedError(`The node's work folder cannot be made: ${messageOf(error)}`, REMEDY);
  }
  // A link that the operator named is theirs to place.
  const { uid: owner, mode } = lstatSync(configured === null ? dir : `${dir}/.`);
  if (owner === uid && (mode & 0o022) === 0) return dir;
  throw new ExplainedError(`${dir} on the node belongs to another user, or others may write to it.`, REMEDY);
}

/** The agent's keys and settings, and the files of every job on the node. They often lie in /opt, which a gate can read. */
export function nomadPaths({ NOMAD_ALLOC_DIR: shared }: NodeJS.ProcessEnv): string[] {
  if (!shared) return [];
  const allocations = dirname(dirname(shared));
  const siblings = basename(allocations) === 'alloc' ? ['client', 'server', 'alloc_mounts'] : [];
  return [allocations, '/etc/nomad.d', ...siblings.map((name) => join(dirname(allocations), name))].filter(
    existsSync,
  );
}

/** Whether the kernel has killed any process of this job for its memory. A test runner reports that as a failed test. */
export function ranOutOfMemory({ NOMAD_ALLOC_ID: allocation }: NodeJS.ProcessEnv): boolean {
  const counters = readFileSync('/proc/self/cgroup', 'utf8')
    .split('\n')
    .flatMap((line) => {
      const [, controllers, group = ''] = line.split(':');
      if (!allocation || !group.includes(allocation)) return [];
      if (controllers === '') return `/sys/fs/cgroup${group}/memory.events`;
      return controllers === 'memory' ? `/sys/fs/cgroup/memory${group}/memory.oom_control` : [];
    });
  return counters.some((file) => existsSync(file) && /^oom_kill [1-9]/m.test(readFileSync(file, 'utf8')));
}
