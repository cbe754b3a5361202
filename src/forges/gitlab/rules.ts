import type { BranchRules } from '../../domain/pulls.ts';
import { readUser } from './account.ts';
import { PIPELINE_CHECK } from './checks.ts';
import type { Client } from './client.ts';
import { type MergeRequest, readLatestTo } from './merge-request.ts';
import { mustBeUpToDate, obstacleIn, type Project, readBranch, readProject } from './project.ts';
import { mayMerge } from './protection.ts';
import { readSquashObstacle } from './squash.ts';

export const LANE_MAY_NOT_MERGE = {
  reason: "The lane's account may not merge into this branch.",
  remedy: 'Allow it to merge under Settings > Repository > Protected branches.',
};

const RIGHT_NOT_SHOWN = {
  reason: "GitLab does not show whether the lane's account may merge into this branch.",
  remedy: 'Open a merge request to the branch, where it does.',
};

export async function readRules(client: Client, name: string): Promise<BranchRules> {
  const project = await readProject(client);
  const branch = { name, protected: (await readBranch(client, name)).protected };
  return {
    protected: branch.protected,
    requiredChecks: project.only_allow_merge_if_pipeline_succeeds ? [PIPELINE_CHECK] : [],
    upToDate: mustBeUpToDate(project),
    upToDateSetting: 'the merge method "Merge commit with semi-linear history"',
    forbidden: {},
    obstacle: obstacleIn(project) ?? (await obstacleOnBranch(client, project, branch)),
  };
}

async function obstacleOnBranch(
  client: Client,
  project: Project,
  branch: { readonly name: string; readonly protected: boolean },
): Promise<BranchRules['obstacle']> {
  if (!branch.protected) return readSquashObstacle(client, project, branch, null);
  const sample = await readLatestTo(client, branch.name);
  const allowed = await laneMayMerge(client, branch.name, sample);
  if (allowed) return readSquashObstacle(client, project, branch, sample);
  return allowed === null ? RIGHT_NOT_SHOWN : LANE_MAY_NOT_MERGE;
}

/** A merge request has GitLab's own answer, which also covers the rules that a group hands down. */
async function laneMayMerge(
  client: Client,
  branch: string,
  sample: MergeRequest | null,
): Promise<boolean | null> {
  return sample?.user?.can_merge ?? mayMerge(client, (await readUser(client)).id, branch);
}
