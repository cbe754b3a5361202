import type { ApprovalRules } from '../../domain/pulls.ts';
import { noSuchBranch } from '../shared/faults.ts';
import type { Client } from './client.ts';
import { readProtection } from './rules.ts';

export async function readApprovalRules(client: Client, branch: string): Promise<ApprovalRules> {
  const protection = await readProtection(client, branch);
  if (protection === null) throw noSuchBranch('Gitea', branch);
  const { detail } = protection;
  const survivesPush = detail && !detail.dismiss_stale_approvals && !detail.ignore_stale_approvals;
  return {
    required: protection.approvals > 0,
    survivesPush: protection.protected ? survivesPush : true,
    setting: 'Dismiss stale approvals',
  };
}
