import * as z from 'zod';
import type { CommitSha, PrId } from '../../domain/ids.ts';
import type { Landing } from '../../domain/landing-mode.ts';
import type { PullAuthor } from '../../domain/people.ts';
import type { Pull, PullDetails, PullSummary } from '../../domain/pulls.ts';
import type { Pulls } from '../../ports/forge.ts';
import { onceEach, readEach, remembered } from '../shared/lists.ts';
import { authorOf, dependsOnIn, descriptionOf, revisionOf } from '../shared/pull-text.ts';
import { shorten } from '../shared/words.ts';
import { type Client, knownRepository, listBySkip } from './client.ts';
import { inertText, oneLine } from './inert.ts';
import { namesOf, readTags, Tag } from './labels.ts';
import { PullRequest, readPullRequest, readStanding, type Standing } from './pull-request.ts';
import { readPolicies } from './rules.ts';

const LONGEST_TITLE = 400;
const LONGEST_DESCRIPTION = 4000;
// Azure DevOps may notice in the background that a head has reached its target.
const NOTICE_DELAYS_MS = [500, 1500];
const STATES = new Map<string, Pull['state']>([
  ['completed', 'merged'],
  ['abandoned', 'closed'],
]);

// Only a list shows a PR's tags.
const Listed = PullRequest.extend({ labels: z.array(Tag).nullish() });
type Listed = z.infer<typeof Listed>;

export async function readPulls(
  client: Client,
  prs: readonly PrId[],
  landing?: Landing['mode'],
): Promise<Map<PrId, Pull>> {
  if (prs.length === 0) return new Map();
  const repository = await knownRepository(client);
  const policiesOn = remembered((ref: string) => readPolicies(client, repository, ref));
  return readEach(prs, async (pr) => {
    const request = await readPullRequest(client, pr);
    if (!request) return null;
    const labels = namesOf(await readTags(client, pr));
    const { source, readiness, behind } =
      request.status === 'active'
        ? await readStanding(client, repository, request, await policiesOn(request.targetRefName), {
            requeue: landing !== undefined,
          })
        : notActive(client, request);
    const head = source.tip ?? request.lastMergeSourceCommit?.commitId;
    if (!head) return null;
    return {
      ...summaryOf(request, head, labels),
      state: STATES.get(request.status) ?? 'open',
      ...detailsOf(client, request),
      body: descriptionOf(client.guard, request.description),
      dependsOn: dependsOnIn(client.guard, request.description),
      source: source.where,
      readiness,
      behind,
      inForgeStack: false,
    };
  });
}

function detailsOf(client: Client, request: PullRequest): PullDetails {
  const { collectionUrl, project, repository } = client.address;
  // A reply has only the address of the API.
  const page = [project, '_git', repository, 'pullrequest', request.pullRequestId].map(encodeURIComponent);
  return {
    title: client.guard.line(request.title),
    author: creatorOf(client, request),
    url: client.guard.link([collectionUrl, ...page].join('/')),
  };
}

/** The name that people sign in with is their address, except for a service or a Windows account. */
function creatorOf({ guard }: Client, { createdBy }: PullRequest): PullAuthor | null {
  const login = createdBy?.uniqueName || createdBy?.displayName;
  return login
    ? authorOf(guard, { login, name: createdBy?.displayName, email: createdBy?.uniqueName })
    : null;
}

function notActive(client: Client, request: PullRequest): Standing {
  return {
    source: { where: { ref: request.sourceRefName }, tip: null },
    readiness: { kind: 'unmet', reason: `it is ${client.guard.line(request.status)}` },
    behind: false,
  };
}

function summaryOf(request: PullRequest, head: CommitSha, labels: readonly string[]): PullSummary {
  const branchOf = (ref: string): string => ref.replace(/^refs\/heads\//, '');
  const isOwnBranch = !request.forkSource && request.sourceRefName.startsWith('refs/heads/');
  return {
    pr: request.pullRequestId,
    head,
    target: branchOf(request.targetRefName),
    branch: isOwnBranch ? branchOf(request.sourceRefName) : null,
    labels,
  };
}

export function createPulls(client: Client): Pulls {
  function listActive(criteria: Record<string, string> = {}): Promise<Listed[]> {
    const query = Object.entries({ status: 'active', ...criteria }).map(([key, value]) => [
      `searchCriteria.${key}`,
      value,
    ]);
    return listBySkip(client.repo, '/pullRequests', Listed, Object.fromEntries(query));
  }

  return {
    async listOpen() {
      const pulls = (await listActive()).flatMap((request) => {
        const head = request.lastMergeSourceCommit?.commitId;
        if (!head) return [];
        // A list has no time of the last change, and only the first 400 characters of a description.
        const revision = revisionOf(request.reviewers, request.isDraft, request.description, head);
        return {
          ...summaryOf(request, head, namesOf(request.labels ?? [])),
          ...detailsOf(client, request),
          revision,
        };
      });
      return onceEach(pulls);
    },

    async ensureOpen({ branch, target, title, body }) {
      const refs = { sourceRefName: `refs/heads/${branch}`, targetRefName: `refs/heads/${target}` };
      const find = async (): Promise<Listed | undefined> =>
        (await listActive(refs)).find((open) => !open.forkSource);
      const existing = await find();
      if (existing) return existing.pullRequestId;
      const description = shorten(inertText(body), LONGEST_DESCRIPTION);
      const answer = await client.repo('POST', '/pullRequests', {
        body: { ...refs, title: oneLine(title, LONGEST_TITLE), description },
      });
      const raced = answer.status === 409 ? await find() : undefined;
      return (raced ?? answer.as(PullRequest.pick({ pullRequestId: true }))).pullRequestId;
    },

    async ensureClosed(pr) {
      if ((await readPullRequest(client, pr))?.status !== 'active') return;
      (await client.repo('PATCH', `/pullRequests/${pr}`, { body: { status: 'abandoned' } })).expect();
    },

    async ensureMarkedMerged(pr) {
      for (const delayMs of [0, ...NOTICE_DELAYS_MS]) {
        await client.clock.sleep(delayMs);
        const status = (await readPullRequest(client, pr))?.status;
        if (status !== 'active') return status === 'completed';
      }
      return false;
    },
  };
}
