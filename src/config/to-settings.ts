import { posix } from 'node:path';
import { ExplainedError, UsageError } from '../domain/errors.ts';
import type { GateName } from '../domain/inputs.ts';
import type {
  AccessSettings,
  CommitSettings,
  ConfiguredGate,
  DaemonSettings,
  DashboardSettings,
  GateSettings,
  LaneSettings,
  NomadSettings,
  ResolveRule,
  SandboxSettings,
  WebhookSettings,
  WorkerSettings,
} from '../domain/settings.ts';
import { keyOfGate } from './gate-rules.ts';
import { defaultStatePath, resolvePath, type Surroundings } from './paths.ts';
import type { KeyPath, Problem } from './problems.ts';
import { detectForge, parseRepo } from './repo-url.ts';
import type { Config, GateConfig, LaneConfig } from './schema.ts';
import { usableSigningKey } from './signing-key.ts';
import { readWebhookSecret } from './webhook-secret.ts';

const POLL_MS = 30_000;
const POLL_WITH_WEBHOOKS_MS = 5 * 60_000;

/** Reads the values below one key. What cannot be read is noted, so that all of it is reported at once. */
interface Reader {
  readonly where: Surroundings;
  attempt<Value>(key: KeyPath, read: () => Value): Value | null;
  path(key: KeyPath, text: string | undefined): string | null;
}

function createReader(where: Surroundings, parent: KeyPath, problems: Problem[]): Reader {
  function attempt<Value>(key: KeyPath, read: () => Value): Value | null {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof ExplainedError)) throw error;
      problems.push({ path: [...parent, ...key], cause: error.message, remedy: error.remedy });
      return null;
    }
  }
  return {
    where,
    attempt,
    path: (key, text) => (text === undefined ? null : attempt(key, () => resolvePath(text, where))),
  };
}

function toSandbox(gate: GateConfig, key: KeyPath, read: Reader): SandboxSettings {
  return {
    sandbox: gate.sandbox,
    network: gate.network,
    env: gate.env ?? {},
    passEnv: gate.pass_env ?? [],
    mounts: (gate.mounts ?? []).map(({ path, writable }, at) => ({
      path: read.path([...key, 'mounts', at], path) ?? path,
      writable,
    })),
  };
}

function toNomad({ nomad }: GateConfig, key: KeyPath, read: Reader): NomadSettings | null {
  if (nomad === undefined) return null;
  const address = read.attempt([...key, 'nomad', 'address'], () => withoutLogin(nomad.address, 'the log'));
  const tokenFile = read.path([...key, 'nomad', 'token_file'], nomad.token_file);
  return {
    cluster: { address: address?.href ?? '', namespace: nomad.namespace, tokenFile },
    cpuMhz: nomad.cpu,
    memoryMib: Math.ceil(nomad.memory / 2 ** 20),
    datacenters: nomad.datacenters?.length ? nomad.datacenters : ['*'],
    nodePool: nomad.node_pool ?? null,
    user: nomad.user ?? null,
    workDir: nomad.work_dir ?? null,
  };
}

function toGate(gate: GateConfig, key: KeyPath, sandbox: SandboxSettings, read: Reader): GateSettings {
  if (gate.checks !== undefined) {
    return {
      kind: 'checks',
      checks: gate.checks.join() === 'required' ? 'required' : gate.checks,
      timeout: gate.timeout,
      ignoreChecks: gate.ignore_checks ?? [],
      allowSkipped: gate.allow_skipped ?? [],
      startTimeoutMs: gate.start_timeout,
      trustForks: gate.trust_forks,
      reuseHeadChecks: gate.reuse_head_checks,
    };
  }
  return {
    kind: 'command',
    command: gate.command ?? '',
    probe: gate.probe ?? null,
    timeout: gate.timeout,
    ...sandbox,
    setup: gate.setup ?? null,
    teardown: gate.teardown ?? null,
    operatorDir: read.where.dir,
    keep: (gate.keep ?? []).map((path) => posix.normalize(path).replace(/\/$/, '')),
    junit: gate.junit ?? [],
    nomad: toNomad(gate, key, read),
  };
}

function toAccess(lane: LaneConfig, read: Reader): AccessSettings | null {
  const address = read.attempt(['repo'], () => parseRepo(lane.repo));
  if (address === null) return null;
  const repo =
    address.kind === 'local' && !/^file:/i.test(lane.repo) ? read.path(['repo'], lane.repo) : lane.repo;
  const forge = read.attempt([lane.forge === undefined ? 'repo' : 'forge'], () =>
    detectForge(lane.repo, lane.forge),
  );
  if (repo === null || forge === null) return null;
  const app = lane.github_app;
  return {
    repo,
    forge,
    apiUrl: lane.api_url?.replace(/\/$/, '') ?? null,
    tokenFile: read.path(['token_file'], lane.token_file),
    githubApp: app
      ? {
          appId: app.app_id,
          privateKeyFile: read.path(['github_app', 'private_key_file'], app.private_key_file) ?? '',
        }
      : null,
    ssh: {
      keyFile: read.path(['ssh', 'key_file'], lane.ssh?.key_file),
      knownHostsFile: read.path(['ssh', 'known_hosts_file'], lane.ssh?.known_hosts_file),
    },
  };
}

function toCommit({ commit }: LaneConfig, read: Reader): CommitSettings {
  const key = commit.signing_key_file;
  return {
    message: commit.message ?? null,
    committer: { name: commit.name, email: commit.email },
    signOff: commit.sign_off,
    signingKeyFile:
      key === undefined
        ? null
        : read.attempt(['commit', 'signing_key_file'], () => usableSigningKey(key, read.where)),
  };
}

