import type { BranchRules } from './pulls.ts';
import type { LandingMode, LaneConfig } from './settings.ts';

export interface Landing {
  readonly mode: Exclude<LandingMode, 'auto'>;
  /** Only the front row is validated, after the lane has brought it up to date. */
  readonly oneAtATime: boolean;
  readonly notice: string | null;
  /** Why nothing may land on this branch. */
  readonly obstacle: BranchRules['obstacle'];
}

/** `rules` is null on plain git. `refusedAsBehind`: the forge has shown an up-to-date rule by applying it. */
export function chooseLanding(
  config: Pick<LaneConfig, 'landing' | 'strategy'>,
  rules: BranchRules | null,
  refusedAsBehind = false,
): Landing {
  const serialized = config.strategy === 'serialized';
  if (!rules) return { mode: 'push', oneAtATime: serialized, notice: null, obstacle: null };

  const mode = config.landing === 'auto' ? 'per_pr' : config.landing;
  const mustBeCurrent = mode === 'per_pr' && (rules.upToDate === true || refusedAsBehind);
  const thenRestart = rules.upToDate ? '' : ' (and restart the lane, which cannot read it)';
  const wouldBypass = {
    reason: 'the branch is protected, and `landing: push` would go around its rules',
    remedy: 'Use `landing: per_pr` or `landing: batch_pr`.',
  };
  return {
    mode,
    oneAtATime: serialized || mustBeCurrent,
    notice:
      mustBeCurrent && !serialized
        ? `PRs must be up to date (${rules.upToDateSetting}), so they land one at a time. To keep batching, turn that rule off${thenRestart} or use \`landing: batch_pr\`.`
        : null,
    obstacle: rules.obstacle ?? (mode === 'push' && rules.protected ? wouldBypass : null),
  };
}
