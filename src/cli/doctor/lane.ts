import { execa } from 'execa';
import { parseRepo } from '../../config/repo-url.ts';
import { type Probe, tryGate, withProbe } from '../../daemon/probe.ts';
import type { ConnectOptions } from '../../daemon/connect.ts';
import { shortSha } from '../../domain/ids.ts';
import { isPlain } from '../../domain/inputs.ts';
import { LIMITS } from '../../domain/limits.ts';
import { lastOfEach } from '../../domain/lists.ts';
import type { CommandGateSettings, LaneSettings, WorkerSettings } from '../../domain/settings.ts';
import { checkNotStopped, unlessStopped } from '../interrupt.ts';
import { UNREADABLE_HOOKS } from './commits.ts';
import { attempt, type Finding, failed, ok, warning } from './finding.ts';
import { judgeAccount } from './forge.ts';
import { examineHost } from './host.ts';
import { judgeInputs } from './inputs.ts';
import { whyUnwritable } from './machine.ts';

const SIGNING_TIMEOUT_MS = 20_000;

type Tools = Omit<ConnectOptions, 'access'>;

async function checkPush(
  { access, mergeMethod }: LaneSettings,
  { remote }: Probe,
  branch: string,
): Promise<Finding> {
  await remote.checkPushable(branch);
  const address = parseRepo(access.repo);
  const how = `by push (merge_method: ${mergeMethod})`;
  if (address.kind !== 'local')
    return ok('landing', `${how}; whether the host accepts one shows only at the first landing`);
  const why = whyUnwritable(address.path);
  if (why !== null) return failed('landing', why, "Let the daemon's user write to the repository.");
  return ok('landing', how);
}

async function checkRepository(lane: LaneSettings, probe: Probe): Promise<Finding[]> {
  const { remote, host } = probe;
  const account = host && (await attempt('token', () => host.account.read()));
  const token = account === null ? [] : 'check' in account ? account : judgeAccount(account);
  const lacks = (account && 'lacks' in account && account.lacks) || {};
  const rest = await attempt('remote', async () => {
    const branch = lane.branch ?? (await remote.defaultBranch());
    const tip = (await remote.branches([branch])).get(branch);
    if (tip === undefined) {
      return failed(
        'remote',
        `The repository has no branch "${branch}".`,
        'Push it, or correct `integration_branch`.',
      );
    }
    const landing = host
      ? await attempt('branch rules', () => examineHost({ lane, host, remote, branch, tip }, lacks))
      : [await attempt('landing', () => checkPush(lane, probe, branch)), UNREADABLE_HOOKS];
    const inputs = isPlain(lane)
      ? []
      : await attempt('inputs', async () => judgeInputs(lane, await probe.filesOf(branch, lane)));
    return [ok('remote', `${branch} is at ${shortSha(tip)}`), landing, inputs].flat();
  });
  return [token, rest].flat();
}

/** Loading the configuration has read the key. This signs with it, as git will. */
async function checkSigningKey(file: string, { env }: Tools): Promise<Finding> {
  const signing = await execa('ssh-keygen', ['-Y', 'sign', '-n', 'git', '-f', file], {
    input: 'merge-lane doctor',
    env: { PATH: env.PATH },
    extendEnv: false,
    reject: false,
    timeout: SIGNING_TIMEOUT_MS,
  });
  if (!signing.failed) return ok('signing key', `ssh-keygen signs with ${file}`);
  return failed(
    'signing key',
    `ssh-keygen reads ${file}, but cannot sign with it.`,
    'Use OpenSSH 8.2 or later and a key that needs no hardware. A `.pub` file beside it must be its own.',
  );
}

/** One command gate for each way in which the lane confines a PR's code. */
function sandboxedCommands(lane: LaneSettings): CommandGateSettings[] {
  const all = lane.gates.flatMap(({ settings }, at) =>
    settings.kind === 'command' && !settings.nomad ? settings : at === 0 ? (resolverAsGate(lane) ?? []) : [],
  );
  return lastOfEach(all, ({ sandbox, network, mounts, setup }) =>
    JSON.stringify([sandbox, network, mounts, setup === null]),
  );
}

/** Stands for the lane's `run` rules, which are confined as its first gate would be. */
function resolverAsGate({ resolve, resolverSandbox }: LaneSettings): CommandGateSettings | null {
  const rule = resolve.find((each) => each.kind === 'run');
  if (rule === undefined) return null;
  const nothingElse = { setup: null, teardown: null, operatorDir: '/', keep: [], junit: [], nomad: null };
  return {
    ...resolverSandbox,
    ...nothingElse,
    kind: 'command',
    command: rule.command,
    probe: null,
    timeout: LIMITS.resolverMs,
  };
}

async function checkSandbox(gate: CommandGateSettings, tools: Tools): Promise<Finding> {
  await tryGate(gate, tools);
  if (gate.sandbox !== 'none') return ok('sandbox', 'a command starts inside it');
  return warning(
    'sandbox',
    "It is off, so a PR's code can read the token and the state.",
    'Unless you trust every author, install bubblewrap and remove `sandbox: none`.',
  );
}

/** One job for each way in which the lane uses a cluster. */
async function checkClusters(
  { gates }: LaneSettings,
  workers: WorkerSettings | null,
  tools: Tools,
  stop: AbortSignal,
): Promise<Finding[]> {
  const remote = gates.flatMap(({ settings }) =>
    settings.kind === 'command' && settings.nomad ? settings : [],
  );
  const findings: Finding[] = [];
  for (const gate of lastOfEach(remote, ({ nomad, sandbox, network }) =>
    JSON.stringify([nomad, sandbox, network]),
  )) {
    const { examineNomad } = await import('./nomad.ts');
    findings.push(...[await attempt('nomad', () => examineNomad(gate, workers, tools, stop))].flat());
  }
  return findings;
}

export async function examineLane(
  lane: LaneSettings,
  workers: WorkerSettings | null,
  tools: Tools,
  stop: AbortSignal,
): Promise<Finding[]> {
  const { strategy, access, commit } = lane;
  if (strategy === 'direct')
    return [ok('strategy', 'direct: the lane stands aside, so there is nothing to check')];
  const repository = await attempt('access', () =>
    withProbe({ ...tools, access }, (probe) => unlessStopped(checkRepository(lane, probe), stop)),
  );
  checkNotStopped(stop);
  const key = commit.signingKeyFile === null ? [] : await checkSigningKey(commit.signingKeyFile, tools);
  const sandboxes: Finding[] = [];
  for (const command of sandboxedCommands(lane))
    sandboxes.push(await attempt('sandbox', () => checkSandbox(command, tools)));
  const clusters = await checkClusters(lane, workers, tools, stop);
  return [repository, key, lastOfEach([...sandboxes, ...clusters], ({ detail }) => detail)].flat();
}
