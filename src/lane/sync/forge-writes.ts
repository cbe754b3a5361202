import type { Setting } from '../../domain/comment-parts.ts';
import { parseCommand } from '../../domain/commands.ts';
import {
  brokenDependencyComment,
  flakeIssue,
  HELP_COMMENT,
  landedComment,
  notQueuedComment,
  refusalComment,
  resolvedComment,
  supersededComment,
} from '../../domain/comments.ts';
import type { EventOf, LaneEvent } from '../../domain/events.ts';
import { failureComment } from '../../domain/failure-comment.ts';
import { type CommitSha, type PrId, prName, type RowId } from '../../domain/ids.ts';
import { plainLine } from '../../domain/markdown.ts';
import type { Pull } from '../../domain/pulls.ts';
import { isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Forge, PullHost } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { Gates } from '../evidence/gates.ts';
import { labelNote } from './labels.ts';
import type { ProgressNotices } from './progress.ts';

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

interface SettingDeps {
  readonly config: Pick<LaneConfig, 'name' | 'dashboardUrl' | 'label' | 'commentCommands' | 'followHead'>;
  readonly host: Pick<PullHost, 'notices'>;
  readonly branch: { readonly name: string | null };
}

export interface WritesDeps extends SettingDeps {
  readonly config: SettingDeps['config'] & Pick<LaneConfig, 'flakeIssues'>;
  readonly store: Pick<LaneStore, 'rows' | 'plans' | 'notes'>;
  readonly gates: Pick<Gates, 'all'>;
  readonly host: Pick<PullHost, 'notices' | 'labels' | 'pulls' | 'commands'>;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly repository: Pick<Repository, 'describe'>;
  readonly progress: Pick<ProgressNotices, 'statusOf' | 'commentOn'>;
}

export function settingOf({ config, host, branch }: SettingDeps, row: Row | null): Setting {
  return {
    lane: config.name,
    branch: row?.branch ?? branch.name ?? 'the target branch',
    dashboardUrl: config.dashboardUrl,
    label: config.label,
    commands: config.commentCommands,
    followsHead: config.followHead && row?.byLabel === true,
    path: row?.path ?? null,
    mention: (pr) => host.notices.mention(pr),
  };
}

/** What the forge should be told about an event, in order. It is asked again for a late write. */
export function writesFor(deps: WritesDeps, event: LaneEvent): ForgeWrite[] {
  const { config, store, host, progress } = deps;
  const setting = settingOf(deps, 'row_id' in event ? store.rows.get(event.row_id) : null);
  const shown = ({ pr, row_id }: { pr: PrId; row_id: RowId }): ForgeWrite[] => [
    ...progress.statusOf(row_id),
    ...progress.commentOn(pr),
  ];
  switch (event.type) {
    // The comment waits until the PR has been read, since its first text is the one that is sent by mail.
    case 'queued':
      return progress.statusOf(event.row_id);
    case 'not_ready': {
      if (event.code !== 'bad_dependency') return shown(event);
      const topic = `dependency ${event.row_id} ${event.reason}`;
      return [
        ...shown(event),
        comment(deps, event.pr, topic, () => brokenDependencyComment(event.reason, setting)),
      ];
    }
    case 'failed':
      return [
        ...shown(event),
        askToQueueAgain(deps, event, async () =>
          failureComment(event, setting, {
            isBehind: await isBehind(deps, event),
            bodyLimit: host.notices.bodyLimit,
          }),
        ),
        ...(config.followHead ? [] : unlabel(deps, event.pr, event.head_sha)),
      ];
    case 'merged':
      return [...shown(event), ...markMerged(deps, event), ...unlabel(deps, event.pr, event.head_sha)];
    case 'resolved': {
      const note = { pr: Number(event.pr), topic: 'resolved', body: resolvedComment(event) };
      const what = `the comment on what was resolved in ${prName(event.pr)}`;
      return [{ key: `resolved/${event.pr}`, what, send: () => host.notices.ensureComment(note) }];
    }
    case 'closed':
    case 'dequeued':
      return [...shown(event), ...unlabel(deps, event.pr, event.head_sha)];
    case 'superseded': {
      const row = store.rows.latest(event.pr);
      if (row?.id !== event.row_id || !(row.byLabel || row.byCommand) || setting.followsHead)
        return shown(event);
      return [
        ...shown(event),
        askToQueueAgain(deps, event, () => supersededComment(event, setting)),
        ...(config.followHead ? [] : unlabel(deps, event.pr, event.current_sha)),
      ];
    }
    case 'ignored':
      if (!event.code.startsWith('label_')) return [];
      return [
        askToQueueAgain(deps, event, () => notQueuedComment(event.reason, setting)),
        ...unlabel(deps, event.pr, null),
      ];
    case 'command':
      return answer(deps, event, setting);
    case 'flake': {
      const gate = config.flakeIssues ? deps.gates.all.find(({ name }) => name === event.gate) : undefined;
      const id = event.gate === undefined ? event.test : `${event.gate}: ${event.test}`;
      return (gate?.learning.flakes(event.test) ?? []).map((flake) => ({
        key: `issue/${id}`,
        what: `the issue on the flaky test ${plainLine(id, 80)}`,
        send: () => host.notices.ensureIssue({ topic: `flake ${id}`, ...flakeIssue(flake) }),
      }));
    }
    default:
      return [];
  }
}

