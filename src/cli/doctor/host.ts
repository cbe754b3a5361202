import { parseRepo } from '../../config/repo-url.ts';
import type { CommitSha } from '../../domain/ids.ts';
import { chooseLanding } from '../../domain/landing-mode.ts';
import { type BranchRules, LANE_STATUS, type MissingRights } from '../../domain/pulls.ts';
import { hasChecksGate, type LaneSettings } from '../../domain/settings.ts';
import type { PullHost } from '../../ports/forge.ts';
import type { Remote } from '../../ports/repository.ts';
import { COMMITS, judgeCommits } from './commits.ts';
import { attempt, type Finding, failed, failedWith, ok } from './finding.ts';
import { judgeFollowing, judgeRights, judgeRules } from './forge.ts';

// A forge says little about what a token may do, so each reading that a landing needs is tried.

export interface HostedBranch {
  readonly lane: LaneSettings;
  readonly host: PullHost;
  readonly remote: Remote;
  readonly branch: string;
  readonly tip: CommitSha;
}

function troubleWith(check: string, error: unknown, stopsLanding: boolean): Finding {
  return { ...failedWith(check, error), result: stopsLanding ? 'failed' : 'warning' };
}

async function checkPulls({ host }: HostedBranch): Promise<Finding> {
  await host.pulls.listOpen();
  return ok('PRs', 'the token can read them');
}

async function checkChecks({ lane, host, tip }: HostedBranch, rules: BranchRules): Promise<Finding[]> {
  const isGate = hasChecksGate(lane);
  if (!isGate && rules.requiredChecks.every((name) => name === LANE_STATUS)) return [];
  try {
    await host.checks.read(tip);
    return [ok('checks', 'the token can read them')];
  } catch (error) {
    return [troubleWith('checks', error, isGate || rules.mustReadChecks === true)];
  }
}

async function checkCommits({ lane, host, branch }: HostedBranch, rules: BranchRules): Promise<Finding[]> {
  try {
    return judgeCommits(lane, branch, rules, await host.rules.readCommitRules(branch));
  } catch (error) {
    return [troubleWith(COMMITS, error, false)];
  }
}

export async function checkFollowing({ lane, host, branch }: HostedBranch): Promise<Finding[]> {
  if (!lane.followHead) return [];
  try {
    return [judgeFollowing(await host.rules.readApprovalRules(branch))];
  } catch (error) {
    return [troubleWith('follow_head', error, false)];
  }
}

async function checkPush(
  { lane, host, remote, branch }: HostedBranch,
  rules: BranchRules,
): Promise<Finding[]> {
  const { mode, oneAtATime } = chooseLanding(lane, rules);
  const publishes = mode === 'batch_pr' || hasChecksGate(lane);
  // Over HTTP git uses the token, and one that may not push may not merge either.
  const needed = publishes || mode === 'push' || parseRepo(lane.access.repo).kind === 'http';
  if (!needed && !oneAtATime) return [];
  try {
    await remote.checkPushable(branch);
  } catch (error) {
    return [troubleWith('push', error, needed)];
  }
  const candidate = `${lane.candidateRefs.prefix}${lane.name}/id/candidate`;
  const signed = lane.commit.signingKeyFile !== null;
  const obstacle = publishes && (await host.rules.obstacleToCreating?.(candidate, { signed }));
  return [
    obstacle
      ? failed('push', obstacle.reason, obstacle.remedy)
      : ok('push', 'the repository takes pushes from the lane'),
  ];
}

export async function examineHost(hosted: HostedBranch, lacks: MissingRights): Promise<Finding[]> {
  const { lane, host, branch } = hosted;
  const rules = await host.rules.read(branch);
  return [
    judgeRules(lane, rules),
    await checkCommits(hosted, rules),
    await checkFollowing(hosted),
    judgeRights(lane, rules, lacks),
    await attempt('PRs', () => checkPulls(hosted)),
    await checkChecks(hosted, rules),
    await attempt('push', () => checkPush(hosted, rules)),
  ].flat();
}
