import * as z from 'zod';
import { CommitSha } from '../../domain/ids.ts';
import type { Landing } from '../../domain/landing-mode.ts';
import type { PullAuthor } from '../../domain/people.ts';
import type { Pull, PullDetails, PullSummary, Readiness } from '../../domain/pulls.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { authorOf, dependsOnIn, descriptionOf } from '../shared/pull-text.ts';
import type { Client } from './client.ts';
import { mustBeUpToDate, type Project } from './project.ts';
import { dependsOnPipeline, hidesOtherRules, readinessOf } from './readiness.ts';

/** The user to whom a deleted account's notes and merge requests go. */
export const GHOST = 'ghost';

export const Listed = z.object({
  iid: z.int().positive(),
  /** Null until GitLab has prepared it. */
  sha: CommitSha.nullable(),
  source_branch: z.string(),
  target_branch: z.string(),
  source_project_id: z.int().nullable(),
  target_project_id: z.int(),
  labels: z.array(z.string()),
  title: z.string(),
  description: z.string().nullish(),
  author: z.object({ id: z.int(), username: z.string(), name: z.string().nullish() }).nullish(),
  draft: z.boolean(),
  web_url: z.string().nullish(),
  updated_at: ForgeTime,
  user_notes_count: z.int().nullish(),
  detailed_merge_status: z.string().nullish(),
});
export type Listed = z.infer<typeof Listed>;

const MergeRequest = Listed.extend({
  state: z.string(),
  squash: z.boolean(),
  squash_on_merge: z.boolean().optional(),
  user: z.object({ can_merge: z.boolean() }).optional(),
  detailed_merge_status: z.string(),
  blocking_discussions_resolved: z.boolean(),
  diverged_commits_count: z.int().nullish(),
  head_pipeline: z.object({ sha: CommitSha, ref: z.string(), status: z.string() }).nullish(),
  merge_commit_sha: CommitSha.nullish(),
  squash_commit_sha: CommitSha.nullish(),
  merge_error: z.string().nullish(),
});
export type MergeRequest = z.infer<typeof MergeRequest> & { readonly sha: CommitSha };

// The free edition has no required approvals, and leaves the count out.
const Approvals = z.union([
  z.object({ approvals_left: z.int() }).transform((paid) => paid.approvals_left),
  z.object({ approvals_left: z.never().optional(), approved_by: z.array(z.unknown()) }).transform(() => 0),
]);

/** Null if there is none, or it has no commit to merge. */
export async function readMergeRequest(client: Client, iid: number): Promise<MergeRequest | null> {
  const call = client.api.MergeRequests.show(client.project, iid, { includeDivergedCommitsCount: true });
  const answer = await client.ask(`a read of !${iid}`, call);
  if (answer.status === 404) return null;
  const request = answer.as(MergeRequest);
  const sha = request.sha ?? (await sourceTip(client, request));
  return sha && { ...request, sha };
}

/** The one last changed among those to a branch, in any state. Some of a branch's rules show only there. */
export async function readLatestTo(client: Client, targetBranch: string): Promise<MergeRequest | null> {
  const query = { targetBranch, orderBy: 'updated_at', page: 1, perPage: 1 } as const;
  const call = client.api.MergeRequests.all({ projectId: client.project, ...query });
  const [latest] = (await client.ask('a list of merge requests', call)).as(z.array(Listed));
  return latest ? readMergeRequest(client, latest.iid) : null;
}

async function sourceTip(client: Client, request: Listed): Promise<CommitSha | null> {
  if (request.source_project_id === null) return null;
  const call = client.api.Branches.show(request.source_project_id, request.source_branch);
  const answer = await client.ask('a read of the source branch', call);
  if (answer.status === 404) return null;
  return answer.as(z.object({ commit: z.object({ id: CommitSha }) })).commit.id;
}

export function isFromFork(request: Listed): boolean {
  return request.source_project_id !== request.target_project_id;
}

