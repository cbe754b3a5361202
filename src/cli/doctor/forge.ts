import { chooseLanding } from '../../domain/landing-mode.ts';
import type { BranchRules } from '../../domain/pulls.ts';
import type { LaneSettings } from '../../domain/settings.ts';
import type { Account } from '../../ports/forge.ts';
import { type Finding, failed, ok, warning } from './finding.ts';

export function judgeAccount({ name, mayWrite, admin }: Awaited<ReturnType<Account['read']>>): Finding {
  if (mayWrite === false) {
    return failed(
      'token',
      `${name} may not write to this repository.`,
      'Give that account write access, or use the token of one that has it.',
    );
  }
  if (admin === true) {
    return warning(
      'token',
      `${name} is an administrator, whom the forge may let past the branch's rules.`,
      'Prefer an account with write access only.',
    );
  }
  if (mayWrite === null) {
    return warning(
      'token',
      `The forge does not say whether ${name} may write.`,
      'Make sure that it may merge PRs and comment on them.',
    );
  }
  return ok('token', `${name} may write`);
}

function judgeLanding(lane: LaneSettings, rules: BranchRules): Finding {
  const { mode, oneAtATime, notice, obstacle } = chooseLanding(lane, rules);
  if (obstacle !== null) return failed('branch rules', obstacle.reason, obstacle.remedy);
  if (notice !== null) return warning('branch rules', notice, null);
  if (rules.upToDate === null && mode === 'per_pr' && !oneAtATime) {
    return warning(
      'branch rules',
      `The token cannot read whether PRs must be up to date (${rules.upToDateSetting}).`,
      'If they must, they land one at a time; `landing: batch_pr` keeps batching.',
    );
  }
  return ok('branch rules', `they allow landing by ${mode}`);
}

/** The branch's rules, against the landing mode and the gate. */
export function judgeRules(lane: LaneSettings, rules: BranchRules): Finding[] {
  const findings = [judgeLanding(lane, rules)];
  if (lane.gate.kind === 'checks' && lane.gate.checks === 'required' && rules.requiredChecks.length === 0) {
    findings.push(
      failed(
        'checks',
        'The branch requires no checks, so `checks: required` can never be green.',
        'Name the checks in `gate.checks`, or require them on the branch.',
      ),
    );
  }
  return findings;
}
