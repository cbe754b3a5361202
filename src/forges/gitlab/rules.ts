import * as z from 'zod';
import type { BranchRules } from '../../domain/pulls.ts';
import { PIPELINE_CHECK } from './checks.ts';
import type { Client } from './client.ts';

const Project = z.object({
  merge_method: z.string(),
  squash_option: z.string(),
  only_allow_merge_if_pipeline_succeeds: z.boolean().nullable(),
  allow_merge_on_skipped_pipeline: z.boolean().nullish(),
  // These two are absent without a licence for them.
  merge_trains_enabled: z.boolean().nullish(),
  merge_pipelines_enabled: z.boolean().nullish(),
});
export type Project = z.infer<typeof Project>;

const Branch = z.object({ protected: z.boolean(), developers_can_merge: z.boolean() });

export async function readRules(client: Client, branch: string): Promise<BranchRules> {
  const project = await readProject(client);
  return {
    protected: (await readBranch(client, branch)).protected,
    requiredChecks: project.only_allow_merge_if_pipeline_succeeds ? [PIPELINE_CHECK] : [],
    upToDate: mustBeUpToDate(project),
    upToDateSetting: 'the merge method "Merge commit with semi-linear history"',
    obstacle: obstacleIn(project),
  };
}

export async function readProject(client: Client): Promise<Project> {
  return (await client.ask('a read of the project', client.api.Projects.show(client.project))).as(Project);
}

export async function readBranch(client: Client, branch: string): Promise<z.infer<typeof Branch>> {
  const call = client.api.Branches.show(client.project, branch);
  return (await client.ask('a read of the branch', call)).as(Branch);
}

export function mustBeUpToDate(project: Project): boolean {
  return project.merge_method !== 'merge';
}

export function obstacleIn(project: Project): BranchRules['obstacle'] {
  const where = 'In Settings > Merge requests';
  // Trains need merged results pipelines. Their flag stays set when those are turned off.
  if (project.merge_trains_enabled && project.merge_pipelines_enabled !== false) {
    return {
      reason: 'The project uses merge trains (merge_trains_enabled).',
      remedy: `${where}, clear "Enable merge trains"; or use the trains, and not the lane.`,
    };
  }
  if (project.merge_method !== 'merge' && project.merge_method !== 'rebase_merge') {
    const method = project.merge_method === 'ff' ? '"Fast-forward merge"' : 'unknown to the lane';
    return {
      reason: `The project makes no merge commits: its merge method (merge_method) is ${method}.`,
      remedy: `${where}, set "Merge method" to "Merge commit".`,
    };
  }
  if (!['never', 'default_on', 'default_off'].includes(project.squash_option)) {
    return {
      reason: 'The project requires squashing (squash_option), so it allows no plain merge commit.',
      remedy: `${where}, set "Squash commits when merging" to anything but "Require".`,
    };
  }
  return null;
}
