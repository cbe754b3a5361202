import type { PrId } from '../../domain/ids.ts';
import type { Landing } from '../../domain/landing-mode.ts';
import type { Pull } from '../../domain/pulls.ts';
import type { Pulls } from '../../ports/forge.ts';
import { onceEach, readEach } from '../shared/lists.ts';
import type { Client } from './client.ts';
import { inertText, inertTitle } from './inert.ts';
import { detailsOf, isFromFork, Listed, pullOf, readMergeRequest, summaryOf } from './merge-request.ts';
import { readProject } from './project.ts';
import { listedRevision } from './revision.ts';

// GitLab notices in the background that a head has reached its target.
const NOTICE_DELAYS_MS = [250, 750, 2000, 4000];

export async function readPulls(
  client: Client,
  prs: readonly PrId[],
  landing?: Landing['mode'],
): Promise<Map<PrId, Pull>> {
  if (prs.length === 0) return new Map();
  // Once the project has been read, a 404 is about the merge request alone.
  const project = await readProject(client);
  return readEach(prs, async (pr) => {
    const request = await readMergeRequest(client, pr);
    return request && pullOf(client, request, project, landing);
  });
}

export function createPulls(client: Client): Pulls {
  const { api, project } = client;

  function listOpen(filter: { sourceBranch?: string; targetBranch?: string } = {}): Promise<Listed[]> {
    return client.list('a list of merge requests', Listed, (paging) =>
      api.MergeRequests.all({ projectId: project, state: 'opened', sort: 'asc', ...filter, ...paging }),
    );
  }

  return {
    async listOpen() {
      const requests = await listOpen();
      const listedAtMs = client.guard.forgeTimeMs();
      client.listedAtMs = listedAtMs;
      const pulls = requests.flatMap((request) => {
        if (!request.sha) return [];
        const revision = listedRevision(request, listedAtMs);
        return { ...summaryOf(request, request.sha), ...detailsOf(client, request), revision };
      });
      return onceEach(pulls);
    },

    async ensureOpen({ branch, target, title, body }) {
      const find = async (): Promise<Listed | undefined> =>
        (await listOpen({ sourceBranch: branch, targetBranch: target })).find((open) => !isFromFork(open));
      const existing = await find();
      if (existing) return existing.iid;
      const options = { description: inertText(body), squash: false, removeSourceBranch: false };
      const call = api.MergeRequests.create(project, branch, target, inertTitle(title), options);
      const answer = await client.ask('a new merge request', call);
      const raced = answer.status === 409 ? await find() : undefined;
      return (raced ?? answer.as(Listed)).iid;
    },

    async ensureClosed(pr) {
      if ((await readMergeRequest(client, pr))?.state !== 'opened') return;
      const call = api.MergeRequests.edit(project, pr, { stateEvent: 'close' });
      (await client.ask(`closing !${pr}`, call)).expect();
    },

    async ensureMarkedMerged(pr) {
      for (const delayMs of [0, ...NOTICE_DELAYS_MS]) {
        await client.clock.sleep(delayMs);
        const state = (await readMergeRequest(client, pr))?.state;
        if (state !== 'opened' && state !== 'locked') return state === 'merged';
      }
      return false;
    },
  };
}
