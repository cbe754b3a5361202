import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import type { Complaint } from '../../config/load.ts';
import type { Env, Surroundings } from '../../config/paths.ts';
import type { Problem } from '../../config/problems.ts';
import { detectForge, repoIdentity, repoName } from '../../config/repo-url.ts';
import { validateConfig } from '../../config/validate.ts';
import { UsageError } from '../../domain/errors.ts';
import type { EngineSettings, LaneSettings } from '../../domain/settings.ts';

export interface RunOptions {
  readonly config?: string;
  readonly lane?: string;
  readonly repo?: string;
  readonly base?: string;
  readonly gate?: string;
  readonly probe?: string;
  readonly checks?: string;
  readonly forge?: string;
  readonly apiUrl?: string;
  readonly tokenFile?: string;
  readonly strategy?: string;
  readonly landing?: string;
  readonly mergeMethod?: string;
  readonly k?: string;
  readonly batchSize?: string;
  readonly timeout?: string;
  readonly sandbox?: string;
  readonly passEnv?: string;
  readonly junit?: string;
  readonly stateDir?: string;
  readonly minFreeDisk?: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export interface RunSettings extends EngineSettings {
  readonly lanes: readonly [LaneSettings];
}

export type Keys = Readonly<Record<string, unknown>>;

/** The flags as keys of a configuration, at each of its levels. One that was not given is undefined. */
export type FlagKeys = Readonly<Record<'engine' | 'lane' | 'gate', Keys>>;

const OTHER_NAMES: Readonly<Record<string, string>> = { integration_branch: 'base', command: 'gate' };

function flagOf(key: string): string {
  return `--${OTHER_NAMES[key] ?? key.replaceAll('_', '-')}`;
}

function inFlags(text: string): string {
  return text
    .replace(', or with `forge` in the configuration', '')
    .replace(/`(forge|command|checks)`/g, (_all, key: string) => flagOf(key))
    .replace(/`(\w+): (.*)`/, (_all, key: string, value: string) => `${flagOf(key)} ${value}`);
}

export function complaintOf({ path, cause, remedy }: Problem): Complaint {
  const flag = flagOf(path.findLast((key) => typeof key === 'string') ?? '');
  return { cause: `${flag}: ${inFlags(cause)}`, remedy: inFlags(remedy) };
}

function refusal(problems: readonly Problem[]): UsageError {
  const lines = problems.map(complaintOf).flatMap(({ cause, remedy }) => [cause, remedy]);
  return new UsageError(lines.slice(0, -1).join('\n'), lines.at(-1) ?? '');
}

function commaList(text: string | undefined): string[] | undefined {
  // A matrix job's name has commas of its own: `test (ubuntu, 20)`.
  return text
    ?.split(/,(?![^()]*\))/)
    .map((item) => item.trim())
    .filter(Boolean);
}

export function flagKeys(options: RunOptions): FlagKeys {
  return {
    engine: { k: options.k, state_dir: options.stateDir, min_free_disk: options.minFreeDisk },
    lane: {
      repo: options.repo,
      forge: options.forge,
      api_url: options.apiUrl,
      token_file: options.tokenFile,
      integration_branch: options.base,
      strategy: options.strategy,
      landing: options.landing,
      merge_method: options.mergeMethod,
      batch_size: options.batchSize,
    },
    gate: {
      command: options.gate,
      probe: options.probe,
      checks: commaList(options.checks),
      timeout: options.timeout,
      sandbox: options.sandbox,
      pass_env: commaList(options.passEnv),
      junit: options.junit,
    },
  };
}

/** Refuses what the configuration's schema would let through. */
export function checkFlags({ strategy, lane, config }: RunOptions): void {
  if (strategy === 'direct') {
    throw new UsageError(
      '--strategy: A direct lane lands nothing.',
      'Choose adaptive, bisect or serialized.',
    );
  }
  if (lane !== undefined && config === undefined) {
    throw new UsageError(
      '--lane: It names a lane of a configuration, and none is given.',
      'Add --config FILE, or leave --lane out.',
    );
  }
}

export function withOneLane(settings: EngineSettings): RunSettings {
  const [lane] = settings.lanes;
  assert(lane, 'a valid configuration has a lane');
  return { ...settings, lanes: [lane] };
}

/** Reads the options as a configuration of one lane, so that both follow the same rules. */
export function settingsFrom(options: RunOptions & { repo: string }, where: Surroundings): RunSettings {
  checkFlags(options);
  const gateless = options.gate === undefined && options.checks === undefined;
  if (gateless && !options.dryRun) {
    throw new UsageError(
      'There is no gate, so nothing could pass.',
      "Give the tests with --gate, as in --gate 'npm test', or use --checks.",
    );
  }
  // Bitbucket has an exit code of its own.
  if (options.forge === undefined || options.forge === 'bitbucket') detectForge(options.repo, options.forge);
  const { engine, lane, gate } = flagKeys(gateless ? { ...options, gate: 'exit 1' } : options);
  const result = validateConfig({ ...engine, lanes: { run: { ...lane, gate } } }, where);
  if (result.kind === 'invalid') throw refusal(result.problems);
  return withOneLane(result.settings);
}

/** Letters, digits and dashes only: safe as a lane's name. */
export function slug(text: string, fallback: string): string {
  return (
    text
      .replace(/[^A-Za-z0-9]+/g, '-')
      .slice(0, 24)
      .replace(/^-|-$/g, '') || fallback
  );
}

/** Such as `app-main-3f9a61c2`. The digest keeps two repositories called `app` apart in one state directory. */
export function laneNameFor(repo: string, branch: string): string {
  const digest = createHash('sha256')
    .update(`${repoIdentity(repo)}\0${branch}`)
    .digest('hex');
  return `${slug(repoName(repo), 'repo')}-${slug(branch, 'branch')}-${digest.slice(0, 8)}`;
}

export function defaultStateDir(laneName: string, env: Env): string {
  // A relative XDG_STATE_HOME is invalid by its specification, and would put the state in the checkout.
  const named = env.XDG_STATE_HOME;
  const home = named && isAbsolute(named) ? named : join(env.HOME || homedir(), '.local/state');
  return join(home, 'merge-lane', laneName);
}
