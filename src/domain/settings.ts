import type { GateName, InputRules } from './inputs.ts';
import { LANE_IDENTITY, type Person } from './people.ts';
import type { Timeout } from './time-limits.ts';

export const FORGE_NAMES = ['git', 'github', 'gitlab', 'azure', 'gitea'] as const;
export type ForgeName = (typeof FORGE_NAMES)[number];

export const STRATEGY_NAMES = ['adaptive', 'bisect', 'serialized', 'direct'] as const;
export type StrategyName = (typeof STRATEGY_NAMES)[number];

export const LANDING_MODES = ['auto', 'per_pr', 'batch_pr', 'push'] as const;
export type LandingMode = (typeof LANDING_MODES)[number];

export const MERGE_METHODS = ['merge', 'squash'] as const;
export type MergeMethodName = (typeof MERGE_METHODS)[number];

export const SANDBOX_MODES = ['auto', 'bwrap', 'none'] as const;
export type SandboxMode = (typeof SANDBOX_MODES)[number];

// Settings are the configuration with every default filled in and every path made absolute.

/** How a command that runs a PR's code is confined. */
export interface SandboxSettings {
  readonly sandbox: SandboxMode;
  readonly network: boolean;
  readonly env: Readonly<Record<string, string>>;
  readonly passEnv: readonly string[];
  readonly mounts: readonly { readonly path: string; readonly writable: boolean }[];
}

/** How to reach a Nomad cluster. */
export interface NomadCluster {
  /** It ends in a slash. */
  readonly address: string;
  readonly namespace: string;
  readonly tokenFile: string | null;
}

export interface NomadSettings {
  readonly cluster: NomadCluster;
  readonly cpuMhz: number;
  readonly memoryMib: number;
  readonly datacenters: readonly string[];
  readonly nodePool: string | null;
  readonly user: string | null;
  /** On each node. Null: the worker's default. */
  readonly workDir: string | null;
}

export interface CommandGateSettings extends SandboxSettings {
  readonly kind: 'command';
  readonly command: string;
  /** Runs only the tests that a file names. */
  readonly probe: string | null;
  readonly timeout: Timeout;
  readonly setup: string | null;
  readonly teardown: string | null;
  /** Where `setup` and `teardown` run: the folder of the configuration file. */
  readonly operatorDir: string;
  readonly keep: readonly string[];
  readonly junit: readonly string[];
  /** Null: it runs on the daemon's machine. */
  readonly nomad: NomadSettings | null;
}

export interface ChecksGateSettings {
  readonly kind: 'checks';
  readonly checks: readonly string[] | 'required';
  readonly timeout: Timeout;
  readonly ignoreChecks: readonly string[];
  readonly allowSkipped: readonly string[];
  readonly startTimeoutMs: number;
  readonly trustForks: boolean;
  readonly reuseHeadChecks: boolean;
}

export type GateSettings = CommandGateSettings | ChecksGateSettings;

export interface CandidateRefSettings {
  readonly prefix: string;
  /** 0 deletes a candidate's branch as soon as it has served. */
  readonly keepMs: number;
}

export interface CommitSettings {
  /** A template. Null: the merge method's own. */
  readonly message: string | null;
  readonly committer: Person;
  readonly signOff: boolean;
  readonly signingKeyFile: string | null;
}

export const DEFAULT_COMMIT: CommitSettings = {
  message: null,
  committer: LANE_IDENTITY,
  signOff: false,
  signingKeyFile: null,
};

/** `paths` are patterns, as in `.gitignore`. */
export type ResolveRule = { readonly paths: readonly string[] } & (
  | { readonly kind: 'union' }
  | { readonly kind: 'run'; readonly command: string }
);

/** How to reach the repository. */
export interface AccessSettings {
  readonly repo: string;
  readonly forge: ForgeName;
  readonly apiUrl: string | null;
  readonly tokenFile: string | null;
  readonly githubApp: { readonly appId: number; readonly privateKeyFile: string } | null;
  readonly ssh: { readonly keyFile: string | null; readonly knownHostsFile: string | null };
}

