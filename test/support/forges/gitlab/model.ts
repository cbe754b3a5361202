import type { Check } from '../../../../src/domain/pulls.ts';
import { type Actor, displayName, type FakePull, type FakeState } from '../fake-state.ts';
import { allows, type Protection } from '../world.ts';

export const PROJECT_ID = 7;
export const FORK_ID = 8;
export const USERS = { lane: 1, maintainer: 2, stranger: 3, admin: 4, bot: 5 };
export const userOf = (name: Actor) => ({
  id: USERS[name],
  username: name,
  name: displayName(name),
  state: 'active',
});

export interface Job {
  id: number;
  name: string;
  status: string;
  allow_failure?: boolean;
  description?: string;
  failure_reason?: string;
}

export interface Pipeline {
  id: number;
  sha: string;
  ref: string;
  source: string;
  jobs: Job[];
  /** For a merged results pipeline: the head that was merged. */
  sourceSha?: string;
}

const JOB_STATUS: Record<Check['state'], string> = {
  pending: 'running',
  passed: 'success',
  failed: 'failed',
  skipped: 'skipped',
  aborted: 'canceled',
};

export function statusOf({ jobs }: Pipeline) {
  const statuses = jobs.filter((job) => !job.allow_failure).map((job) => job.status);
  if (statuses.some((status) => status === 'running' || status === 'created')) return 'running';
  const gravest = ['failed', 'canceled', 'manual'].find((status) => statuses.includes(status));
  return (
    gravest ?? (statuses.length > 0 && statuses.every((one) => one === 'skipped') ? 'skipped' : 'success')
  );
}

function methodSettings(rules: Protection) {
  const fastForward = rules.noMergeCommits || rules.methods?.includes('linear');
  if (fastForward && allows(rules, 'merge'))
    throw new Error('GitLab cannot allow both `merge` and `linear`.');
  const onlySquash = !allows(rules, fastForward ? 'linear' : 'merge');
  return {
    merge_method: fastForward ? 'ff' : rules.upToDate ? 'rebase_merge' : 'merge',
    squash_option: onlySquash ? 'always' : allows(rules, 'squash') ? 'default_off' : 'never',
  };
}

export type GitLabModel = ReturnType<typeof createModel>;

