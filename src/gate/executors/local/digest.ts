import { createHash } from 'node:crypto';
import type { CommandGateSettings } from '../../../domain/settings.ts';

/**
 * A hash of the settings that decide a verdict. The timeout, `probe`, `junit` and `teardown` cannot undo a pass, so they
 * are left out. So are the values behind `pass_env`, which are often tokens that rotate.
 */
export function digestOf(settings: CommandGateSettings, sandboxed: boolean): string {
  const mounts = settings.mounts.map(({ path, writable }) => `${writable ? 'rw' : 'ro'} ${path}`).sort();
  const deciding = {
    kind: settings.kind,
    command: settings.command,
    setup: settings.setup,
    env: Object.entries(settings.env).sort(([a], [b]) => (a < b ? -1 : 1)),
    passEnv: settings.passEnv.toSorted(),
    keep: settings.keep.toSorted(),
    // Stored certificates were hashed with this key, so it cannot be renamed.
    fence: sandboxed ? { network: settings.network, mounts } : null,
  };
  return createHash('sha256').update(JSON.stringify(deciding)).digest('hex');
}
