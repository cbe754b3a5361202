import type { BranchRules, ForgeMethod, Obstacle } from './pulls.ts';
import type { Row } from './rows.ts';
import { withStop } from './sentences.ts';
import type { LandingMode, LaneConfig } from './settings.ts';

export type LandingConfig = Pick<LaneConfig, 'landing' | 'strategy' | 'mergeMethod' | 'commit'>;

export interface Landing {
  readonly mode: Exclude<LandingMode, 'auto'>;
  /** Only the front row is validated, after the lane has brought it up to date. */
  readonly oneAtATime: boolean;
  /** Commits must be signed and the lane has no key, so no commit that it makes may reach the branch. */
  readonly lacksKey: boolean;
  readonly notice: string | null;
  /** Why nothing may land on this branch. */
  readonly obstacle: Obstacle | null;
}

/** `rules` is null on plain git. `refusedAsBehind`: the forge has shown an up-to-date rule by applying it. */
export function chooseLanding(
  config: LandingConfig,
  rules: BranchRules | null,
  refusedAsBehind = false,
): Landing {
  const serialized = config.strategy === 'serialized';
  if (!rules) return { mode: 'push', oneAtATime: serialized, lacksKey: false, notice: null, obstacle: null };

  const mode = config.landing === 'auto' ? 'per_pr' : config.landing;
  const mustBeCurrent = mode === 'per_pr' && (rules.upToDate === true || refusedAsBehind);
  const lacksKey = rules.signedCommits === true && config.commit.signingKeyFile === null;
  return {
    mode,
    oneAtATime: serialized || mustBeCurrent,
    lacksKey,
    notice: noticeOf(rules, { serialized, mustBeCurrent, lacksKey }),
    obstacle:
      rules.obstacle ??
      obstacleToMethod(config.mergeMethod, mode, rules) ??
      obstacleToMode(mode, rules, lacksKey),
  };
}

/** Why the lane cannot push a merge to a PR's branch. Null if it can try. */
export function whyNotUpdatable({ inFork }: Pick<Row, 'inFork'>, { lacksKey }: Landing): string | null {
  if (inFork) return 'it is in a fork';
  return lacksKey ? 'commits must be signed, and `commit.signing_key_file` is not set' : null;
}

/** Squashing a batch PR would make one commit of all its rows. */
export function batchPullMethod(method: LaneConfig['mergeMethod']): ForgeMethod {
  return method === 'squash' ? 'linear' : method;
}

function noticeOf(
  rules: BranchRules,
  { serialized, mustBeCurrent, lacksKey }: Record<'serialized' | 'mustBeCurrent' | 'lacksKey', boolean>,
): string | null {
  const thenRestart = rules.upToDate ? '' : ' (and restart the lane, which cannot read it)';
  if (lacksKey && (serialized || mustBeCurrent)) {
    const change = serialized
      ? 'use another `strategy`'
      : `turn off "${rules.upToDateSetting}"${thenRestart}`;
    return `Commits must be signed, so the lane cannot bring a PR up to date, and one that is behind waits for its author. To avoid that, set \`commit.signing_key_file\`, or ${change}.`;
  }
  if (!mustBeCurrent || serialized) return null;
  return `PRs must be up to date (${rules.upToDateSetting}), so they land one at a time. To keep batching, turn that rule off${thenRestart} or use \`landing: batch_pr\`.`;
}

function obstacleToMethod(
  method: LaneConfig['mergeMethod'],
  mode: Landing['mode'],
  { forbidden }: BranchRules,
): Obstacle | null {
  const used = mode === 'batch_pr' ? batchPullMethod(method) : method;
  const obstacle = forbidden[used];
  if (!obstacle) return null;
  const orElse = (change: string): string => `${change} Or else: ${obstacle.remedy}`;
  if (used === 'linear') {
    return {
      reason: `${withStop(obstacle.reason)} A batch PR of squashed PRs needs that, or it would become one commit.`,
      remedy: forbidden.squash ? obstacle.remedy : orElse('Use `landing: per_pr`.'),
    };
  }
  const other = method === 'merge' ? 'squash' : 'merge';
  if (forbidden[other]) return obstacle;
  const alsoMode = mode === 'batch_pr' && forbidden[batchPullMethod(other)] ? ' and `landing: per_pr`' : '';
  return { reason: obstacle.reason, remedy: orElse(`Set \`merge_method: ${other}\`${alsoMode}.`) };
}

function obstacleToMode(mode: Landing['mode'], rules: BranchRules, lacksKey: boolean): Obstacle | null {
  if (mode !== 'per_pr' && lacksKey) {
    return {
      reason: `the branch requires signed commits, and \`landing: ${mode}\` would land the lane's own commits, which are not signed`,
      remedy:
        'Set `commit.signing_key_file`, or use `landing: per_pr`, in which the forge makes and signs each commit.',
    };
  }
  if (mode !== 'push' || !rules.protected) return null;
  return {
    reason: 'the branch is protected, and `landing: push` would go around its rules',
    remedy: 'Use `landing: per_pr` or `landing: batch_pr`.',
  };
}
