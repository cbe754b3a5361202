import type { Forge } from '../../ports/forge.ts';
import type { ForgeContext } from '../shared/context.ts';
import { readAccount } from './account.ts';
import { readApprovalRules } from './approval-rules.ts';
import { readChecks } from './checks.ts';
import { createClient } from './client.ts';
import { createCommands } from './commands.ts';
import { readCommitRules } from './commit-rules.ts';
import { createLabels } from './labels.ts';
import { merge } from './merges.ts';
import { createNotices } from './notices.ts';
import { createPulls, readPulls } from './pulls.ts';
import { createReadRules } from './rules.ts';

export function createAzureForge(context: ForgeContext): Forge {
  const client = createClient(context);
  return {
    readPulls: (prs, _branch, landing) => readPulls(client, prs, landing),
    host: {
      pulls: createPulls(client),
      rules: {
        read: createReadRules(client),
        readApprovalRules: (branch) => readApprovalRules(client, branch),
        readCommitRules: (branch) => readCommitRules(client, branch),
      },
      merges: { merge: (pr, pin, options) => merge(client, pr, pin, options) },
      checks: { read: (commit) => readChecks(client, commit) },
      labels: createLabels(client),
      commands: createCommands(client),
      notices: createNotices(client),
      account: { read: () => readAccount(client) },
    },
  };
}