/** What GitLab keeps beyond the common state, and how it judges a merge request. */
export function createModel(state: FakeState) {
  const model = {
    /** Overrides what `protect` implies. */
    settings: {} as Record<string, unknown>,
    /** The tests' maintainer is a Developer who may merge, and their admin is GitLab's Maintainer. */
    roles: { lane: 30, maintainer: 30, stranger: 20, admin: 40, bot: 20 } as Record<Actor, number>,
    /** The rules of `main` besides "maintainers may merge". */
    mergeGrants: [
      { access_level: 40 },
      { access_level: 40, user_id: USERS.lane },
      { access_level: 40, user_id: USERS.maintainer },
    ] as object[],
    groups: new Map<number, number[]>(),
    laneMayMerge: true,
    tokenScopes: ['api'],
    /** Some versions show the list of protected branches to maintainers only. */
    hidesProtection: false,
    /** The squash option of the branch rule for `main`, which overrides the project's. */
    branchSquash: null as string | null,
    /** "Pipelines must succeed" is set on the group, and so does not show on the project. */
    groupRequiresPipeline: false,
    automaticRebase: false,
    /** Null on the free edition, which has no such settings. */
    approvalSettings: { reset_approvals_on_push: false } as object | null,
    /** Null where none is set. Only a maintainer may read it. */
    pushRule: null as Record<string, unknown> | null,
    squash: new Set<number>(),
    unresolved: new Set<number>(),
    /** Forces a merge request's `detailed_merge_status`. */
    forcedStatus: new Map<number, string>(),
    extraPipelines: [] as Pipeline[],
    /** What GitLab would have run as quick actions. */
    quickActions: [] as string[],

    project() {
      const rules = state.protection ?? {};
      return {
        id: PROJECT_ID,
        ...methodSettings(rules),
        only_allow_merge_if_pipeline_succeeds: Boolean(rules.checks?.length),
        allow_merge_on_skipped_pipeline: null as boolean | null,
        merge_trains_enabled: Boolean(rules.ownQueue),
        merge_pipelines_enabled: Boolean(rules.ownQueue),
        ...model.settings,
      };
    },

    /** A note or a review moves it only if it is over a minute old. */
    updatedAtMs: ({ changes }: FakePull) =>
      changes.reduce((ms, { atMs, indirect }) => (indirect && atMs - ms <= 60_000 ? ms : atMs), 0),

    /** The fast-forward method holds for every branch, and for a squash too. */
    isBehind: (pull: FakePull) =>
      model.project().merge_method === 'ff' ? !state.isUpToDate(pull) : state.obstacles(pull).behind,

    squashesOnMerge(pull: FakePull) {
      const option = (pull.target === 'main' && model.branchSquash) || model.project().squash_option;
      return option === 'always' || (option !== 'never' && model.squash.has(pull.number));
    },

    /** Required checks are the jobs of the project's CI. Without any, a check is a status from outside. */
    pipelinesOn(sha: string): Pipeline[] {
      const extra = model.extraPipelines.filter((pipeline) => pipeline.sha === sha);
      const posted = state.checksOn(sha);
      if (posted.length === 0) return extra;
      const defined = (state.protection?.checks ?? []).filter((name) => name !== 'merge-lane');
      const waiting = defined.filter((name) => !posted.some((check) => check.name === name));
      const jobs = [
        ...posted.map(({ id, name, summary, ...check }) => ({
          id,
          name,
          description: summary,
          status: JOB_STATUS[check.state],
        })),
        ...waiting.map((name, index) => ({ id: 1_000_000 + index, name, status: 'created' })),
      ];
      const source = defined.length > 0 ? 'push' : 'external';
      return [{ id: Number.parseInt(sha.slice(0, 6), 16), sha, ref: 'topic', source, jobs }, ...extra];
    },

    /** It stays an old head's until the new head has one. */
    headPipeline(pull: FakePull) {
      const heads = pull.events.flatMap((event) => (event.kind === 'push' ? [event.head] : []));
      const merged = (head: string) => model.extraPipelines.filter((one) => one.sourceSha === head);
      return heads.flatMap((head) => [...model.pipelinesOn(head), ...merged(head)]).at(-1);
    },

    /** The first rule that fails, in GitLab's order: the pipeline comes last. */
    detailedStatus(pull: FakePull & { checking?: boolean }) {
      if (model.forcedStatus.has(pull.number)) return model.forcedStatus.get(pull.number);
      if (pull.checking) return 'checking';
      if (pull.state !== 'open') return 'not_open';
      const obstacles = state.obstacles(pull);
      if (obstacles.changesRequested) return 'requested_changes';
      if (obstacles.unapproved) return 'not_approved';
      if (pull.draft) return 'draft_status';
      if (model.unresolved.has(pull.number)) return 'discussions_not_resolved';
      if (obstacles.conflict) return 'conflict';
      if (model.isBehind(pull) && !model.automaticRebase) return 'need_rebase';
      const project = model.project();
      const required = project.only_allow_merge_if_pipeline_succeeds || model.groupRequiresPipeline;
      if (!required || pull.target !== 'main') return 'mergeable';
      const pipeline = model.headPipeline(pull);
      if ((pipeline?.sourceSha ?? pipeline?.sha) !== pull.head) return 'ci_must_pass';
      const status = statusOf(pipeline);
      if (status === 'success' || (status === 'skipped' && project.allow_merge_on_skipped_pipeline))
        return 'mergeable';
      return status === 'running' ? 'ci_still_running' : 'ci_must_pass';
    },

    /** As an old GitLab, whose idea of a code block is not Markdown's: no block protects a line. */
    runQuickActions(text = '') {
      model.quickActions.push(...(text.replaceAll('\r', '').match(/^\/\w+/gm) ?? []));
    },
  };
  return model;
}
