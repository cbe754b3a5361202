import type { Incoming, Meaning } from './api.ts';
import { createFakeWorld } from './fake-world.ts';
import { type AzureModel, createModel, identityOf } from './azure/model.ts';
import { azureRoutes } from './azure/routes.ts';

function classify({ method, path, body }: Incoming): Meaning {
  const [, n, rest = ''] = /\/pullRequests\/(\d+)(.*)/.exec(path) ?? [];
  const pr = n ? Number(n) : undefined;
  if (method === 'GET' || path.endsWith('/wiql')) return { kind: 'read', pr };
  if (body.status === 'completed')
    return { kind: 'merge', pr, pin: body.lastMergeSourceCommit?.commitId ?? null };
  if (rest.startsWith('/threads')) return { kind: 'comment', pr };
  return { kind: rest.startsWith('/labels') ? 'label' : 'write', pr };
}

/** A project with a space in its name. `azure` is there for tests of Azure DevOps's own ways. */
export async function createAzureWorld() {
  let azure: AzureModel;
  const world = await createFakeWorld({
    name: 'azure',
    has: { upToDate: true, ownQueue: false, labelOrder: true },
    tokenVariable: 'AZURE_DEVOPS_EXT_PAT',
    botLogin: identityOf('bot').uniqueName,
    commentIdSuffix: '.1',
    repoPath: '/acme/Road%20Runner/_git/app',
    forkPath: '/acme/Sandbox/_git/app-fork',
    headRef: () => null,
    classify,
    unauthorized: {
      status: 203,
      headers: { 'content-type': 'text/html' },
      body: '<html><title>Azure DevOps Services | Sign In</title></html>',
    },
    api: (state) => azureRoutes(state, (azure = createModel(state))),
  });
  // Whether the service notices is not known, so the fake takes the harder case.
  world.state.noticesIndirectMerges = false;
  return { ...world, azure };
}
