import { LaneFault } from '../../../../domain/errors.ts';
import { isWithin, trace } from './host-paths.ts';
import type { Shown } from './layout.ts';

export function writableFolders(mounts: readonly Shown[]): string[] {
  return mounts.filter(({ writable }) => writable).map(({ path }) => trace(path).real);
}

/** Throws a `LaneFault` for the first of the operator's mounts that is missing or would defeat the sandbox. */
export function checkMounts(mounts: readonly Shown[], hidden: readonly string[], mustExist: boolean): void {
  const writable = writableFolders(mounts);
  const secrets = hidden.map(trace).filter(({ exists }) => exists);
  for (const { path } of mounts) {
    const fault = (problem: string, remedy: string): LaneFault =>
      new LaneFault('gate', `The gate's mount ${path} ${problem}.`, remedy);
    const { real, exists, links } = trace(path);
    const secret = secrets.find((entry) => isWithin(real, entry.real));
    if (secret !== undefined) {
      throw fault(
        `is in ${secret.real}, which a gate must not see`,
        'Move what the gate needs out of there.',
      );
    }
    if (!exists) {
      if (mustExist) throw fault('does not exist', 'Create it, or take it out of `mounts`.');
      continue;
    }
    if (real === '/' || isWithin(real, '/proc')) {
      throw fault('would undo the sandbox', 'Mount only the folders that the gate needs.');
    }
    const planted = links.find((link) => writable.some((folder) => isWithin(link.path, folder)));
    if (planted !== undefined) {
      throw fault(`goes through the link ${planted.path}, which a gate can change`, 'Name the real path.');
    }
  }
}
