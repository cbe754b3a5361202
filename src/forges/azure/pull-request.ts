import * as z from 'zod';
import { CommitSha } from '../../domain/ids.ts';
import type { HeadSource, Readiness } from '../../domain/pulls.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { oldestFirst } from '../shared/lists.ts';
import { ifPermitted } from './account.ts';
import { buildPassed, ensureRequeued } from './builds.ts';
import { type Client, listBySkip, listOf, PREVIEW, Repository, readRepository } from './client.ts';
import type { Policy } from './policies.ts';
import { Evaluation, expiredByTarget, type MergeFacts, readinessOf, worthRequeueing } from './readiness.ts';
import { readRef } from './refs.ts';

const CommitRef = z.object({ commitId: CommitSha });

export const PullRequest = z.object({
  pullRequestId: z.int().positive(),
  repository: z.object({ id: z.string() }),
  title: z.string(),
  description: z.string().nullish(),
  createdBy: z
    .object({ id: z.string().nullish(), displayName: z.string().nullish(), uniqueName: z.string().nullish() })
    .nullish(),
  status: z.string(),
  isDraft: z.boolean(),
  sourceRefName: z.string(),
  targetRefName: z.string(),
  forkSource: z
    .object({ name: z.string().nullish(), repository: z.object({ id: z.string() }).nullish() })
    .nullish(),
  mergeStatus: z.string().default('notSet'),
  mergeFailureMessage: z.string().nullish(),
  lastMergeSourceCommit: CommitRef.nullish(),
  lastMergeCommit: CommitRef.nullish(),
  reviewers: z.array(
    z.object({ id: z.string().nullish(), vote: z.int(), isRequired: z.boolean().optional() }),
  ),
});
export type PullRequest = z.infer<typeof PullRequest>;

const Iteration = z.object({ id: z.int(), createdDate: ForgeTime, sourceRefCommit: CommitRef });

interface Source {
  readonly where: HeadSource;
  /** Null if the branch is gone or cannot be read. */
  readonly tip: CommitSha | null;
}

/** Ids run across the whole collection, and Azure DevOps answers for another repository's too. */
export async function readPullRequest(client: Client, pr: number): Promise<PullRequest | null> {
  const answer = await client.repo('GET', `/pullRequests/${pr}`);
  const request = answer.status === 404 ? null : answer.as(PullRequest);
  if (request && request.repository.id === client.repository?.id) return request;
  // A repository that is lost, or was made anew, must not pass for a PR that is gone.
  const { id } = await readRepository(client);
  return request?.repository.id === id ? request : null;
}

/** One for each push, oldest first. */
export async function readIterations(client: Client, pr: number): Promise<z.infer<typeof Iteration>[]> {
  const answer = await client.repo('GET', `/pullRequests/${pr}/iterations`);
  return oldestFirst(answer.as(listOf(Iteration)));
}

/** The branch itself is read, since the PR's idea of its head trails a push. */
export async function readSource(client: Client, request: PullRequest): Promise<Source> {
  const own = { ref: request.sourceRefName };
  if (!request.forkSource) return { where: own, tip: await tipOf(client, request.repository.id, own.ref) };

  const fork = await readFork(client, request.forkSource.repository?.id);
  if (!fork) return { where: own, tip: null };
  const ref = request.forkSource.name ?? own.ref;
  // Git sends the token there, so the address is built here, and never taken from a reply.
  const url = client.address.siblingUrl(fork.project.name, fork.name);
  return { where: { ref, url }, tip: await tipOf(client, fork.id, ref) };
}

async function readFork(client: Client, id: string | undefined): Promise<Repository | null> {
  if (id === undefined) return null;
  const answer = await ifPermitted(
    client,
    client.collection('GET', `/git/repositories/${encodeURIComponent(id)}`),
  );
  return answer === null || answer.status === 403 || answer.status === 404 ? null : answer.as(Repository);
}

async function tipOf(client: Client, repositoryId: string, ref: string): Promise<CommitSha | null> {
  return (await readRef(client, repositoryId, ref))?.objectId ?? null;
}

export interface Standing {
  readonly source: Source;
  readonly readiness: Readiness;
  readonly behind: boolean;
}

/** For an active PR. `requeue`: also queue its expired builds again. */
export async function readStanding(
  client: Client,
  repository: Repository,
  request: PullRequest,
  policies: readonly Policy[],
  { requeue = false } = {},
): Promise<Standing> {
  const artifactId = `vstfs:///CodeReview/CodeReviewId/${repository.project.id}/${request.pullRequestId}`;
  const query = { ...PREVIEW, artifactId, includeNotApplicable: true };
  const evaluations = await listBySkip(client.project, '/policy/evaluations', Evaluation, query);
  const expired = evaluations.filter(expiredByTarget);
  const buildsPassed = new Map<number, boolean>();
  for (const id of expired.flatMap(({ context }) => context?.buildId ?? [])) {
    const passed = await buildPassed(client, id);
    if (passed !== null) buildsPassed.set(id, passed);
  }
  // Last, so that a push at any time during these reads shows as a head that has not been judged.
  const source = await readSource(client, request);
  const facts: MergeFacts = {
    judgedHead: request.lastMergeSourceCommit?.commitId ?? null,
    branchTip: source.tip,
    draft: request.isDraft,
    mergeStatus: request.mergeStatus,
    reviewers: request.reviewers,
    policies,
    evaluations,
    buildsPassed,
    requeued: [],
  };
  const requeued: string[] = [];
  for (const id of requeue ? worthRequeueing(facts) : []) {
    if (await ensureRequeued(client, id)) requeued.push(id);
  }
  const readiness = inPlainWords(client, readinessOf({ ...facts, requeued }));
  return { source, readiness, behind: expired.length > 0 };
}

function inPlainWords(client: Client, readiness: Readiness): Readiness {
  if (readiness.kind === 'ready') return readiness;
  if (readiness.kind === 'conflict')
    return { ...readiness, otherwise: inPlainWords(client, readiness.otherwise) };
  return { ...readiness, reason: client.guard.line(readiness.reason) };
}