async function readPull({ forge, branch }: WritesDeps, pr: PrId): Promise<Pull | undefined> {
  return (await forge.readPulls([pr], branch.name ?? '')).get(pr);
}

type Text = () => string | Promise<string>;

/** A new topic makes a new comment, which notifies. An edit would not. */
function comment(
  { host }: WritesDeps,
  pr: PrId,
  topic: string,
  text: Text,
  key = commentKey(pr),
): ForgeWrite {
  const send = async (): Promise<void> =>
    host.notices.ensureComment({ pr: Number(pr), topic, body: await text() });
  return { key, what: `the comment on ${prName(pr)}`, send };
}

function askToQueueAgain(deps: WritesDeps, event: LaneEvent & { pr: PrId }, text: Text): ForgeWrite {
  const { label } = deps.config;
  const how = label === null ? undefined : deps.host.labels.howToSet?.(label);
  return comment(deps, event.pr, `result ${event.store_id} ${event.seq}`, async () =>
    how ? `${await text()}\n\n${how}` : text(),
  );
}

/** If the head is gone from the mirror, the advice that follows from this is at worst needless. */
async function isBehind(
  { repository }: WritesDeps,
  { head_sha: head, tree }: EventOf<'failed'>,
): Promise<boolean> {
  return tree !== undefined && (await repository.describe(head).catch(() => null))?.tree !== tree;
}

function answer(deps: WritesDeps, event: EventOf<'command'>, setting: Setting): ForgeWrite[] {
  const { pr, comment_id: id, text, seq } = event;
  if (!event.accepted)
    return [
      comment(deps, pr, `reply ${id} ${text}`, () => refusalComment(event, setting), `reply/${pr}/${seq}`),
    ];
  const reaction = {
    key: `reaction/${pr}/${id}`,
    what: `the reaction to a command on ${prName(pr)}`,
    send: () => deps.host.commands.ensureReaction({ id, pr: Number(pr) }),
  };
  const isHelp = parseCommand(text).kind === 'help';
  return isHelp ? [comment(deps, pr, 'help', () => HELP_COMMENT, `help/${pr}`), reaction] : [reaction];
}

/** Removes the label, unless it has been set again since the lane acted on it. That is a new request. */
function unlabel(deps: WritesDeps, pr: PrId, head: CommitSha | null): ForgeWrite[] {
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
function markMerged(deps: WritesDeps, event: EventOf<'merged'>): ForgeWrite[] {
  const plan = deps.store.plans.behind(event.commit);
  const step = plan?.steps.find(({ row }) => row === event.row_id);
  if (!step || (plan?.mode === 'per_pr' && !step.carried)) return [];
  const pr = Number(event.pr);
  const send = async (): Promise<void> => {
    const pull = await readPull(deps, pr);
    // A PR with newer commits stays open, because those have not landed.
    if (pull?.state !== 'open' || pull.head !== event.head_sha) return;
    if (await deps.host.pulls.ensureMarkedMerged(pr, event.commit)) return;
    await comment(deps, pr, 'landed', () => landedComment(event.commit)).send();
    await deps.host.pulls.ensureClosed(pr);
  };
  const close = {
    key: `close/${pr}`,
    replaces: [commentKey(pr)],
    what: `the closing of ${prName(pr)}`,
    send,
  };
  return [close];
}
