import * as z from 'zod';
import type { BranchRules } from '../../domain/pulls.ts';
import type { Client } from './client.ts';

const Project = z.object({
  archived: z.boolean().default(false),
  merge_requests_access_level: z.string().optional(),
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
export type Branch = z.infer<typeof Branch>;

export async function readProject(client: Client): Promise<Project> {
  return (await client.ask('a read of the project', client.api.Projects.show(client.project))).as(Project);
}

export async function readBranch(client: Client, branch: string): Promise<Branch> {
  const call = client.api.Branches.show(client.project, branch);
  return (await client.ask('a read of the branch', call)).as(Branch);
}

export function mustBeUpToDate(project: Project): boolean {
  return project.merge_method !== 'merge';
}

export function obstacleIn(project: Project): BranchRules['obstacle'] {
  if (project.archived || project.merge_requests_access_level === 'disabled') {
    return {
      reason: 'The project is archived, or has merge requests turned off.',
      remedy: 'Change that under Settings > General.',
    };
  }
  const where = 'In Settings > Merge requests';
  // Trains need merged results pipelines. Their flag stays set when those are turned off.
  if (project.merge_trains_enabled && project.merge_pipelines_enabled !== false) {
    return {
      reason: 'The project uses merge trains (merge_trains_enabled).',
      remedy: `${where}, clear "Enable merge trains"; or use the trains, and not the lane.`,
    };
  }
  return null;
}
