import * as z from 'zod';
import type { Setting } from '../../domain/comment-parts.ts';
import { type PrId, prName, type RowId } from '../../domain/ids.ts';
import type { BatchPull } from '../../domain/lane-state.ts';
import { isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import {
  batchPullComment,
  commitStatus,
  type Progress,
  type Shown,
  statusComment,
} from '../../domain/status-comment.ts';
import type { Notices } from '../../ports/forge.ts';
import type { Notes } from '../../ports/notes.ts';
import type { RowReader } from '../../ports/store.ts';
import type { Plans } from '../landing/plans.ts';
import type { Statuses } from '../landing/status.ts';
import type { ForgeWrite } from './forge-writes.ts';

const SHOWN = 'shown/';
const BATCH_PULL = 'batch-pr/';
const Stored = z.object({ gist: z.string(), text: z.string() });

/** A comment or a status, as it should read now. */
export interface Wanted extends Shown {
  readonly write: ForgeWrite;
  /** As it was last written. Null if it never was. */
  readonly shown: Shown | null;
  /** Its PR has not been read yet, so the text may soon be another. */
  readonly isProvisional: boolean;
}

export interface ProgressDeps {
  readonly config: Pick<LaneConfig, 'statusComment' | 'postStatus'>;
  readonly rows: RowReader;
  readonly plans: Pick<Plans, 'open'>;
  readonly notes: Notes;
  readonly notices: Pick<Notices, 'ensureComment' | 'mention'>;
  readonly statuses: Pick<Statuses, 'post'>;
  readonly batchPull: () => BatchPull | null;
  readonly settingOf: (row: Row) => Setting;
  /** Looks at the lane once, and gives a function that describes any row. */
  readonly observe: () => (row: Row) => Progress;
}

type Draft = Omit<Wanted, 'shown' | 'write'> &
  Pick<ForgeWrite, 'key' | 'what'> & { isLast: boolean; post(): Promise<void> };

/** Knows what each PR should show of its row, and what it does show. Every write sends the text of that moment. */
export class ProgressNotices {
  readonly #deps: ProgressDeps;
  readonly #shown = new Map<string, Shown>();

  constructor(deps: ProgressDeps) {
    this.#deps = deps;
    for (const [key, note] of deps.notes.list(SHOWN)) {
      const { data } = Stored.safeParse(note);
      if (data) this.#shown.set(key.slice(SHOWN.length), data);
    }
  }

  statusOf(id: RowId): ForgeWrite[] {
    const { pr, head } = this.#deps.rows.get(id);
    return this.writeFor(`status/${pr}/${head}`);
  }

  commentOn(pr: PrId): ForgeWrite[] {
    return this.writeFor(`progress/${pr}`);
  }

  /** Nothing, if the key is of another kind or is no longer wanted. */
  writeFor(key: string): ForgeWrite[] {
    const draft = this.#draftFor(key);
    return draft ? [this.#writeOf(draft)] : [];
  }

  /** Those that differ from what their PR shows, from the front of the queue. */
  outdated(): Wanted[] {
    const { config, rows, batchPull, observe } = this.#deps;
    const live =
      config.statusComment || config.postStatus ? [...rows.list('waiting'), ...rows.list('not_ready')] : [];
    const progressOf = live.length > 0 ? observe() : null;
    const batchKeys = new Set([...this.#shown.keys()].filter((key) => key.startsWith(BATCH_PULL)));
    const open = batchPull();
    if (open) batchKeys.add(BATCH_PULL + open.pr);
    const drafts = [
      ...[...batchKeys].map((key) => this.#draftFor(key)),
      ...live.flatMap((row) => {
        const progress = progressOf?.(row);
        return progress ? [this.#comment(progress), this.#status(progress)] : [];
      }),
    ].filter((draft) => draft !== null);
    return drafts
      .map((draft) => ({ ...draft, shown: this.#shown.get(draft.key) ?? null, write: this.#writeOf(draft) }))
      .filter(({ text, shown }) => text !== shown?.text);
  }

  #writeOf({ key, what }: Draft): ForgeWrite {
    const { notes } = this.#deps;
    const send = async (): Promise<void> => {
      const draft = this.#draftFor(key);
      if (!draft || (draft.text === this.#shown.get(key)?.text && !draft.isLast)) return;
      // If the reply is lost, the forge may show either text.
      this.#shown.set(key, { gist: '', text: '' });
      await draft.post();
      const shown = { gist: draft.gist, text: draft.text };
      if (!draft.isLast) {
        this.#shown.set(key, shown);
        return notes.set(SHOWN + key, shown);
      }
      // Earlier pins of the row had statuses of their own.
      const [kind, pr] = key.split('/');
      for (const other of this.#shown.keys()) {
        if (other !== key && !(other.startsWith(`${kind}/${pr}/`) && !this.#draftFor(other))) continue;
        this.#shown.delete(other);
        notes.delete(SHOWN + other);
      }
    };
    return { key, what, send };
  }

  #draftFor(key: string): Draft | null {
    const { config, rows, observe } = this.#deps;
    const [kind, pr, head] = key.split('/');
    if (key.startsWith(BATCH_PULL)) return this.#batchComment(Number(pr));
    if (kind === 'progress' && config.statusComment) {
      const row = rows.latest(Number(pr));
      return row && this.#comment(observe()(row));
    }
    const row =
      kind === 'status' && config.postStatus ? rows.latestAt(Number(pr), head as Row['head']) : null;
    return row && row.head === head ? this.#status(observe()(row)) : null;
  }

  #comment(progress: Progress): Draft | null {
    const { config, notices, settingOf, rows } = this.#deps;
    const { row } = progress;
    // A row whose merge is in doubt lives on beside its PR's next row.
    if (!config.statusComment || rows.latest(row.pr)?.id !== row.id) return null;
    const shown = statusComment(progress, settingOf(row));
    return {
      ...shown,
      ...stageOf(row),
      key: `progress/${row.pr}`,
      what: `the status comment on ${prName(row.pr)}`,
      post: () => notices.ensureComment({ pr: Number(row.pr), topic: 'progress', body: shown.text }),
    };
  }

  #status(progress: Progress): Draft | null {
    const { config, plans, statuses } = this.#deps;
    const { row, state } = progress;
    // A landing posts a status of its own, which a `pending` would undo.
    const isPlanned = (): boolean =>
      plans.open().some(({ steps }) => steps.some((step) => step.row === row.id));
    if (
      !config.postStatus ||
      (!isFinal(row) && (isPlanned() || (state === 'landing' && !progress.batchPull)))
    )
      return null;
    const status = commitStatus(progress);
    return {
      ...status,
      ...stageOf(row),
      key: `status/${row.pr}/${row.head}`,
      what: `the status of ${prName(row.pr)}`,
      post: () => statuses.post(row, status),
    };
  }

  #batchComment(pr: number): Draft | null {
    const { notices, batchPull } = this.#deps;
    const key = BATCH_PULL + pr;
    const open = batchPull();
    const reason = open?.pr === pr && open.awaits?.person ? open.awaits.reason : null;
    if (reason === null && !this.#shown.has(key)) return null;
    const shown = batchPullComment(reason, (other) => notices.mention(other));
    const post = (): Promise<void> => notices.ensureComment({ pr, topic: 'progress', body: shown.text });
    return {
      ...shown,
      key,
      what: `the comment on the batch PR #${pr}`,
      isLast: reason === null,
      isProvisional: false,
      post,
    };
  }
}

function stageOf(row: Row): Pick<Draft, 'isLast' | 'isProvisional'> {
  return { isLast: isFinal(row), isProvisional: row.target === null };
}
