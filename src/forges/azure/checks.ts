import * as z from 'zod';
import type { CommitSha } from '../../domain/ids.ts';
import { lastOfEach } from '../../domain/lists.ts';
import type { Check } from '../../domain/pulls.ts';
import { safeCheck } from '../shared/guard.ts';
import { ForgeTime } from '../shared/head-order.ts';
import { oldestFirst, readSteady } from '../shared/lists.ts';
import {
  type Client,
  listBySkip,
  listByToken,
  PAGE_SIZE,
  type Repository,
  readRepository,
} from './client.ts';
import { contextName } from './policies.ts';

// A build can be queued a little before the push that caused it is stamped.
const CLOCK_MARGIN_MS = 5 * 60_000;

export const Status = z
  .object({
    id: z.int(),
    // The default, `notSet`, is left out.
    state: z.string().default('notSet'),
    description: z.string().nullish(),
    targetUrl: z.string().nullish(),
    context: z.object({ genre: z.string().nullish(), name: z.string() }),
  })
  .transform((status) => ({ ...status, name: contextName(status.context.genre, status.context.name) }));

const Commit = z.object({ push: z.object({ date: ForgeTime }).optional() });

const Build = z.object({
  id: z.int(),
  status: z.string(),
  result: z.string().nullish(),
  sourceBranch: z.string(),
  sourceVersion: z.string().nullish(),
  definition: z.object({ id: z.int(), name: z.string() }),
  _links: z.object({ web: z.object({ href: z.string() }).optional() }).optional(),
});

// A partial success had steps that failed, so it passes only where `allow_skipped` says that it may.
const STATES = new Map<string, Check['state']>([
  ['succeeded', 'passed'],
  ['failed', 'failed'],
  ['partiallySucceeded', 'skipped'],
  ['notApplicable', 'skipped'],
  ['canceled', 'aborted'],
  ['error', 'aborted'],
]);

export async function readChecks(client: Client, commit: CommitSha): Promise<Check[]> {
  const repository = await readRepository(client);
  const answer = await client.repo('GET', `/commits/${commit}`);
  // The gate asks about a commit before it pushes it.
  if (answer.status === 404) return [];
  const pushedAtMs = answer.as(Commit).push?.date;
  const statuses = await statusesOn(client, commit);
  const builds = await buildsOf(client, repository, commit, pushedAtMs);
  return [...statuses, ...builds].map((check) => safeCheck(client.guard, check));
}

async function statusesOn(client: Client, commit: CommitSha): Promise<Check[]> {
  const path = `/commits/${commit}/statuses`;
  const statuses = await readSteady(PAGE_SIZE, () =>
    listBySkip(client.repo, path, Status, { latestOnly: true }, ['top', 'skip']),
  );
  return lastOfEach(oldestFirst(statuses), (status) => status.name).map((status) => ({
    name: status.name,
    state: STATES.get(status.state) ?? 'pending',
    summary: status.description ?? status.state,
    url: status.targetUrl ?? null,
  }));
}

/** Builds cannot be listed by commit, so this goes through those queued since the commit was pushed. */
async function buildsOf(
  client: Client,
  repository: Repository,
  commit: CommitSha,
  pushedAtMs: number | undefined,
): Promise<Check[]> {
  const builds = await listByToken(client.project, '/build/builds', Build, {
    repositoryId: repository.id,
    repositoryType: 'TfsGit',
    // The order also says which of a build's times `minTime` bounds.
    queryOrder: 'queueTimeDescending',
    ...(pushedAtMs !== undefined && { minTime: new Date(pushedAtMs - CLOCK_MARGIN_MS).toISOString() }),
  });
  const own = oldestFirst(builds.filter((build) => build.sourceVersion === commit));
  return lastOfEach(own, (build) => `${build.definition.id} ${build.sourceBranch}`).map((build) => {
    // A build whose stage is being run again keeps its old result until it ends.
    const result = build.status === 'completed' ? build.result : null;
    return {
      name: build.definition.name,
      state: STATES.get(result ?? '') ?? 'pending',
      summary: `run ${build.id}: ${result ?? build.status}`,
      url: build._links?.web?.href ?? null,
    };
  });
}
