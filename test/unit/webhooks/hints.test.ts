import { expect, test } from 'vitest';
import { hintOf } from '../../../src/webhooks/hints.ts';

const pulls = (pr: number | null = null) => ({ about: 'pulls', pr });
const checks = (pr: number | null = null) => ({ about: 'checks', pr });
const OWN = '<!-- merge-lane:status -->\n\nQueued';
const comment = (action: string, body: string) => ({
  action,
  issue: { number: 7, pull_request: {} },
  comment: { body },
});
const note = (action: string, note: string) => ({
  object_kind: 'note',
  object_attributes: { action, note },
  merge_request: { iid: 7 },
});
const azureComment = (more: object) => ({
  eventType: 'ms.vss-code.git-pullrequest-comment-event',
  resource: {
    pullRequest: { pullRequestId: 7 },
    comment: {
      content: '/lane merge',
      publishedDate: '2025-01-01T00:00:00Z',
      lastContentUpdatedDate: '2025-01-01T00:00:00.02Z',
      ...more,
    },
  },
});

test.each([
  ['github', 'pull_request', { action: 'edited', pull_request: { number: 7 } }, pulls(7)],
  ['github', 'pull_request', { pull_request: { number: '7' } }, pulls()],
  ['github', 'pull_request', { pull_request: { number: -1 } }, pulls()],
  ['github', 'push', {}, pulls()],
  ['github', 'ping', {}, null],
  ['github', 'issue_comment', comment('created', '/lane merge'), pulls(7)],
  ['github', 'issue_comment', { action: 'created', issue: { number: 7 } }, pulls()],
  ['github', 'issue_comment', comment('created', `> ${OWN}`), pulls(7)],
  ['github', 'issue_comment', comment('created', OWN), null],
  ['github', 'issue_comment', comment('deleted', 'x'), null],
  ['github', 'check_run', { check_run: { pull_requests: [{ number: 7 }] } }, checks(7)],
  ['github', 'check_suite', { check_suite: { pull_requests: [{ number: 7 }, { number: 8 }] } }, checks()],
  ['github', 'status', { context: 'merge-lane' }, null],
  ['gitea', 'issue_comment', comment('edited', '/lane merge'), null],
  ['gitea', 'pull_request_approved', { action: 'reviewed', pull_request: { number: 7 } }, pulls(7)],
  ['gitea', 'status', { context: 'ci' }, checks()],
  ['gitea', 'workflow_job', null, checks()],
  [
    'gitlab',
    'Merge Request Hook',
    { object_kind: 'merge_request', object_attributes: { iid: 7, action: 'update' } },
    pulls(7),
  ],
  ['gitlab', 'Note Hook', note('create', '/lane merge'), pulls(7)],
  ['gitlab', 'Note Hook', note('update', '/lane merge'), null],
  ['gitlab', 'Note Hook', note('create', OWN), null],
  [
    'gitlab',
    'Pipeline Hook',
    { object_attributes: { iid: 99 }, builds: [{ name: 'merge-lane' }, { name: 'ci' }] },
    checks(),
  ],
  ['gitlab', 'Pipeline Hook', { builds: [] }, checks()],
  ['gitlab', 'Pipeline Hook', { builds: [{ name: 'merge-lane' }] }, null],
  ['gitlab', 'Job Hook', { build_name: 'merge-lane' }, null],
  ['azure', '', { eventType: 'git.pullrequest.updated', resource: { pullRequestId: 7 } }, pulls(7)],
  ['azure', '', { eventType: 'build.complete' }, checks()],
  ['azure', '', azureComment({}), pulls(7)],
  ['azure', '', azureComment({ content: OWN }), null],
  ['azure', '', azureComment({ isDeleted: true }), null],
  ['azure', '', azureComment({ lastContentUpdatedDate: '2025-01-01T00:05:00Z' }), null],
] as const)('%s: %s %j', (forge, event, body, hint) => {
  expect(hintOf(forge, { [`x-${forge}-event`]: event }, Buffer.from(JSON.stringify(body)))).toEqual(hint);
});

test.each([null, Buffer.from('payload=%7B%7D'), Buffer.from([0xff]), Buffer.alloc(0)])(
  'a body of %j goes by its header',
  (body) => {
    expect(hintOf('github', { 'x-github-event': 'status' }, body)).toEqual(checks());
    expect(hintOf('gitlab', { 'x-gitlab-event': 'Note Hook' }, body)).toEqual(pulls());
    expect(hintOf('azure', {}, body)).toEqual(pulls());
  },
);
