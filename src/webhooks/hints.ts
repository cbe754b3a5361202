import type { IncomingHttpHeaders } from 'node:http';
import { type Hint, LANE_STATUS } from '../domain/pulls.ts';
import type { Sender } from './proof.ts';

// A body may have any shape, or none. What is not plain in it leads to a reading, never to the lack of one.

const OWN_COMMENT = '<!-- merge-lane:';
/** Azure dates a new comment twice, and the two need not be the same instant. */
const SAME_MOMENT_MS = 1000;

/** The value at a dotted path in the body. */
type Field = (path: string) => unknown;

interface Delivery {
  readonly aboutChecks: boolean;
  readonly pr: unknown;
  readonly isPing?: boolean;
  readonly comment: { readonly text: unknown; readonly changed: boolean } | null;
  /** The names of the statuses that it reports. */
  readonly statuses: readonly unknown[];
}

function fieldsOf(value: unknown): Field {
  return (path) =>
    path
      .split('.')
      .reduce<unknown>((at, key) => (typeof at === 'object' && at ? Reflect.get(at, key) : undefined), value);
}

function parsed(bytes: Buffer | null): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes ?? undefined));
  } catch {
    return null;
  }
}

/** Gitea's events are modelled on GitHub's. */
function fromGitHub(event: string, field: Field): Delivery {
  const checked = field(`${event}.pull_requests.length`) === 1;
  const changed = field('action') === 'edited' || field('action') === 'deleted';
  return {
    aboutChecks: /^(status|check_run|check_suite|workflow_run|workflow_job)$/.test(event),
    pr:
      field('pull_request.number') ??
      (field('issue.pull_request') ? field('issue.number') : null) ??
      (checked ? field(`${event}.pull_requests.0.number`) : null),
    isPing: event === 'ping',
    comment: event.endsWith('_comment') ? { text: field('comment.body'), changed } : null,
    statuses: event === 'status' ? [field('context')] : [],
  };
}

function fromGitLab(event: string, field: Field): Delivery {
  const builds = field('builds');
  const changed = field('object_attributes.action') === 'update';
  return {
    aboutChecks: /^(Pipeline|Job|Build) Hook$/.test(event),
    pr: field(field('object_kind') === 'merge_request' ? 'object_attributes.iid' : 'merge_request.iid'),
    comment: event.endsWith('Note Hook') ? { text: field('object_attributes.note'), changed } : null,
    // A status is a job there, in a pipeline of its own if the commit has no other.
    statuses: Array.isArray(builds) ? builds.map((build) => fieldsOf(build)('name')) : [field('build_name')],
  };
}

/** Azure names the event only in the body. */
function fromAzure(field: Field): Delivery {
  const type = field('eventType');
  const event = typeof type === 'string' ? type : '';
  const comment = fieldsOf(field('resource.comment') ?? field('resource'));
  const timeOf = (key: string): number => {
    const date = comment(key);
    return typeof date === 'string' ? Date.parse(date) : Number.NaN;
  };
  const edited = timeOf('lastContentUpdatedDate') - timeOf('publishedDate') > SAME_MOMENT_MS;
  return {
    aboutChecks: /^(build\.|ms\.vss-pipelines\.)/.test(event),
    pr: field('resource.pullRequest.pullRequestId') ?? field('resource.pullRequestId'),
    comment: event.endsWith('pullrequest-comment-event')
      ? { text: comment('content'), changed: edited || comment('isDeleted') === true }
      : null,
    statuses: [],
  };
}

function deliveryOf(forge: Sender, headers: IncomingHttpHeaders, field: Field): Delivery {
  if (forge === 'azure') return fromAzure(field);
  const event = String(headers[`x-${forge}-event`] ?? '');
  return forge === 'gitlab' ? fromGitLab(event, field) : fromGitHub(event, field);
}

/** The lane keeps its comments and statuses current, and each such write comes back as a webhook. */
function mayBeEcho({ comment, statuses }: Delivery): boolean {
  if (comment === null) return statuses.length > 0 && statuses.every((name) => name === LANE_STATUS);
  return comment.changed || (typeof comment.text === 'string' && comment.text.startsWith(OWN_COMMENT));
}

/** Null if there is nothing to read. `body` is null if it was too large to keep. */
export function hintOf(forge: Sender, headers: IncomingHttpHeaders, body: Buffer | null): Hint | null {
  const delivery = deliveryOf(forge, headers, fieldsOf(parsed(body)));
  if (delivery.isPing || mayBeEcho(delivery)) return null;
  const { aboutChecks, pr } = delivery;
  return {
    about: aboutChecks ? 'checks' : 'pulls',
    pr: typeof pr === 'number' && Number.isSafeInteger(pr) && pr > 0 ? pr : null,
  };
}