export function summaryOf(request: Listed, head: CommitSha): PullSummary {
  return {
    pr: request.iid,
    head,
    target: request.target_branch,
    branch: isFromFork(request) ? null : request.source_branch,
    labels: request.labels,
  };
}

/** With automatic rebase on, GitLab calls such a merge request mergeable, and rewrites it when merging. */
export function isBehind(request: MergeRequest, project: Project): boolean {
  if (request.state !== 'opened') return false;
  if (request.detailed_merge_status === 'need_rebase') return true;
  return mustBeUpToDate(project) && request.diverged_commits_count !== 0;
}

export async function pullOf(
  client: Client,
  request: MergeRequest,
  project: Project,
  landing?: Landing['mode'],
): Promise<Pull> {
  return {
    ...summaryOf(request, request.sha),
    state: request.state === 'merged' || request.state === 'closed' ? request.state : 'open',
    ...detailsOf(client, request),
    body: descriptionOf(client.guard, request.description),
    dependsOn: dependsOnIn(client.guard, request.description),
    source: { ref: `refs/merge-requests/${request.iid}/head` },
    readiness: await readReadiness(client, request, project, landing),
    behind: isBehind(request, project),
    inForgeStack: false,
  };
}

export function detailsOf(client: Client, request: Listed): PullDetails {
  const { guard } = client;
  return {
    title: guard.line(request.title),
    author: openerOf(client, request),
    url: guard.link(request.web_url),
  };
}

function openerOf({ guard, noreplyDomain }: Client, { author }: Listed): PullAuthor | null {
  if (!author || author.username === GHOST) return null;
  const { id, username: login, name } = author;
  return authorOf(guard, { login, name, email: `${id}-${login}@${noreplyDomain}` });
}

export async function readReadiness(
  client: Client,
  request: MergeRequest,
  project: Project,
  landing: Landing['mode'] = 'per_pr',
): Promise<Readiness> {
  const { state, detailed_merge_status: status } = request;
  if (state === 'locked') return { kind: 'unknown', reason: 'GitLab is in the middle of merging it' };
  if (state !== 'opened') return { kind: 'unmet', reason: `it is ${client.guard.line(state)}` };
  const pipeline = dependsOnPipeline(status) ? await pipelineOfHead(client, request) : null;
  // A group can require a pipeline without the project showing it.
  const mayBeRequired = landing !== 'per_pr' && hidesOtherRules(status) && pipeline !== null;
  return readinessOf({
    status: client.guard.line(status),
    judgedAtMerge: landing === 'per_pr',
    draft: request.draft,
    threadsResolved: request.blocking_discussions_resolved,
    approvalsLeft: hidesOtherRules(status) ? await approvalsLeft(client, request.iid) : 0,
    pipeline,
    pipelineRequired: project.only_allow_merge_if_pipeline_succeeds || mayBeRequired,
    skippedPipelinePasses: project.allow_merge_on_skipped_pipeline ?? false,
  });
}

async function approvalsLeft(client: Client, iid: number): Promise<number> {
  const call = client.api.MergeRequestApprovals.showConfiguration(client.project, { mergerequestIId: iid });
  return (await client.ask(`a read of the approvals of !${iid}`, call)).as(Approvals);
}

/** After a push, `head_pipeline` is still the old head's until a new one starts. */
async function pipelineOfHead(client: Client, request: MergeRequest): Promise<string | null> {
  const pipeline = request.head_pipeline;
  if (!pipeline) return null;
  const status = client.guard.line(pipeline.status);
  if (pipeline.sha === request.sha) return status;
  if (pipeline.ref !== `refs/merge-requests/${request.iid}/merge`) return null;
  // A merged results pipeline runs on a trial merge, whose second parent is the head that it tested.
  const answer = await client.ask(
    'a read of a commit',
    client.api.Commits.show(client.project, pipeline.sha),
  );
  if (answer.status === 404) return null;
  return answer.as(z.object({ parent_ids: z.array(CommitSha) })).parent_ids[1] === request.sha
    ? status
    : null;
}
