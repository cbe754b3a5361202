import type { ApprovalRules } from '../../domain/pulls.ts';
import { type Client, readRepository } from './client.ts';
import { readPolicies } from './rules.ts';

export async function readApprovalRules(client: Client, branch: string): Promise<ApprovalRules> {
  const policies = await readPolicies(client, await readRepository(client), `refs/heads/${branch}`);
  const onVotes = policies.filter((policy) => policy.aboutVotes);
  return {
    required: onVotes.length > 0,
    survivesPush: !onVotes.some(
      ({ settings }) =>
        settings.resetOnSourcePush ||
        settings.resetRejectionsOnSourcePush ||
        settings.requireVoteOnLastIteration ||
        settings.requireVoteOnEachIteration,
    ),
    setting: 'When new changes are pushed: Reset all approval votes',
  };
}
