import type { BranchRules } from '../../domain/pulls.ts';
import { readUser } from './account.ts';
import { PIPELINE_CHECK } from './checks.ts';
import type { Client } from './client.ts';
import { type MergeRequest, readLatestTo } from './merge-request.ts';
import { forbiddenIn, upToDateSetting } from './methods.ts';
import { mustBeUpToDate, obstacleIn, readBranch, readProject } from './project.ts';
import { mayMerge } from './protection.ts';
import { projectSquashRule, readSquashRule } from './squash.ts';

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
  const inProject = obstacleIn(project);
  const readsBranch = inProject === null && branch.protected;
  const sample = readsBranch ? await readLatestTo(client, name) : null;
  const obstacle = readsBranch ? await obstacleToMerging(client, name, sample) : inProject;
  const squash = obstacle
    ? projectSquashRule(project)
    : await readSquashRule(client, project, branch, sample);
  return {
    protected: branch.protected,
    requiredChecks: project.only_allow_merge_if_pipeline_succeeds ? [PIPELINE_CHECK] : [],
    upToDate: mustBeUpToDate(project),
    upToDateSetting: upToDateSetting(project),
    forbidden: forbiddenIn(project, squash),
    obstacle,
  };
}

/** A merge request has GitLab's own answer, which also covers the rules that a group hands down. */
async function obstacleToMerging(
  client: Client,
  branch: string,
  sample: MergeRequest | null,
): Promise<BranchRules['obstacle']> {
  const allowed = sample?.user?.can_merge ?? (await mayMerge(client, (await readUser(client)).id, branch));
  if (allowed) return null;
  return allowed === null ? RIGHT_NOT_SHOWN : LANE_MAY_NOT_MERGE;
}
