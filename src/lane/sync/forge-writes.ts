import {
  failureComment,
  flakeIssue,
  landedComment,
  notQueuedComment,
  supersededComment,
} from '../../domain/comments.ts';
import type { EventOf, LaneEvent } from '../../domain/events.ts';
import type { CommitSha, PrId } from '../../domain/ids.ts';
import { plainLine } from '../../domain/markdown.ts';
import type { Pull } from '../../domain/pulls.ts';
import { isFinal } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Forge, PullHost } from '../../ports/forge.ts';
import type { LaneStore } from '../../ports/store.ts';
import { labelNote } from './labels.ts';

/** Safe to repeat. */
export type ForgeWrite = () => Promise<void>;

interface Deps {
  readonly config: Pick<LaneConfig, 'label' | 'postStatus' | 'flakeIssues'>;
  readonly store: Pick<LaneStore, 'rows' | 'plans' | 'flakes' | 'notes'>;
  readonly host: Pick<PullHost, 'notices' | 'labels' | 'pulls'>;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly branch: { readonly name: string | null };
}

/** What the forge should be told about an event, in order. */
export function writesFor(deps: Deps, event: LaneEvent): ForgeWrite[] {
  const { config, store, host } = deps;
  const route = { label: config.label, path: 'row_id' in event ? store.rows.get(event.row_id).path : null };
  switch (event.type) {
    case 'queued':
      return isFinal(store.rows.get(event.row_id)) ? [] : status(deps, event, 'pending', 'Queued');
    case 'failed':
      return [
        askToQueueAgain(deps, event.pr, failureComment(event, route, host.notices.bodyLimit)),
        ...status(deps, event, 'failure', `Not landed: ${event.reason}`),
        ...unlabel(deps, event.pr, event.head_sha),
      ];
    case 'merged':
      return [...markMerged(deps, event), ...unlabel(deps, event.pr, event.head_sha)];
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
      return (config.flakeIssues ? store.flakes.list(event.test) : []).map(
        (flake) => () => host.notices.ensureIssue({ topic: `flake ${flake.test}`, ...flakeIssue(flake) }),
      );
    default:
      return [];
  }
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
  return () => comment(deps, pr, how ? `${body}\n\n${how}` : body);
}

function status(
  { config, host }: Deps,
  { pr, head_sha: commit }: { pr: PrId; head_sha: CommitSha },
  state: 'pending' | 'success' | 'failure',
  text: string,
): ForgeWrite[] {
  const description = plainLine(text, 120);
  return config.postStatus
    ? [() => host.notices.ensureStatus({ pr: Number(pr), commit, state, description })]
    : [];
}

/** Removes the label, unless it has been set again since the lane acted on it. That is a new request. */
function unlabel(deps: Deps, pr: PrId, head: CommitSha | null): ForgeWrite[] {
  const { store, host } = deps;
  const { label } = deps.config;
  if (label === null || store.notes.get(labelNote(pr)) === undefined) return [];
  const remove: ForgeWrite = async () => {
    const commit = head ?? (await readPull(deps, pr))?.head;
    const set = commit && (await host.labels.lastSet({ pr: Number(pr), head: commit }, label));
    const row = store.rows.latest(pr);
    if (set && (set.id !== store.notes.get(labelNote(pr)) || (row?.byLabel && !isFinal(row)))) return;
    await host.labels.ensureRemoved(Number(pr), label);
  };
  return [remove];
}

/** A PR that landed without a merge call of its own may still look open. */
function markMerged(deps: Deps, event: EventOf<'merged'>): ForgeWrite[] {
  const plan = deps.store.plans.behind(event.commit);
  const step = plan?.steps.find(({ row }) => row === event.row_id);
  if (!step || (plan?.mode === 'per_pr' && !step.carried)) return [];
  const pr = Number(event.pr);
  const close: ForgeWrite = async () => {
    const pull = await readPull(deps, pr);
    // A PR with newer commits stays open, because those have not landed.
    if (pull?.state !== 'open' || pull.head !== event.head_sha) return;
    if (await deps.host.pulls.ensureMarkedMerged(pr, event.commit)) return;
    await comment(deps, pr, landedComment(event.commit));
    await deps.host.pulls.ensureClosed(pr);
  };
  return [...status(deps, event, 'success', 'Landed'), close];
}
