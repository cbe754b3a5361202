import { mkdir, open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { execa } from 'execa';

export type Unlock = () => Promise<void>;

const HELD_ELSEWHERE = 1;

/** Node cannot lock a file, so flock(1) locks one that we hold open. The kernel lets go when this process dies. */
async function flock(
  file: string,
  flags: readonly string[],
  cancelSignal?: AbortSignal,
): Promise<Unlock | null> {
  await mkdir(dirname(file), { recursive: true });
  const handle = await open(file, 'a');
  try {
    await execa('flock', [...flags, '0'], { stdin: handle.fd as 0, cancelSignal });
    return () => handle.close();
  } catch (error) {
    await handle.close();
    if (flags.length > 0 && (error as { exitCode?: number }).exitCode === HELD_ELSEWHERE) return null;
    throw error;
  }
}

/** Null if another process has it. */
export function tryLockFile(file: string): Promise<Unlock | null> {
  return flock(file, ['--nonblock']);
}

export async function lockFile(file: string, signal?: AbortSignal): Promise<Unlock> {
  return (await flock(file, [], signal)) as Unlock;
}
