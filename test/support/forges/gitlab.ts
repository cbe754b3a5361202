import { LANE_STATUS } from '../../../src/domain/pulls.ts';
import type { Incoming, Meaning } from './api.ts';
import { createFakeWorld } from './fake-world.ts';
import { createModel, type GitLabModel } from './gitlab/model.ts';
import { gitlabRoutes } from './gitlab/routes.ts';

const STATUS_NOTE = /^<!--.*-->\n\n\*\*merge-lane\*\*: (\w+) for (\w+)\. `(.*)`(?: \[Details\]\(<(.*)>\))?$/;
const STATES = { pending: 'pending', success: 'passed', failure: 'failed' } as const;

function classify({ method, path, body }: Incoming): Meaning {
  const [, n, rest = ''] = /\/merge_requests\/(\d+)(.*)/.exec(path) ?? [];
  const pr = n ? Number(n) : undefined;
  if (method === 'GET' || path === '/api/graphql') return { kind: 'read', pr };
  if (rest === '/merge') return { kind: 'merge', pr, pin: body.sha ?? null };
  if (rest.startsWith('/notes')) return { kind: 'comment', pr };
  return { kind: body.remove_labels ? 'label' : 'write', pr };
}

/** A project in a subgroup. `gitlab` is there for tests of GitLab's own ways. */
export async function createGitLabWorld() {
  let gitlab: GitLabModel;
  const world = await createFakeWorld({
    name: 'gitlab',
    has: { upToDate: true, ownQueue: true, labelOrder: true },
    tokenVariable: 'GITLAB_TOKEN',
    botLogin: 'bot',
    repoPath: '/acme/tools/app',
    forkPath: '/stranger/app',
    headRef: (pr) => `refs/merge-requests/${pr}/head`,
    classify,
    unauthorized: { status: 401, body: { message: '401 Unauthorized' } },
    api: (state, url) => gitlabRoutes(state, (gitlab = createModel(state)), url),
  });

  // Here the lane's status is a note, which tests for every forge must find among the statuses.
  const statusNotes = () =>
    [...world.state.pulls.values()]
      .flatMap((pull) => pull.comments)
      .flatMap((note) => (STATUS_NOTE.test(note.body) ? [STATUS_NOTE.exec(note.body)] : []));
  return {
    ...world,
    gitlab,
    comments: async (pr: number) => (await world.comments(pr)).filter((body) => !STATUS_NOTE.test(body)),
    statuses: async (commit) => [
      ...(await world.statuses(commit)),
      ...statusNotes()
        .filter(([, , sha]) => commit.startsWith(sha))
        .map(([, state, , summary, url = null]) => ({
          name: LANE_STATUS,
          state: STATES[state],
          summary,
          url,
        })),
    ],
  };
}
