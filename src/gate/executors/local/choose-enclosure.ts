import { UsageError } from '../../../domain/errors.ts';
import type { Logger } from '../../../ports/logger.ts';
import { type Enclosure, noSandbox } from './enclosure.ts';
import type { HostVariables } from './environment.ts';
import { probeSandbox } from './sandbox/bubblewrap.ts';
import { createSandbox, type SandboxOptions } from './sandbox/sandbox.ts';

export interface EnclosureOptions extends Pick<SandboxOptions, 'settings' | 'mountsExist'> {
  /** What a sandboxed command must never see: the state directory, the socket, the configuration, tokens and keys. A reload may add to it. */
  readonly hidden: () => readonly string[];
  /** What `sandbox: auto` does where no sandbox is possible. */
  readonly whenUnsandboxed: 'warn' | 'refuse';
  /** For messages. */
  readonly subject: 'The gate' | 'A resolver';
  readonly env: HostVariables;
  readonly logger: Logger;
}

export async function chooseEnclosure(options: EnclosureOptions): Promise<Enclosure> {
  const { settings, hidden, mountsExist, subject, env: host, logger } = options;
  if (settings.sandbox === 'none') return noSandbox(settings, host);
  const probe = await probeSandbox(host, settings.network);
  if (probe.kind === 'works' || settings.sandbox === 'bwrap')
    return createSandbox({ settings, hidden, mountsExist, host, probe });
  const { reason, remedy } = probe;
  if (options.whenUnsandboxed === 'refuse')
    throw new UsageError(`${subject} cannot be sandboxed: ${reason}.`, remedy);
  logger.warn({ remedy }, `${subject} runs without a sandbox, so a PR can do whatever you can: ${reason}.`);
  return noSandbox(settings, host);
}
