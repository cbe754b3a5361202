import { dirname } from 'node:path';
import type { SandboxSettings } from '../../../domain/settings.ts';
import type { Checkout } from '../../../ports/repository.ts';
import { type HostVariables, unsandboxedEnvironment, type Variables } from './environment.ts';
import type { Launch } from './job.ts';

export interface Placement {
  readonly command: string;
  readonly checkout: Checkout;
  readonly runDir: string;
  readonly variables: Variables;
  /** For a probe. The command finds it, wherever it shows, as `MERGE_LANE_TESTS_FILE`. */
  readonly testsFile?: string;
  /** The other checkouts in which what was kept has been, and whose paths it may therefore hold. */
  readonly formerCheckouts: readonly string[];
}

export interface Enclosed {
  readonly launch: Launch;
  /** Call it once the job has ended. Resolves when nothing is left inside: did the command ever start? */
  settle(): Promise<boolean>;
}

/** Where the command runs: in the sandbox, or in the open. */
export interface Enclosure {
  readonly sandboxed: boolean;
  /** Throws a `LaneFault` if no command could start now. */
  check(): Promise<void>;
  enclose(placement: Placement): Promise<Enclosed>;
}

export function noSandbox(settings: SandboxSettings, host: HostVariables): Enclosure {
  return {
    sandboxed: false,
    check: async () => {},
    enclose: async ({ command, checkout, variables, testsFile }) => ({
      launch: {
        argv: ['/bin/sh', '-c', command],
        cwd: checkout.path,
        env: {
          ...unsandboxedEnvironment(host, settings),
          ...variables,
          // Without a `.git` of its own, git would find any repository above the checkout.
          ...(checkout.gitData.length === 0 && { GIT_CEILING_DIRECTORIES: dirname(checkout.path) }),
          ...(testsFile && { MERGE_LANE_TESTS_FILE: testsFile }),
        },
      },
      settle: async () => true,
    }),
  };
}
