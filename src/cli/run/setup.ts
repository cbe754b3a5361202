import type { Env } from '../../config/paths.ts';
import type { PrId } from '../../domain/ids.ts';
import { readCheckout } from '../checkout.ts';
import { splitToken } from '../credentials.ts';
import {
  checkFlags,
  defaultStateDir,
  laneNameFor,
  type RunOptions,
  type RunSettings,
  settingsFrom,
} from './options.ts';

export interface RunSetup {
  readonly settings: RunSettings;
  readonly env: Env;
  /** From the sandbox, besides what the engine hides by itself. */
  readonly hidden: readonly string[];
  /** Where the lane keeps its state, which may depend on its branch. */
  placeFor(branch: string): { readonly name: string; readonly stateDir: string };
}

export function envWithToken(token: string | null): Env {
  return token === null ? process.env : { ...process.env, MERGE_LANE_TOKEN: token };
}

async function fromFlags(options: RunOptions): Promise<RunSetup> {
  // Before the checkout is looked for, so that its absence is not blamed.
  checkFlags(options);
  const dir = process.cwd();
  const { repo, token } = splitToken(options.repo ?? (await readCheckout(dir)).origin);
  const env = envWithToken(token);
  const settings = settingsFrom({ ...options, repo }, { dir, env });
  return {
    settings,
    env,
    hidden: [],
    placeFor(branch) {
      const name = laneNameFor(settings.lanes[0].access.repo, branch);
      return {
        name,
        stateDir: options.stateDir === undefined ? defaultStateDir(name, env) : settings.stateDir,
      };
    },
  };
}

async function fromConfig(options: RunOptions & { config: string }, prs: readonly PrId[]): Promise<RunSetup> {
  const { settingsFromConfig } = await import('./from-config.ts');
  const { repo, token = null } = options.repo === undefined ? {} : splitToken(options.repo);
  const env = envWithToken(token);
  const request = { options: { ...options, repo }, prs, tokenInUrl: token !== null };
  const { settings, hidden } = settingsFromConfig(request, { dir: process.cwd(), env });
  // The daemon's own name and folder, so that the two share their certificates.
  const place = { name: settings.lanes[0].name, stateDir: settings.stateDir };
  return { settings, env, hidden, placeFor: () => place };
}

export function setUpRun(options: RunOptions, prs: readonly PrId[]): Promise<RunSetup> {
  const { config } = options;
  return config === undefined ? fromFlags(options) : fromConfig({ ...options, config }, prs);
}
