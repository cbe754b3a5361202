import { createHash } from 'node:crypto';
import type { Incoming, Meaning, Response } from './api.ts';
import { createFakeWorld } from './fake-world.ts';
import { createAppRoutes } from './github/app.ts';
import { answerGraph } from './github/graph.ts';
import { BOT_LOGIN, createModel, defaultTraits, type GitHubTraits, timeOf } from './github/model.ts';
import { createRest } from './github/rest.ts';
import { completed } from './github/spec.ts';

const APP_CALL = /\/(installation|access_tokens)$/;

function classify({ method, path, body }: Incoming): Meaning {
  const pr = Number(/\/(?:pulls|issues)\/(\d+)/.exec(path)?.[1]) || undefined;
  if (method === 'GET' || path === '/api/graphql' || APP_CALL.test(path)) return { kind: 'read', pr };
  if (path.endsWith('/merge')) return { kind: 'merge', pr, pin: body.sha ?? null };
  return { kind: path.includes('/comments') ? 'comment' : path.includes('/labels') ? 'label' : 'write', pr };
}

/** The tag covers the body alone, and a 304 does not say whether a further page has come to be. */
function tagged({ method, headers }: Incoming, response: Response): Response {
  if (method !== 'GET' || response.status !== 200) return response;
  const etag = `W/"${createHash('sha1').update(JSON.stringify(response.body)).digest('hex')}"`;
  if (headers['if-none-match'] === etag) return { status: 304, headers: { etag } };
  return { ...response, headers: { ...response.headers, etag } };
}

/**
 * A GitHub with the paths of Enterprise Server. As on the real one, `upToDate` has no effect unless `checks`
 * are required too. `check` sees each REST call and its reply.
 */
export async function createGitHubWorld({
  check,
  ...given
}: Partial<GitHubTraits> & { check?: (request: Incoming, response: Response) => void } = {}) {
  const traits = { ...defaultTraits(), ...given };
  const world = await createFakeWorld({
    name: 'github',
    has: { upToDate: true, ownQueue: true, labelOrder: true },
    tokenVariable: 'GITHUB_TOKEN',
    botLogin: BOT_LOGIN,
    repoPath: '/acme/app',
    forkPath: '/stranger/app',
    headRef: (pr) => `refs/pull/${pr}/head`,
    classify,
    unauthorized: { status: 401, body: { message: 'Bad credentials' } },
    needsNoToken: ({ path }) => APP_CALL.test(path),
    api(state) {
      const model = createModel(state, traits);
      const [rest, app] = [createRest(model), createAppRoutes(model)];
      async function answer(request: Incoming) {
        const status = APP_CALL.test(request.path) ? undefined : model.lagging.shift();
        if (status) return { status, body: { message: status === 401 ? 'Bad credentials' : 'Not Found' } };
        if (request.path === '/api/graphql') return answerGraph(model, request);
        const bare = await (rest(request) ?? app(request));
        const response = bare && completed(request, bare);
        if (response) check?.(request, response);
        return response && tagged(request, response);
      }
      return async (request) => {
        const response: Response = await answer(request);
        // A reply has a second of its own, like any event. An App's token expires by the real clock.
        if (!response || APP_CALL.test(request.path)) return response;
        return {
          ...response,
          headers: { ...response.headers, date: new Date(timeOf(state.stamp())).toUTCString() },
        };
      };
    },
  });
  return { ...world, traits };
}
