import { skipMarkerIn } from '../domain/commit-message.ts';
import { isException } from '../domain/inputs.ts';
import { LIMITS } from '../domain/limits.ts';
import { type DaemonSettings, hasChecksGate, type LaneSettings } from '../domain/settings.ts';
import { checkGates, keyOfGate, type Report, type Written } from './gate-rules.ts';
import { checkListeners } from './listeners.ts';
import { type KeyPath, type Problem, valueAt } from './problems.ts';
import { parseRepo, repoIdentity } from './repo-url.ts';

// What is wrong only in combination.

function checkMessage(lane: LaneSettings, report: Report): void {
  const marker = skipMarkerIn(lane.commit.message ?? '');
  if (marker === null || (!hasChecksGate(lane) && lane.landing !== 'batch_pr')) return;
  const waiting = hasChecksGate(lane) ? 'the gate' : 'a batch PR';
  report(
    ['commit', 'message'],
    `${marker} makes CI skip a commit, so ${waiting} would wait for checks that never start.`,
    'Take it out of the message.',
  );
}

function checkResolveRules({ resolve }: LaneSettings, written: Written, report: Report): void {
  if (resolve.length > LIMITS.resolveRules) {
    report(
      ['resolve'],
      `There are ${resolve.length} rules, and the most is ${LIMITS.resolveRules}.`,
      'Join those that do the same: a rule takes a list of `paths`.',
    );
  }
  for (const [at, { paths }] of resolve.entries()) {
    const [hasWith, hasRun] = ['with', 'run'].map((key) => written('resolve', at, key));
    if (hasWith && hasRun)
      report(['resolve', at], 'The rule has both `with` and `run`.', 'Keep one of the two.');
    if (!hasWith && !hasRun) {
      report(
        ['resolve', at],
        'The rule has neither `with` nor `run`.',
        'Add `with: union` to keep the lines of both sides, or `run` with a command that writes the files anew.',
      );
    }
    if (paths.every(isException)) {
      report(
        ['resolve', at, 'paths'],
        paths.length === 0
          ? 'The rule has no paths.'
          : 'Every pattern is an exception, so no path could match.',
        'Name the files that it resolves, as in `paths: [CHANGELOG.md]`.',
      );
    }
  }
}

function checkPlainGit(lane: LaneSettings, report: Report): void {
  const lacks = (path: KeyPath, what: string, remedy: string): void =>
    report(path, `Plain git has no ${what}.`, `${remedy} If the host is a forge, name it with \`forge\`.`);
  for (const { name, settings } of lane.gates)
    if (settings.kind === 'checks')
      lacks([...keyOfGate(name), 'checks'], 'checks', 'Use a command as the gate.');
  if (lane.landing === 'per_pr' || lane.landing === 'batch_pr')
    lacks(['landing'], 'PRs to merge', 'Use `push` or `auto`.');
  if (lane.label !== null) lacks(['label'], 'labels', 'Remove it, and queue with `merge-lane enqueue`.');
  if (lane.urgentLabel !== null) lacks(['urgent_label'], 'labels', 'Remove it, and use `enqueue --urgent`.');
  if (Object.keys(lane.priorityLabels).length > 0)
    lacks(['priority_labels'], 'labels', 'Remove it, and use `enqueue --priority`.');
  if (lane.followHead) lacks(['follow_head'], 'labels', 'Remove it.');
  if (lane.trustedBots.length > 0) lacks(['trusted_bots'], 'accounts', 'Remove it.');
  if (lane.commentCommands) lacks(['comment_commands'], 'comments', 'Remove it.');
  if (lane.statusComment) lacks(['status_comment'], 'comments', 'Remove it.');
  if (lane.postStatus) lacks(['post_status'], 'statuses', 'Remove it.');
  if (lane.flakeIssues) lacks(['flake_issues'], 'issues', 'Remove it.');
  if (lane.access.apiUrl !== null) lacks(['api_url'], 'API', 'Remove it.');
}

function checkAccess({ access }: LaneSettings, report: Report): void {
  const address = parseRepo(access.repo);
  if (address.password) {
    report(
      ['repo'],
      'The URL holds a password, which would show in the list of processes.',
      'Take it out, and put it in `token_file` or MERGE_LANE_TOKEN.',
    );
  }
  if (address.kind === 'local' && access.forge !== 'git' && access.apiUrl === null) {
    report(
      ['forge'],
      `The repository is a path, so there is no ${access.forge} to ask.`,
      "Give the repository's URL, or choose git.",
    );
  }
  if (access.githubApp !== null && access.forge !== 'github') {
    report(['github_app'], `The forge is ${access.forge}, not github.`, 'Use `token_file`.');
  } else if (access.githubApp !== null && access.tokenFile !== null) {
    report(['github_app'], 'The lane also has a `token_file`.', 'Keep one of the two.');
  }
}

function checkLabels(lane: LaneSettings, report: Report): void {
  const uses: [path: KeyPath, label: string | null, cause: string][] = [
    [['hold_label'], lane.holdLabel, 'the hold label, so no PR with it could land'],
    [['label'], lane.label, 'the label that queues a PR'],
    [['urgent_label'], lane.urgentLabel, 'the urgent label'],
    ...Object.keys(lane.priorityLabels).map((label): (typeof uses)[number] => [
      ['priority_labels', label],
      label,
      `the priority label "${label}", since case does not count`,
    ]),
  ];
  const taken = new Map<string, string>();
  for (const [path, label, cause] of uses) {
    if (label === null) continue;
    const earlier = taken.get(label.toLowerCase());
    if (earlier === undefined) taken.set(label.toLowerCase(), cause);
    else report(path, `This is also ${earlier}.`, 'Choose another label.');
  }
  if (lane.followHead && lane.label === null && lane.access.forge !== 'git') {
    report(
      ['follow_head'],
      'It follows a PR while its label stands, and the lane has no `label`.',
      'Add one, such as `label: lane`, or remove this.',
      ['label'],
    );
  }
}

function checkRivals(lane: LaneSettings, earlier: readonly LaneSettings[], report: Report): void {
  const repo = repoIdentity(lane.access.repo);
  const rival = earlier.find(
    (other) => other.branch === lane.branch && repoIdentity(other.access.repo) === repo,
  );
  if (rival === undefined) return;
  report(
    ['repo'],
    `The lane "${rival.name}" has the same repository and branch, so each would undo the other's runs.`,
    'Remove one lane, or give it another `integration_branch`.',
  );
}

export function findContradictions(settings: DaemonSettings, input: unknown): Problem[] {
  const problems: Problem[] = [];
  for (const [at, lane] of settings.lanes.entries()) {
    const inLane = (path: KeyPath): KeyPath => ['lanes', lane.name, ...path];
    const report: Report = (path, cause, remedy, restsOn = path) =>
      problems.push({ path: inLane(path), cause, remedy, restsOn: inLane(restsOn) });
    const written: Written = (...path) => valueAt(input, inLane(path)) !== undefined;
    checkGates(lane, written, report);
    checkMessage(lane, report);
    checkResolveRules(lane, written, report);
    if (lane.access.forge === 'git') checkPlainGit(lane, report);
    checkAccess(lane, report);
    checkLabels(lane, report);
    checkRivals(lane, settings.lanes.slice(0, at), report);
  }
  problems.push(...checkListeners(settings, input));
  if (settings.controlPlaneSocket === settings.socket) {
    problems.push({
      path: ['control_plane', 'socket'],
      cause: "This is the daemon's own socket.",
      remedy: 'Name the socket that the control plane listens on.',
    });
  }
  return problems;
}
