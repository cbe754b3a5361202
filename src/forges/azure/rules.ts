import * as z from 'zod';
import type { BranchRules } from '../../domain/pulls.ts';
import { ifPermitted } from './account.ts';
import { type Client, listByToken, PREVIEW, type Repository, readRepository } from './client.ts';
import {
  expiresWithTarget,
  forbidsMergeCommits,
  isConditionalStatus,
  isLaneStatus,
  isOnBranch,
  Policy,
  statusRequiredBy,
} from './policies.ts';

const NO_MERGE_COMMITS = {
  reason: 'The branch policy "Limit merge types" does not allow merge commits.',
  remedy: 'In that policy, allow "Basic merge (no fast-forward)".',
};

export async function readRules(client: Client, branch: string): Promise<BranchRules> {
  const policies = await readPolicies(client, await readRepository(client), `refs/heads/${branch}`);
  const statuses = policies
    .filter((policy) => policy.kind === 'status' && !isLaneStatus(policy) && !isConditionalStatus(policy))
    .map((policy) => client.guard.line(statusRequiredBy(policy)));
  return {
    protected: policies.some(isOnBranch),
    requiredChecks: [...new Set([...(await pipelineNames(client, policies)), ...statuses])],
    upToDate: policies.some(expiresWithTarget),
    upToDateSetting: 'the build expiration "Immediately when the branch is updated"',
    obstacle: obstacleIn(policies),
  };
}

/** The required policies that bear on a ref, wherever in the project they are set. */
export async function readPolicies(
  client: Client,
  repository: Repository,
  refName: string,
): Promise<Policy[]> {
  const query = { ...PREVIEW, repositoryId: repository.id, refName };
  const policies = await listByToken(client.project, '/git/policy/configurations', Policy, query);
  return policies.filter((policy) => policy.blocking);
}

export function obstacleIn(policies: readonly Policy[]): BranchRules['obstacle'] {
  return policies.some(forbidsMergeCommits) ? NO_MERGE_COMMITS : null;
}

/** A pipeline whose name cannot be read is still required, under a name that says so. */
async function pipelineNames(client: Client, policies: readonly Policy[]): Promise<string[]> {
  const ids = policies
    .filter(({ kind }) => kind === 'build')
    .map(({ settings }) => settings.buildDefinitionId);
  if (ids.length === 0) return [];
  const Definition = z.object({ id: z.int(), name: z.string() });
  const query = { definitionIds: ids.join(',') };
  const definitions = await ifPermitted(
    client,
    listByToken(client.project, '/build/definitions', Definition, query),
  );
  return ids.map((id) => {
    const name = definitions?.find((definition) => definition.id === id)?.name;
    return client.guard.line(name ?? `pipeline ${id} (its name cannot be read)`);
  });
}
