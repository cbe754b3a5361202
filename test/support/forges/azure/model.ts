import { LANE_STATUS } from '../../../../src/domain/pulls.ts';
import type { Actor, FakePull, FakeState } from '../fake-state.ts';
import { allows } from '../world.ts';

export const PROJECT = { id: '11111111-aaaa-4aaa-8aaa-111111111111', name: 'Road Runner' };
export const REPOSITORY = { id: '22222222-aaaa-4aaa-8aaa-222222222222', name: 'app', project: PROJECT };
export const FORK = {
  id: '33333333-aaaa-4aaa-8aaa-333333333333',
  name: 'app-fork',
  project: { id: '44444444-aaaa-4aaa-8aaa-444444444444', name: 'Sandbox' },
};
export const identityOf = (name: Actor) => ({
  id: `id-of-${name}`,
  displayName: name,
  uniqueName: `${name}@example.invalid`,
});
export const descriptorOf = (name: string) => `Microsoft.IdentityModel.Claims.ClaimsIdentity;tenant\\${name}`;

export const TYPES = {
  build: { id: '0609b952-1397-4640-95ec-e00a01b2c241', displayName: 'Build' },
  status: { id: 'cbdc66da-9728-4af8-aada-9a5a32e4a226', displayName: 'Status' },
  mergeTypes: { id: 'fa4e907d-c16b-4a4c-9dfa-4916e5d171ab', displayName: 'Require a merge strategy' },
  reviewers: { id: 'fa4e907d-c16b-4a4c-9dfa-4906e5d171dd', displayName: 'Minimum number of reviewers' },
  comments: { id: 'c6a1889d-b943-4856-b76f-9e46bb6b0df2', displayName: 'Comment requirements' },
  authorEmail: { id: '77ed4bd3-b063-4689-934a-175e4d0a78d7', displayName: 'Commit author email validation' },
  fileSize: { id: '2e26e725-8201-4edd-8bf5-978563c34a80', displayName: 'File size restriction' },
};
/** The build that `upToDate` implies where no check is named. It passes at once. */
const QUICK_BUILD = 'validation';
const QUICK_BUILD_ID = 1_000_000;
const VERDICTS = {
  pending: 'running',
  passed: 'approved',
  skipped: 'approved',
  failed: 'rejected',
  aborted: 'rejected',
};

export function policy(id: number, type: { id: string }, settings: object = {}, fields: object = {}) {
  const scope = [{ repositoryId: REPOSITORY.id, refName: 'refs/heads/main', matchKind: 'Exact' }];
  return {
    id,
    type,
    isEnabled: true,
    isBlocking: true,
    isDeleted: false,
    settings: { scope, ...settings },
    ...fields,
  };
}

export type AzureModel = ReturnType<typeof createModel>;

