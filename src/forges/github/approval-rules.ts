import type { ApprovalRules } from '../../domain/pulls.ts';
import { noSuchBranch } from '../shared/faults.ts';
import type { Client } from './client.ts';
import { readRequirements } from './rules.ts';

export async function readApprovalRules(client: Client, branch: string): Promise<ApprovalRules> {
  const found = await readRequirements(client, branch);
  if (found === null) throw noSuchBranch('GitHub', branch);
  return {
    required: found.approvals > 0 || found.namedReviewers,
    survivesPush: found.approvalsSurvivePush,
    setting: 'Dismiss stale pull request approvals when new commits are pushed',
  };
}