function toResolveRules({ resolve = [] }: LaneConfig): ResolveRule[] {
  return resolve.map(({ paths, run }) =>
    run === undefined ? { paths, kind: 'union' } : { paths, kind: 'run', command: run },
  );
}

// Nothing runs the gate of a `direct` lane. Should anything ever try, it fails.
const NO_GATE = { command: 'exit 1', sandbox: 'none' } as const;

function toGates(
  lane: LaneConfig,
  read: Reader,
): Pick<LaneSettings, 'gates' | 'ungated' | 'resolverSandbox' | 'candidateRefs'> {
  function readGate(
    name: GateName,
    gate: GateConfig,
    inputs: readonly string[],
  ): [ConfiguredGate, SandboxSettings] {
    const sandbox = toSandbox(gate, keyOfGate(name), read);
    const candidateRefs = { prefix: gate.candidate_prefix, keepMs: gate.candidate_refs };
    return [{ name, inputs, settings: toGate(gate, keyOfGate(name), sandbox, read), candidateRefs }, sandbox];
  }
  const gateless = lane.strategy === 'direct' && (lane.gate.command ?? lane.gate.checks) === undefined;
  const named = Object.entries(lane.gates ?? {}).map(([name, gate]) => readGate(name, gate, gate.inputs));
  const [first, resolverSandbox] =
    named[0] ?? readGate(undefined, gateless ? { ...lane.gate, ...NO_GATE } : lane.gate, []);
  return {
    gates: named.length > 0 ? named.map(([gate]) => gate) : [first],
    ungated: lane.ungated ?? [],
    resolverSandbox,
    candidateRefs: first.candidateRefs,
  };
}

function toLane(name: string, lane: LaneConfig, config: Config, read: Reader): LaneSettings | null {
  const access = toAccess(lane, read);
  const gates = toGates(lane, read);
  const commit = toCommit(lane, read);
  if (access === null) return null;
  const getsWebhooks = config.webhooks !== undefined && access.forge !== 'git';
  return {
    name,
    branch: lane.integration_branch ?? null,
    strategy: lane.strategy,
    batchSize: lane.batch_size,
    landing: lane.landing,
    landingTimeoutMs: lane.landing_timeout,
    mergeMethod: lane.merge_method,
    commit,
    resolve: toResolveRules(lane),
    label: lane.label ?? null,
    holdLabel: lane.hold_label,
    urgentLabel: lane.urgent_label ?? null,
    priorityLabels: lane.priority_labels ?? {},
    trustedBots: lane.trusted_bots ?? [],
    followHead: lane.follow_head,
    commentCommands: lane.comment_commands,
    pollIntervalMs: lane.poll_interval ?? (getsWebhooks ? POLL_WITH_WEBHOOKS_MS : POLL_MS),
    onConflict: lane.on_conflict,
    onFailure: lane.on_failure,
    postStatus: lane.post_status,
    statusComment: lane.status_comment,
    dashboardUrl: config.dashboard?.url?.href ?? null,
    flakeIssues: lane.flake_issues,
    access,
    ...gates,
  };
}

/** Not left to the schema, whose errors quote the value. */
function withoutLogin(url: URL, shownBy: string): URL {
  if (url.username + url.password === '') return url;
  throw new UsageError(`The URL holds a user or a password, which ${shownBy} would show.`, 'Take it out.');
}

function toDashboard({ dashboard }: Config, read: Reader): DashboardSettings | null {
  if (dashboard === undefined) return null;
  const { listen, allow_remote, url, hosts = [] } = dashboard;
  const linked =
    url &&
    read.attempt(['dashboard', 'url'], () =>
      withoutLogin(url, 'every PR').hostname.replace(/^\[|\]$|\.$/g, ''),
    );
  return { ...listen, allowRemote: allow_remote, hosts: linked ? [...hosts, linked] : hosts };
}

function toWebhooks({ webhooks }: Config, read: Reader): WebhookSettings | null {
  if (webhooks === undefined) return null;
  const key = ['webhooks', 'secret_file'];
  const secretFile = read.path(key, webhooks.secret_file);
  if (secretFile !== null) read.attempt(key, () => readWebhookSecret(secretFile));
  return { ...webhooks.listen, allowRemote: webhooks.allow_remote, secretFile: secretFile ?? '' };
}

function toWorkers({ workers }: Config, read: Reader): WorkerSettings | null {
  if (workers === undefined) return null;
  const { listen, allow_remote, url } = workers;
  const reached = url && read.attempt(['workers', 'url'], () => withoutLogin(url, 'every job'));
  return { ...listen, allowRemote: allow_remote, url: reached?.href ?? null };
}

/** The settings hold only if there are no problems. */
export function toSettings(
  config: Config,
  where: Surroundings,
): { settings: DaemonSettings; problems: Problem[] } {
  const problems: Problem[] = [];
  const read = createReader(where, [], problems);
  const stateDir = config.state_dir ?? defaultStatePath(where.env);
  const settings: DaemonSettings = {
    stateDir: read.path(['state_dir'], stateDir) ?? '',
    k: config.k,
    minFreeDiskBytes: config.min_free_disk,
    retention: { logsMs: config.retention.logs, maxLogBytes: config.retention.max_log_bytes },
    lanes: Object.entries(config.lanes).flatMap(
      ([name, lane]) => toLane(name, lane, config, createReader(where, ['lanes', name], problems)) ?? [],
    ),
    socket: read.path(['socket'], config.socket) ?? '',
    socketGroup: config.socket_group ?? null,
    controlPlaneSocket: read.path(['control_plane', 'socket'], config.control_plane?.socket),
    dashboard: toDashboard(config, read),
    webhooks: toWebhooks(config, read),
    workers: toWorkers(config, read),
    onEvent: config.on_event === undefined ? null : { command: config.on_event, cwd: where.dir },
  };
  return { settings, problems };
}
