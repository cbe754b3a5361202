import { LANE_STATUS } from '../../../../src/domain/pulls.ts';
import { git } from '../../origin.ts';
import type { Incoming } from '../api.ts';
import type { MergeWay } from '../fake-merges.ts';
import { displayName, type FakePull, type FakeState } from '../fake-state.ts';
import { type AzureModel, FORK, identityOf, REPOSITORY, TYPES } from './model.ts';
import { bySkip, list, ok, refuse, time } from './replies.ts';

const STATES = { open: 'active', merged: 'completed', closed: 'abandoned' };
const POSTED = { pending: 'pending', succeeded: 'passed', failed: 'failed' };
const NOT_FOUND = refuse(
  404,
  'GitPullRequestNotFoundException',
  'TF401180: The requested pull request was not found.',
);
const ALLOWED_BY = {
  noFastForward: (settings) => settings.allowNoFastForward || settings.useSquashMerge === false,
  squash: (settings) => settings.allowSquash || settings.useSquashMerge,
  rebase: (settings) => settings.allowRebase,
};
const creatorOf = ({ author }: FakePull) => ({
  name: displayName(author),
  email: `${author}@example.invalid`,
});
const branchOf = (ref: string) => ref.replace('refs/heads/', '');

export function pullRoutes(state: FakeState, model: AzureModel) {
  const savedOptions = new Map<number, { mergeStrategy: string; mergeCommitMessage?: string }>();
  const tagsOf = (pull: FakePull) =>
    pull.labels.map((name) => ({ id: Buffer.from(name).toString('hex'), name, active: true }));
  const pushesOf = (pull: FakePull) => pull.events.filter((event) => event.kind === 'push');
  const onPull = (route) => (request: Incoming, params) => {
    const pull = state.pulls.get(Number(params.n));
    return pull ? route(request, pull, params) : NOT_FOUND;
  };

  function shown(pull: FakePull & { checking?: boolean }) {
    const working = pull.checking || model.completing.has(pull.number);
    const conflict = pull.state === 'open' && state.obstacles(pull).conflict;
    const fork = { name: `refs/heads/${pull.branch}`, repository: { id: FORK.id } };
    return {
      pullRequestId: pull.number,
      repository: REPOSITORY,
      title: pull.title,
      description: pull.body || undefined,
      createdBy: { ...identityOf(pull.author), displayName: creatorOf(pull).name },
      status: STATES[pull.state],
      isDraft: pull.draft,
      sourceRefName: pull.fork === 'none' ? fork.name : `refs/pull/${pull.number}/source`,
      targetRefName: `refs/heads/${pull.target}`,
      forkSource: pull.fork === 'none' ? undefined : fork,
      mergeStatus: working ? 'queued' : conflict ? 'conflicts' : 'succeeded',
      lastMergeSourceCommit: { commitId: model.trailing.get(pull.number) ?? pull.head },
      lastMergeCommit: pull.mergeCommit ? { commitId: pull.mergeCommit } : undefined,
      reviewers: [
        ...pull.reviews.map((review) => ({ vote: review.state === 'approved' ? 10 : -5 })),
        ...(model.requiredReviewers.get(pull.number) ?? []).map((one) => ({ ...one, isRequired: true })),
      ],
    };
  }

  function finish(pull: FakePull) {
    model.completing.delete(pull.number);
    if (!state.obstacles(pull).conflict) state.merge(pull, wayOf(pull));
  }

  function wayOf(pull: FakePull): MergeWay {
    const { mergeStrategy, mergeCommitMessage } = savedOptions.get(pull.number) ?? {};
    if (mergeStrategy === 'rebase') return { way: state.isUpToDate(pull) ? 'fast-forward' : 'rebase' };
    const message = mergeCommitMessage ?? `Merged PR ${pull.number}: ${pull.title}\n\n${pull.body}`;
    return mergeStrategy === 'squash'
      ? { way: 'squash', message, author: creatorOf(pull) }
      : { way: 'merge', message };
  }

  function complete({ body }: Incoming, pull: FakePull) {
    // Every author here has saved the options "squash" and "delete the branch" on the PR.
    const options = { mergeStrategy: 'squash', deleteSourceBranch: true, ...body.completionOptions };
    if (
      !ALLOWED_BY[body.completionOptions?.mergeStrategy] ||
      options.bypassPolicy ||
      body.autoCompleteSetBy
    ) {
      throw new Error(`Not a merge by a named method, under the policies: ${JSON.stringify(body)}`);
    }
    if (JSON.stringify(options).length > 4000) return tooLong('encoding of the completion options');
    const pin = body.lastMergeSourceCommit?.commitId;
    if (!pin)
      return refuse(400, 'InvalidArgumentValueException', 'You must specify a valid LastMergeSourceCommit.');
    if (pin !== pull.head) {
      return refuse(409, 'GitPullRequestStaleException', 'TF401192: The source branch has been modified.');
    }
    const unmet = model
      .evaluations(pull)
      .find((one) => one.configuration.isBlocking && !['approved', 'notApplicable'].includes(one.status));
    const limits = model
      .policiesOn(`refs/heads/${pull.target}`)
      .filter(({ type }) => type === TYPES.mergeTypes);
    const forbidden = limits.some(({ settings }) => !ALLOWED_BY[options.mergeStrategy](settings));
    if (unmet || forbidden || pull.draft) {
      return refuse(403, 'GitPullRequestUpdateRejectedByPolicyException', 'A required policy is not met.');
    }
    savedOptions.set(pull.number, options);
    model.completing.set(pull.number, model.completionReads);
    const queued = ok(shown(pull));
    if (model.completionReads === 0) finish(pull);
    if (options.deleteSourceBranch && pull.fork === 'none') git(state.path, 'branch', '-D', pull.branch);
    return queued;
  }

  function threadsOf(pull: FakePull) {
    const signatures = pull.events.flatMap((event) =>
      event.kind === 'label' && model.signsTags ? [{ ...event, body: `/${event.label}` }] : [],
    );
    const system = pushesOf(pull).map((push) => ({
      ...push,
      by: 'maintainer' as const,
      body: 'Pushed',
      system: true,
    }));
    return [...pull.comments, ...signatures, ...system].map((one) => ({
      id: one.id,
      comments: [
        {
          id: 1,
          author: identityOf(one.by),
          content: one.body,
          commentType: 'system' in one ? 'system' : 'text',
          publishedDate: time(one.atMs),
          lastContentUpdatedDate: time(one.edited?.atMs ?? one.atMs),
        },
      ],
    }));
  }
  const tooLong = (what: string) => refuse(400, 'InvalidArgumentValueException', `The ${what} is too long.`);

  return {
    'GET /pullRequests': (request: Incoming) => {
      const fits = (one) =>
        ['status', 'sourceRefName', 'targetRefName'].every(
          (key) => (request.query.get(`searchCriteria.${key}`) ?? one[key]) === one[key],
        );
      const pulls = [...state.pulls.values()].reverse();
      const all = pulls.map((pull) => ({
        ...shown(pull),
        description: pull.body?.slice(0, 400) || undefined,
        labels: pull.labels.length > 0 ? tagsOf(pull) : undefined,
      }));
      return bySkip(request, all.filter(fits));
    },
    'POST /pullRequests': ({ body }: Incoming) => {
      const [branch, target] = [branchOf(body.sourceRefName), branchOf(body.targetRefName)];
      if (body.description.length > 4000) return tooLong('description');
      const same = (one: FakePull) => one.fork === 'none' && one.branch === branch && one.target === target;
      if ([...state.pulls.values()].some((one) => one.state === 'open' && same(one))) {
        return refuse(
          409,
          'GitPullRequestExistsException',
          'TF401179: An active pull request already exists.',
        );
      }
      return ok(shown(state.addPull({ branch, target, title: body.title, body: body.description })), 201);
    },
    'GET /pullRequests/:n': onPull((_, pull: FakePull) => {
      const readsLeft = model.completing.get(pull.number);
      if (readsLeft > 0) model.completing.set(pull.number, readsLeft - 1);
      else if (readsLeft === 0) finish(pull);
      return ok(shown(state.view(pull.number)));
    }),
    'PATCH /pullRequests/:n': onPull((request: Incoming, pull: FakePull) => {
      if (pull.state !== 'open') {
        return refuse(
          409,
          'GitPullRequestNotEditableException',
          'TF401181: It cannot be edited due to its state.',
        );
      }
      if (request.body.status === 'completed') return complete(request, pull);
      if (request.body.status === 'abandoned') pull.state = 'closed';
      return ok(shown(pull));
    }),
    'GET /pullRequests/:n/labels': onPull((_, pull) => list(tagsOf(pull))),
    'DELETE /pullRequests/:n/labels/:id': onPull((_, pull, { id }) => {
      state.setLabel(pull, tagsOf(pull).find((tag) => tag.id === id).name, 'lane', false);
      return { status: 204, body: '' };
    }),
    'GET /pullRequests/:n/iterations': onPull((_, pull) =>
      list(
        pushesOf(pull).map((push, at) => ({
          id: at + 1,
          createdDate: time(push.atMs),
          sourceRefCommit: { commitId: push.head },
        })),
      ),
    ),
    'GET /pullRequests/:n/iterations/:i/statuses': onPull((_, pull, { i }) => {
      const own = state.checksOn(pushesOf(pull)[i - 1].head).filter(({ name }) => name === LANE_STATUS);
      const posted = (check) => Object.keys(POSTED).find((key) => POSTED[key] === check.state);
      return list(
        own.map((one) => ({
          id: one.id,
          state: posted(one),
          description: one.summary,
          targetUrl: one.url,
          context: { name: one.name },
        })),
      );
    }),
    'POST /pullRequests/:n/iterations/:i/statuses': onPull(({ body }, pull, { i }) => {
      const commit = pushesOf(pull)[i - 1].head;
      const check = { commit, name: body.context.name, state: POSTED[body.state], summary: body.description };
      return ok({ ...body, id: state.setCheck({ ...check, url: body.targetUrl, by: 'lane' }).id });
    }),
    'GET /pullRequests/:n/threads': onPull((_, pull) => list(threadsOf(pull))),
    'POST /pullRequests/:n/threads': onPull(({ body }, pull) => {
      const [{ content }] = body.comments;
      if (content.length > 150_000) return tooLong('comment');
      if (body.status !== 'closed') model.activeThreads.add(pull.number);
      return ok({ id: state.addComment(pull, 'lane', content).id });
    }),
    'PATCH /pullRequests/:n/threads/:thread/comments/1': onPull(({ body }, pull, { thread }) => {
      const comment = pull.comments.find(({ id }) => id === Number(thread));
      if (comment.by !== 'lane')
        return refuse(403, 'CommentCannotBeUpdatedException', 'Only its author may edit it.');
      if (body.content.length > 150_000) return tooLong('comment');
      state.editComment(pull, comment, body.content);
      return ok({ id: 1 });
    }),
    'POST /pullRequests/:n/threads/:thread/comments/1/likes': onPull((_, pull, { thread }) => {
      const comment = pull.comments.find(({ id }) => id === Number(thread));
      if (!comment) return refuse(404, 'CommentNotFoundException', 'The comment does not exist.');
      state.react(comment, '+1');
      return { status: 200, body: '' };
    }),
  };
}
