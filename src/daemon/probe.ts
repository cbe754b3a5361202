import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { InputRules } from '../domain/inputs.ts';
import type { CommandGateSettings } from '../domain/settings.ts';
import { createCommandGate } from '../gate/executors/local/gate.ts';
import { createRunLogs } from '../gate/logs/run-logs.ts';
import type { PullHost } from '../ports/forge.ts';
import type { Checkouts, Remote } from '../ports/repository.ts';
import type { ConnectOptions } from './connect.ts';
import { openRepository } from './open-repository.ts';

// A lane's own adapters, wired for a look only: they touch no state directory, and leave nothing behind.

export interface Probe {
  readonly remote: Remote;
  /** Null on plain git. */
  readonly host: PullHost | null;
  /** Fetches the branch, and lists its files. */
  filesOf(branch: string, rules: InputRules): Promise<string[]>;
}

async function inScratchDir<Result>(work: (dir: string) => Promise<Result>): Promise<Result> {
  const dir = await mkdtemp(join(tmpdir(), 'merge-lane-probe-'));
  return work(dir).finally(() => rm(dir, { recursive: true, force: true }));
}

export function withProbe<Result>(
  options: ConnectOptions,
  look: (probe: Probe) => Promise<Result>,
): Promise<Result> {
  return inScratchDir(async (dir) => {
    const { mirror, forge, close } = await openRepository(dir, options);
    const { remote } = mirror;
    const filesOf: Probe['filesOf'] = async (branch, rules) =>
      mirror.inputs(rules).files((await remote.fetch(branch, [])).tip.tree);
    return look({ remote, host: forge.host, filesOf }).finally(close);
  });
}

/** Throws what `serve` would, if this gate could not start. The gate's own command is not run. */
export function tryGate(
  settings: CommandGateSettings,
  { env, secrets, clock, logger }: Omit<ConnectOptions, 'access'>,
): Promise<void> {
  const checkouts: Checkouts = {
    prepare: () => Promise.reject(new Error('A probe checks nothing out.')),
    discard: async () => {},
  };
  return inScratchDir(async (dir) => {
    const logs = createRunLogs({ dir: join(dir, 'logs'), retention: { logsMs: 0, maxLogBytes: 0 }, clock });
    const gate = await createCommandGate({
      settings,
      dir: join(dir, 'gate'),
      hidden: () => [dir],
      minFreeDiskBytes: 0,
      whenUnsandboxed: 'refuse',
      checkouts,
      logs,
      env,
      secrets,
      clock,
      logger,
    });
    await gate.preflight([]);
  });
}
