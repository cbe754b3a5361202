import { isIP } from 'node:net';
import type { DaemonSettings, LaneSettings } from '../domain/settings.ts';
import { type KeyPath, type Problem, valueAt } from './problems.ts';
import { parseRepo, repoIdentity } from './repo-url.ts';
import { CHECKS_GATE_KEYS, COMMAND_GATE_KEYS } from './schema.ts';

// What is wrong only in combination. `input` tells a key that was written from one that has its default.

const NEEDS_FORGE = 'If the host is a forge, name it with `forge`.';

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
}

function gateProblems(lane: LaneSettings, written: (...path: KeyPath) => boolean): Problem[] {
  const { gate } = lane;
  if (written('gate', 'command') && written('gate', 'checks')) {
    return [
      {
        path: ['gate', 'checks'],
        cause: 'A gate is a command or checks, and this has both.',
        remedy: 'Keep one of the two.',
      },
    ];
  }
  if (gate.kind === 'checks' && gate.checks.length === 0) {
    return [
      {
        path: ['gate', 'checks'],
        cause: 'No check is named, so nothing could be green.',
        remedy: 'Name the checks, or write `required`.',
      },
    ];
  }
  if (gate.kind === 'command' && gate.command === '') return [];
  const [foreign, owner] =
    gate.kind === 'command' ? [CHECKS_GATE_KEYS, 'checks'] : [COMMAND_GATE_KEYS, 'command'];
  const problems: Problem[] = Object.keys(foreign)
    .filter((key) => written('gate', key))
    .map((key) => ({
      path: ['gate', key],
      cause: `This applies only to a gate with \`${owner}\`.`,
      remedy: 'Remove it.',
    }));
  if (gate.kind === 'command' && gate.sandbox === 'none' && !gate.network) {
    problems.push({
      path: ['gate', 'network'],
      cause: 'Only the sandbox can cut the network, and `sandbox` is none.',
      remedy: 'Remove one of the two.',
    });
  }
  if (
    gate.kind === 'checks' &&
    gate.checks !== 'required' &&
    gate.checks.every((name) => gate.ignoreChecks.includes(name))
  ) {
    problems.push({
      path: ['gate', 'ignore_checks'],
      cause: 'Every check is ignored, so nothing could be green.',
      remedy: 'Leave at least one.',
    });
  }
  return problems;
}

function plainGitProblems(lane: LaneSettings): Problem[] {
  const uses: [boolean, KeyPath, string, string][] = [
    [lane.gate.kind === 'checks', ['gate', 'checks'], 'checks', 'Use a command as the gate.'],
    [
      lane.landing === 'per_pr' || lane.landing === 'batch_pr',
      ['landing'],
      'PRs to merge',
      'Use `push` or `auto`.',
    ],
    [lane.label !== null, ['label'], 'labels', 'Remove it, and queue with `merge-lane enqueue`.'],
    [lane.postStatus, ['post_status'], 'statuses', 'Remove it.'],
    [lane.flakeIssues, ['flake_issues'], 'issues', 'Remove it.'],
    [lane.access.apiUrl !== null, ['api_url'], 'API', 'Remove it.'],
  ];
  return uses
    .filter(([used]) => used)
    .map(([, path, what, remedy]) => ({
      path,
      cause: `Plain git has no ${what}.`,
      remedy: `${remedy} ${NEEDS_FORGE}`,
    }));
}

function accessProblems({ access }: LaneSettings): Problem[] {
  const address = parseRepo(access.repo);
  const problems: Problem[] = [];
  if (address.password) {
    problems.push({
      path: ['repo'],
      cause: 'The URL holds a password, which would show in the list of processes.',
      remedy: 'Take it out, and put it in `token_file` or MERGE_LANE_TOKEN.',
    });
  }
  if (address.kind === 'local' && access.forge !== 'git' && access.apiUrl === null) {
    problems.push({
      path: ['forge'],
      cause: `The repository is a path, so there is no ${access.forge} to ask.`,
      remedy: "Give the repository's URL, or choose git.",
    });
  }
  if (access.githubApp !== null && access.forge !== 'github') {
    problems.push({
      path: ['github_app'],
      cause: `The forge is ${access.forge}, not github.`,
      remedy: 'Use `token_file`.',
    });
  } else if (access.githubApp !== null && access.tokenFile !== null) {
    problems.push({
      path: ['github_app'],
      cause: 'The lane also has a `token_file`.',
      remedy: 'Keep one of the two.',
    });
  }
  return problems;
}

function labelProblems(lane: LaneSettings): Problem[] {
  if (lane.label?.toLowerCase() !== lane.holdLabel.toLowerCase()) return [];
  return [
    {
      path: ['label'],
      cause: 'This is also the hold label, so no PR could land.',
      remedy: 'Choose another label.',
    },
  ];
}

function rivalProblems(lane: LaneSettings, earlier: readonly LaneSettings[]): Problem[] {
  const repo = repoIdentity(lane.access.repo);
  const rival = earlier.find(
    (other) => other.branch === lane.branch && repoIdentity(other.access.repo) === repo,
  );
  if (rival === undefined) return [];
  return [
    {
      path: ['repo'],
      cause: `The lane "${rival.name}" has the same repository and branch, so each would undo the other's runs.`,
      remedy: 'Remove one lane, or give it another `integration_branch`.',
    },
  ];
}

export function findContradictions(settings: DaemonSettings, input: unknown): Problem[] {
  const problems = settings.lanes.flatMap((lane, at) => {
    const written = (...path: KeyPath): boolean =>
      valueAt(input, ['lanes', lane.name, ...path]) !== undefined;
    return [
      ...gateProblems(lane, written),
      ...(lane.access.forge === 'git' ? plainGitProblems(lane) : []),
      ...accessProblems(lane),
      ...labelProblems(lane),
      ...rivalProblems(lane, settings.lanes.slice(0, at)),
    ].map((problem): Problem => ({ ...problem, path: ['lanes', lane.name, ...problem.path] }));
  });
  if (settings.dashboard && !settings.dashboard.allowRemote && !isLoopback(settings.dashboard.host)) {
    problems.push({
      path: ['dashboard', 'listen'],
      cause: `${settings.dashboard.host} is beyond loopback, and the dashboard has no login.`,
      remedy: 'Listen on 127.0.0.1, or set `allow_remote: true`.',
    });
  }
  if (settings.controlPlaneSocket === settings.socket) {
    problems.push({
      path: ['control_plane', 'socket'],
      cause: "This is the daemon's own socket.",
      remedy: 'Name the socket that the control plane listens on.',
    });
  }
  return problems;
}
