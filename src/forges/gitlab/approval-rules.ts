import * as z from 'zod';
import { matchesPattern } from '../../domain/patterns.ts';
import type { ApprovalRules } from '../../domain/pulls.ts';
import { ifPermitted } from './account.ts';
import type { Client } from './client.ts';
import { readBranch } from './project.ts';

const SETTING = 'When a commit is added: Remove all approvals';

const Settings = z.object({ reset_approvals_on_push: z.boolean().nullable() });
const Rule = z.object({
  approvals_required: z.int(),
  rule_type: z.string(),
  applies_to_all_protected_branches: z.boolean().optional(),
  protected_branches: z.array(z.object({ name: z.string() })).default([]),
});

export async function readApprovalRules(client: Client, name: string): Promise<ApprovalRules> {
  const { api, project } = client;
  // Once the branch has been read, a 404 means the free edition, which requires no approvals and resets none.
  const branch = await readBranch(client, name);
  const answer = await client.ask(
    'the approval settings',
    api.MergeRequestApprovals.showConfiguration(project),
  );
  if (answer.status === 404) return { required: false, survivesPush: true, setting: SETTING };
  const rules = await ifPermitted(
    client,
    client.list('the approval rules', Rule, (paging) =>
      api.MergeRequestApprovals.allApprovalRules(project, paging),
    ),
  );
  const applies = (rule: z.infer<typeof Rule>): boolean =>
    rule.applies_to_all_protected_branches
      ? branch.protected
      : rule.protected_branches.length === 0 ||
        rule.protected_branches.some((one) => matchesPattern(one.name, name));
  // A rule on a report, such as coverage, asks for an approval only when the report is bad.
  const binds = (rule: z.infer<typeof Rule>): boolean =>
    rule.approvals_required > 0 && rule.rule_type !== 'report_approver' && applies(rule);
  return {
    required: rules?.some(binds) ?? null,
    survivesPush: answer.status === 403 ? null : !answer.as(Settings).reset_approvals_on_push,
    setting: SETTING,
  };
}