/** The settings that `src/lane/` uses. The rest are for its adapters. */
export interface LaneConfig extends InputRules {
  readonly name: string;
  /** Null: the repository's default branch. */
  readonly branch: string | null;
  readonly strategy: StrategyName;
  readonly batchSize: number;
  readonly landing: LandingMode;
  readonly landingTimeoutMs: number;
  readonly mergeMethod: MergeMethodName;
  readonly commit: CommitSettings;
  readonly resolve: readonly ResolveRule[];
  readonly label: string | null;
  readonly holdLabel: string;
  readonly urgentLabel: string | null;
  /** Each label's priority. */
  readonly priorityLabels: Readonly<Record<string, number>>;
  /** Logins whose labels and commands count as those of someone who may merge. */
  readonly trustedBots: readonly string[];
  readonly followHead: boolean;
  readonly commentCommands: boolean;
  readonly pollIntervalMs: number;
  readonly onConflict: 'skip' | 'stop';
  readonly onFailure: 'continue' | 'pause';
  readonly postStatus: boolean;
  readonly statusComment: boolean;
  /** Where people reach the dashboard, for links. It ends in a slash. */
  readonly dashboardUrl: string | null;
  readonly flakeIssues: boolean;
}

/** Webhooks let polls be rare, but none tells of the end of a fault. So a wait to try again is no longer than this. */
export function longestRetryMs({ pollIntervalMs }: Pick<LaneConfig, 'pollIntervalMs'>): number {
  return Math.min(pollIntervalMs, 30_000);
}

export interface ConfiguredGate {
  readonly name: GateName;
  readonly inputs: readonly string[];
  readonly settings: GateSettings;
  readonly candidateRefs: CandidateRefSettings;
}

export interface LaneSettings extends LaneConfig {
  readonly access: AccessSettings;
  readonly gates: readonly ConfiguredGate[];
  /** For the `run` rules of `resolve`. A lane with a checks gate has it too. */
  readonly resolverSandbox: SandboxSettings;
  /** For batch PRs. */
  readonly candidateRefs: CandidateRefSettings;
}

export function hasChecksGate({ gates }: Pick<LaneSettings, 'gates'>): boolean {
  return gates.some(({ settings }) => settings.kind === 'checks');
}

export function nomadOf({ settings }: Pick<ConfiguredGate, 'settings'>): NomadSettings | null {
  return settings.kind === 'command' ? settings.nomad : null;
}

export interface WorkerSettings {
  readonly host: string;
  readonly port: number;
  readonly allowRemote: boolean;
  /** Where workers reach the listener. It ends in a slash. Null: where it listens. */
  readonly url: string | null;
}

export interface EngineSettings {
  readonly stateDir: string;
  readonly k: number;
  readonly minFreeDiskBytes: number;
  readonly retention: { readonly logsMs: number; readonly maxLogBytes: number };
  readonly lanes: readonly LaneSettings[];
  readonly workers: WorkerSettings | null;
}

export interface DashboardSettings {
  readonly host: string;
  readonly port: number;
  readonly allowRemote: boolean;
  /** Further names under which browsers may reach it. */
  readonly hosts: readonly string[];
}

export interface WebhookSettings {
  readonly host: string;
  readonly port: number;
  readonly allowRemote: boolean;
  readonly secretFile: string;
}

export interface DaemonSettings extends EngineSettings {
  readonly socket: string;
  readonly socketGroup: string | null;
  readonly controlPlaneSocket: string | null;
  readonly dashboard: DashboardSettings | null;
  readonly webhooks: WebhookSettings | null;
  /** A shell command, and the folder it runs in. */
  readonly onEvent: { readonly command: string; readonly cwd: string } | null;
}
