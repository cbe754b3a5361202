import {
  failureComment,
  flakeIssue,
  landedComment,
  notQueuedComment,
  resolvedComment,
  supersededComment,
} from '../../domain/comments.ts';
import type { EventOf, LaneEvent } from '../../domain/events.ts';
import { type CommitSha, type PrId, prName, type RowId } from '../../domain/ids.ts';
import { plainLine } from '../../domain/markdown.ts';
import type { Pull } from '../../domain/pulls.ts';
import { isFinal } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Forge, PullHost } from '../../ports/forge.ts';
import type { LaneStore } from '../../ports/store.ts';
import { labelNote } from './labels.ts';

export interface ForgeWrite {
  /** Names what it changes on the forge, and is stored. A write replaces an unsent one with the same key. */
  readonly key: string;
  /** The keys of other unsent writes that must not arrive after it. */
  readonly replaces?: readonly string[];
  /** For people, such as "the comment on #12". */
  readonly what: string;
  /** Safe to repeat. */
  readonly send: () => Promise<void>;
}

const LABEL_KEY = 'label/';
const commentKey = (pr: PrId): string => `comment/${pr}`;

export function isLabelKey(key: string): boolean {
  return key.startsWith(LABEL_KEY);
}

interface Deps {
  readonly config: Pick<LaneConfig, 'label' | 'postStatus' | 'flakeIssues'>;
  readonly store: Pick<LaneStore, 'rows' | 'plans' | 'flakes' | 'notes'>;
  readonly host: Pick<PullHost, 'notices' | 'labels' | 'pulls'>;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly branch: { readonly name: string | null };
}

/** What the forge should be told about an event, in order. It is asked again for a late write. */
export function writesFor(deps: Deps, event: LaneEvent): ForgeWrite[] {
  const { config, store, host } = deps;
  const route = { label: config.label, path: 'row_id' in event ? store.rows.get(event.row_id).path : null };
  switch (event.type) {
    case 'queued':
      return config.postStatus && isWaiting(deps, event.row_id)
        ? status(deps, event, 'pending', 'Queued')
        : [];
    case 'failed':
      return [
        askToQueueAgain(deps, event.pr, failureComment(event, route, host.notices.bodyLimit)),
        ...status(deps, event, 'failure', `Not landed: ${event.reason}`),
        ...unlabel(deps, event.pr, event.head_sha),
      ];
    case 'merged':
      return [...markMerged(deps, event), ...unlabel(deps, event.pr, event.head_sha)];
    case 'resolved': {
      const note = { pr: Number(event.pr), topic: 'resolved', body: resolvedComment(event) };
      const what = `the comment on what was resolved in ${prName(event.pr)}`;
      return [{ key: `resolved/${event.pr}`, what, send: () => host.notices.ensureComment(note) }];
    }
    case 'closed':
      return unlabel(deps, event.pr, event.head_sha);
    case 'superseded': {
      const row = store.rows.latest(event.pr);
      if (row?.id !== event.row_id || !row.byLabel) return [];
      const body = supersededComment(event, route);
      return [askToQueueAgain(deps, event.pr, body), ...unlabel(deps, event.pr, event.current_sha)];
    }
    case 'dequeued':
      return [
        ...status(deps, event, 'failure', 'Taken out of the lane'),
        ...unlabel(deps, event.pr, event.head_sha),
      ];
    case 'ignored':
      if (!event.code.startsWith('label_')) return [];
      return [
        askToQueueAgain(deps, event.pr, notQueuedComment(event.reason)),
        ...unlabel(deps, event.pr, null),
      ];
    case 'flake':
      return (config.flakeIssues ? store.flakes.list(event.test) : []).map((flake) => ({
        key: `issue/${flake.test}`,
        what: `the issue on the flaky test ${plainLine(flake.test, 80)}`,
        send: () => host.notices.ensureIssue({ topic: `flake ${flake.test}`, ...flakeIssue(flake) }),
      }));
    default:
      return [];
  }
}

/** A landing posts a status of its own, which a late `pending` would undo. */
function isWaiting({ store }: Deps, id: RowId): boolean {
  const isLanding = store.plans.open().some(({ steps }) => steps.some(({ row }) => row === id));
  return !isLanding && !isFinal(store.rows.get(id));
}

async function readPull({ forge, branch }: Deps, pr: PrId): Promise<Pull | undefined> {
  return (await forge.readPulls([pr], branch.name ?? '')).get(pr);
}

function comment({ host }: Deps, pr: PrId, body: string): Promise<void> {
  return host.notices.ensureComment({ pr: Number(pr), topic: 'result', body });
}

function askToQueueAgain(deps: Deps, pr: PrId, body: string): ForgeWrite {
  const { label } = deps.config;
  const how = label === null ? undefined : deps.host.labels.howToSet?.(label);
  const send = (): Promise<void> => comment(deps, pr, how ? `${body}\n\n${how}` : body);
  return { key: commentKey(pr), what: `the comment on ${prName(pr)}`, send };
}

function status(
  { config, store, host }: Deps,
  { pr, head_sha: commit, row_id }: { pr: PrId; head_sha: CommitSha; row_id: RowId },
  state: 'pending' | 'success' | 'failure',
  text: string,
): ForgeWrite[] {
  // If this head has been queued again, its status is the later row's.
  if (!config.postStatus || (store.rows.latestAt(pr, commit)?.id ?? row_id) > row_id) return [];
  const description = plainLine(text, 120);
  const send = (): Promise<void> => host.notices.ensureStatus({ pr: Number(pr), commit, state, description });
  return [{ key: `status/${pr}/${commit}`, what: `the status of ${prName(pr)}`, send }];
}

/** Removes the label, unless it has been set again since the lane acted on it. That is a new request. */
function unlabel(deps: Deps, pr: PrId, head: CommitSha | null): ForgeWrite[] {
  const { store, host } = deps;
  const { label } = deps.config;
  if (label === null || store.notes.get(labelNote(pr)) === undefined) return [];
  const send = async (): Promise<void> => {
    const commit = head ?? (await readPull(deps, pr))?.head;
    const set = commit && (await host.labels.lastSet({ pr: Number(pr), head: commit }, label));
    const row = store.rows.latest(pr);
    if (set && (set.id !== store.notes.get(labelNote(pr)) || (row?.byLabel && !isFinal(row)))) return;
    await host.labels.ensureRemoved(Number(pr), label);
  };
  return [{ key: LABEL_KEY + pr, what: `the removal of the label from ${prName(pr)}`, send }];
}

/** A PR that landed without a merge call of its own may still look open. */
function markMerged(deps: Deps, event: EventOf<'merged'>): ForgeWrite[] {
  const plan = deps.store.plans.behind(event.commit);
  const step = plan?.steps.find(({ row }) => row === event.row_id);
  if (!step || (plan?.mode === 'per_pr' && !step.carried)) return [];
  const pr = Number(event.pr);
  const send = async (): Promise<void> => {
    const pull = await readPull(deps, pr);
    // A PR with newer commits stays open, because those have not landed.
    if (pull?.state !== 'open' || pull.head !== event.head_sha) return;
    if (await deps.host.pulls.ensureMarkedMerged(pr, event.commit)) return;
    await comment(deps, pr, landedComment(event.commit));
    await deps.host.pulls.ensureClosed(pr);
  };
  const close = {
    key: `close/${pr}`,
    replaces: [commentKey(pr)],
    what: `the closing of ${prName(pr)}`,
    send,
  };
  return [...status(deps, event, 'success', 'Landed'), close];
}