/** What Azure DevOps keeps beyond the common state, and how it judges a pull request. */
export function createModel(state: FakeState) {
  const model = {
    /** Permission bits. Everyone may read (2) and take part in pull requests (16384); 4 is Contribute, and 8192 Manage permissions. */
    rights: { lane: 16_390, maintainer: 16_390, stranger: 16_386, admin: 24_582, bot: 16_386 } as Record<
      Actor,
      number
    >,
    /** Denied on `main` alone. */
    deniedOnMain: {} as Partial<Record<Actor, number>>,
    /** Parts of the API that the token has no scope for, such as `build`. */
    missingScopes: [] as string[],
    /** Whether people write `/<tag>` when they tag a PR. */
    signsTags: true,
    /** How many reads show a merge as queued before it is done. */
    completionReads: 0,
    completing: new Map<number, number>(),
    /** The head that a PR still shows, though its branch has moved. */
    trailing: new Map<number, string>(),
    requiredReviewers: new Map<number, { vote: number }[]>(),
    extraPolicies: [] as ReturnType<typeof policy>[],
    /** By policy id. Null: there is none yet. */
    forcedEvaluations: new Map<number, object | null>(),
    /** The PRs whose builds are older than their policy allows. Nothing runs them again unasked. */
    expired: new Set<number>(),
    lockedBranches: new Set<string>(),
    extraBuilds: [] as Record<string, unknown>[],
    activeThreads: new Set<number>(),

    pipelines() {
      const { checks = [], upToDate } = state.protection ?? {};
      const named = checks.filter((name) => name !== LANE_STATUS);
      return (named.length === 0 && upToDate ? [QUICK_BUILD] : named).map((name, at) => ({
        id: 40 + at,
        name,
      }));
    },

    policiesOn(refName: string) {
      const everywhere = policy(1, TYPES.fileSize, { scope: [{ repositoryId: REPOSITORY.id }] });
      if (refName !== 'refs/heads/main') return [everywhere];
      const rules = state.protection;
      const expiry = { queueOnSourceUpdateOnly: !rules?.upToDate, validDuration: 0 };
      return [
        everywhere,
        rules && policy(2, TYPES.comments),
        rules?.reviews && policy(3, TYPES.reviewers, { minimumApproverCount: rules.reviews }),
        (rules?.noMergeCommits || rules?.methods) &&
          policy(4, TYPES.mergeTypes, {
            allowNoFastForward: allows(rules, 'merge'),
            allowSquash: allows(rules, 'squash'),
            allowRebase: allows(rules, 'linear'),
          }),
        rules?.checks?.includes(LANE_STATUS) && policy(5, TYPES.status, { statusName: LANE_STATUS }),
        ...model.pipelines().map(({ id }) => policy(id, TYPES.build, { buildDefinitionId: id, ...expiry })),
        ...model.extraPolicies,
      ].filter(Boolean) as ReturnType<typeof policy>[];
    },

    evaluations(pull: FakePull) {
      return model
        .policiesOn(`refs/heads/${pull.target}`)
        .filter(
          ({ id, type }) =>
            ![TYPES.fileSize, TYPES.authorEmail].includes(type) && model.forcedEvaluations.get(id) !== null,
        )
        .map((configuration) => ({
          evaluationId: `${pull.number}-${configuration.id}`,
          configuration,
          ...(model.forcedEvaluations.get(configuration.id) ?? evaluate(configuration, pull)),
        }));
    },

    /** A check that a policy requires is a run of that pipeline. Any other is a status on the commit. */
    builds: () => [
      ...state.checks.flatMap((check) => {
        const definition = model.pipelines().find(({ name }) => name === check.name);
        const results = {
          passed: 'succeeded',
          failed: 'failed',
          skipped: 'partiallySucceeded',
          aborted: 'canceled',
        };
        const result = results[check.state];
        const build = {
          id: check.id,
          definition,
          sourceVersion: check.commit,
          sourceBranch: 'refs/heads/topic',
        };
        return definition ? [{ ...build, result, status: result ? 'completed' : 'inProgress' }] : [];
      }),
      ...model.extraBuilds,
    ],
    build: (id: number) =>
      id === QUICK_BUILD_ID ? { id, result: 'succeeded' } : model.builds().find((build) => build.id === id),
  };

  function evaluate({ id, type }, pull: FakePull) {
    const checkNamed = (name: string) => state.checksOn(pull.head).find((check) => check.name === name);
    const { unapproved, changesRequested, behind } = state.obstacles(pull);
    if (type === TYPES.reviewers)
      return { status: changesRequested ? 'rejected' : unapproved ? 'queued' : 'approved' };
    if (type === TYPES.comments)
      return { status: model.activeThreads.has(pull.number) ? 'rejected' : 'approved' };
    if (type === TYPES.mergeTypes) return { status: 'approved' };
    if (type === TYPES.status)
      return { status: checkNamed(LANE_STATUS)?.state === 'passed' ? 'approved' : 'queued' };
    const { name } = model.pipelines().find((pipeline) => pipeline.id === id);
    const run = name === QUICK_BUILD ? { id: QUICK_BUILD_ID, state: 'passed' } : checkNamed(name);
    if (!run) return { status: 'queued', context: null };
    const isExpired = (behind || model.expired.has(pull.number)) && VERDICTS[run.state] === 'approved';
    const context = {
      buildId: run.id,
      lastMergeSourceCommitId: pull.head,
      isExpired,
      buildIsNotCurrent: behind,
    };
    return { status: isExpired ? 'queued' : VERDICTS[run.state], context };
  }
  return model;
}
