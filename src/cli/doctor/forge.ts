import { keyOfGate } from '../../config/gate-rules.ts';
import { gateLabel } from '../../domain/inputs.ts';
import { chooseLanding } from '../../domain/landing-mode.ts';
import { type ApprovalRules, type BranchRules, LANE_STATUS, type MissingRights } from '../../domain/pulls.ts';
import type { LaneSettings } from '../../domain/settings.ts';
import { counts } from '../../gate/executors/checks/judge.ts';
import type { Account } from '../../ports/forge.ts';
import { riskOfFollowing } from '../follow-head.ts';
import { type Finding, failed, ok, warning } from './finding.ts';

function grant(right: string): string {
  return `Give the token or the App ${right}.`;
}

export function judgeAccount({
  name,
  mayWrite,
  admin,
  lacks,
}: Awaited<ReturnType<Account['read']>>): Finding {
  if (lacks?.merge) return failed('token', `${name} may not merge with this token.`, grant(lacks.merge));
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

/** A missing right fails only if this lane cannot land without it, or cannot do what its settings ask. */
export function judgeRights(
  lane: LaneSettings,
  rules: BranchRules,
  { pulls, statuses }: MissingRights,
): Finding[] {
  const findings: Finding[] = [];
  if (pulls) {
    const keys = [
      lane.statusComment && '`status_comment`',
      lane.commentCommands && '`comment_commands`',
    ].filter(Boolean);
    const found = lane.landing === 'batch_pr' || keys.length > 0 ? failed : warning;
    const so = keys.length > 0 ? `, so ${keys.join(' and ')} cannot work` : '';
    findings.push(found('token', `It may not open, label or comment on PRs${so}.`, grant(pulls)));
  }
  if (statuses && lane.postStatus) {
    const found = rules.requiredChecks.includes(LANE_STATUS) ? failed : warning;
    findings.push(found('token', `It may not post the status \`${LANE_STATUS}\`.`, grant(statuses)));
  }
  return findings;
}

export function judgeFollowing(rules: ApprovalRules): Finding {
  const risk = riskOfFollowing(rules);
  if (risk === null) return ok('follow_head', 'each push needs a new approval');
  return warning(
    'follow_head',
    `${risk.cause} So a push to a labelled PR may land with nobody having read it.`,
    `${risk.remedy} Or remove \`follow_head\`.`,
  );
}

function judgeLanding(lane: LaneSettings, rules: BranchRules): Finding {
  const { mode, oneAtATime, notice, obstacle } = chooseLanding(lane, rules);
  if (obstacle !== null) return failed('branch rules', obstacle.reason, obstacle.remedy);
  if (rules.likelyObstacle)
    return warning('branch rules', rules.likelyObstacle.reason, rules.likelyObstacle.remedy);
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
  const landing = judgeLanding(lane, rules);
  const findings = [{ ...landing, detail: `${landing.detail} (merge_method: ${lane.mergeMethod})` }];
  for (const { name: gateName, settings: gate } of lane.gates) {
    if (gate.kind !== 'checks') continue;
    const key = keyOfGate(gateName).join('.');
    const required = gate.checks === 'required';
    if (!(required ? rules.requiredChecks : gate.checks).some((name) => counts(name, gate.ignoreChecks))) {
      findings.push(
        failed(
          'checks',
          `${required ? 'The branch requires' : `\`${key}.checks\` names`} no check that counts on a candidate, so ${gateLabel(gateName)} can never be green.`,
          `Name the checks in \`${key}.checks\`, or require them on the branch, and keep them out of \`${key}.ignore_checks\`.`,
        ),
      );
    }
  }
  if (rules.requiredChecks.includes(LANE_STATUS) && !lane.postStatus) {
    findings.push(
      failed(
        'checks',
        `The branch requires the status \`${LANE_STATUS}\`, which this lane does not post.`,
        'Set `post_status: true`, or stop requiring it.',
      ),
    );
  }
  return findings;
}
