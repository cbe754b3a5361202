import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly session: number;
  /** Its environment holds the mark. */
  readonly marked: boolean;
}

function readProc(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return ''; // Gone, or another user's.
  }
}

function statOf(pid: number): { parent: number; session: number } | null {
  const stat = readProc(pid, 'stat');
  // The name before these fields is the process's own choice, and may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const dead = (fields[0] === 'Z' || fields[0] === 'X') && Number(fields[17]) <= 1;
  return stat === '' || dead ? null : { parent: Number(fields[1]), session: Number(fields[3]) };
}

/** Descriptors that our own parent left open, and that a child would get in turn. */
export function inheritedDescriptors(): number[] {
  const closedOnExec = 0o2000000;
  return readdirSync('/proc/self/fdinfo')
    .map(Number)
    .filter((fd) => {
      const flags = /^flags:\s*(\d+)/m.exec(readProc(process.pid, `fdinfo/${fd}`))?.[1];
      return fd > 2 && flags !== undefined && (Number.parseInt(flags, 8) & closedOnExec) === 0;
    });
}

export function isAlive(pid: number): boolean {
  return statOf(pid) !== null;
}

/** Every live process outside our own session. Empty where there is no /proc. */
export function listProcesses(mark: string): ProcessEntry[] {
  const own = statOf(process.pid);
  if (own === null) return [];
  return readdirSync('/proc').flatMap((name) => {
    const pid = Number(name);
    const stat = Number.isInteger(pid) ? statOf(pid) : null;
    if (stat === null || stat.session === own.session || stat.session === 0) return [];
    return [{ pid, ...stat, marked: readProc(pid, 'environ').includes(`${mark}=`) }];
  });
}

/**
 * The marked processes, those in `session`, and all that share a session with or descend from one of them.
 * A command starts in a new session, and no process can join another's, so this reaches no outsider.
 */
export function familyOf(processes: readonly ProcessEntry[], session: number | null): number[] {
  const pids = new Set<number>();
  const sessions = new Set(session === null ? [] : [session]);
  for (let known = -1; known !== pids.size; ) {
    known = pids.size;
    for (const entry of processes) {
      if (!entry.marked && !sessions.has(entry.session) && !pids.has(entry.parent)) continue;
      pids.add(entry.pid);
      sessions.add(entry.session);
    }
  }
  return [...pids];
}
