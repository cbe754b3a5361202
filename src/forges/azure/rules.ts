import * as z from 'zod';
import type { BranchRules } from '../../domain/pulls.ts';
import type { Rules } from '../../ports/forge.ts';
import { oncePerToken } from '../shared/tokens.ts';
import { CONTRIBUTE, ifPermitted, readUser, rightsOf } from './account.ts';
import { type Client, knownRepository, listByToken, PREVIEW, type Repository } from './client.ts';
import { forbiddenUnder } from './methods.ts';
import {
  expiresWithTarget,
  isConditionalStatus,
  isLaneStatus,
  isOnBranch,
  Policy,
  statusRequiredBy,
} from './policies.ts';
import { readRef } from './refs.ts';

const LANE_MAY_NOT_MERGE = {
  reason: "The lane's account may not complete pull requests into this branch.",
  remedy: 'Under Repos > Branches > Branch security, allow it Contribute.',
};

const LOCKED = {
  reason: 'The branch is locked.',
  remedy: 'Unlock it under Repos > Branches.',
};

/** Every poll reads the rules, so the repository's ids and the lane's identity are kept between readings. */
export function createReadRules(client: Client): Rules['read'] {
  const ownDescriptor = oncePerToken(client.tokens, async () => (await readUser(client)).descriptor);
  return async (branch) => {
    try {
      return await readRules(client, branch, ownDescriptor);
    } catch (error) {
      // The repository may have been made anew, with other ids.
      client.repository = null;
      throw error;
    }
  };
}

async function readRules(
  client: Client,
  branch: string,
  ownDescriptor: () => Promise<string>,
): Promise<BranchRules> {
  const repository = await knownRepository(client);
  const ref = `refs/heads/${branch}`;
  const policies = await readPolicies(client, repository, ref);
  return {
    protected: policies.some(isOnBranch),
    requiredChecks: await readRequiredChecks(client, policies),
    upToDate: policies.some(expiresWithTarget),
    upToDateSetting: 'the build expiration "Immediately when the branch is updated"',
    forbidden: forbiddenUnder(policies),
    obstacle: await obstacleOnRef(client, repository, ref, ownDescriptor),
  };
}

async function obstacleOnRef(
  client: Client,
  repository: Repository,
  ref: string,
  ownDescriptor: () => Promise<string>,
): Promise<BranchRules['obstacle']> {
  if ((await readRef(client, repository.id, ref))?.isLocked) return LOCKED;
  const rights = await ifPermitted(
    client,
    ownDescriptor().then((descriptor) => rightsOf(client, descriptor, repository, ref)),
  );
  // The account has just read the repository, so an answer with no rights at all says nothing.
  return rights && (rights & CONTRIBUTE) === 0 ? LANE_MAY_NOT_MERGE : null;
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

export async function readRequiredChecks(client: Client, policies: readonly Policy[]): Promise<string[]> {
  const statuses = policies
    .filter((policy) => policy.kind === 'status' && !isLaneStatus(policy) && !isConditionalStatus(policy))
    .map((policy) => client.guard.line(statusRequiredBy(policy)));
  return [...new Set([...(await pipelineNames(client, policies)), ...statuses])];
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
