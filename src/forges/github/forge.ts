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
import { createPulls, createReadPulls } from './pulls.ts';
import { readRules } from './rules.ts';
import { obstacleToCreating } from './rulesets.ts';

export function createGitHubForge(context: ForgeContext): Forge {
  const client = createClient(context);
  const readPulls = createReadPulls(client);
  return {
    readPulls,
    host: {
      pulls: createPulls(client),
      rules: {
        read: (branch) => readRules(client, branch),
        readApprovalRules: (branch) => readApprovalRules(client, branch),
        readCommitRules: (branch) => readCommitRules(client, branch),
        obstacleToCreating: (branch, commits) => obstacleToCreating(client, branch, commits),
      },
      merges: { merge: (pr, pin, options) => merge(client, readPulls, pr, pin, options) },
      checks: { read: (commit) => readChecks(client, commit) },
      labels: createLabels(client),
      commands: createCommands(client),
      notices: createNotices(client),
      account: { read: () => readAccount(client, context.tokens) },
    },
  };
}
