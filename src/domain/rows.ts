import { type CommitSha, type Json, type PrId, prName, type RowId, type TreeHash } from './ids.ts';
import type { PullAuthor } from './people.ts';
import type { LabelRank, Rank } from './ranks.ts';
import type { Resolution } from './resolution.ts';

export type FinalState = 'merged' | 'failed' | 'superseded' | 'closed' | 'dequeued';

/** Why a row is `not_ready`, which decides what releases it. */
export type Wait =
  /** The forge's rules, which each poll reads again. */
  | {
      readonly kind: 'forge';
      readonly sinceMs: number;
      /** No person has to act. */
      readonly settles: boolean;
      /** Until then it is worth waiting for: by `run`, and at the front of a serialized lane. */
      readonly patientUntilMs: number;
      /** The list of open PRs will show when it is over. */
      readonly showsInList?: true;
    }
  /** It contains the head of this PR, which failed or was dequeued. */
  | { readonly kind: 'built-on'; readonly pr: PrId }
  /** Its `Depends-On` is not met. `broken`: no landing will change that. */
  | { readonly kind: 'depends'; readonly broken: boolean }
  /** It contains a commit that this rewrite of the branch removed. */
  | { readonly kind: 'purged'; readonly rewrite: number }
  /** It is part of a stack that has not been collapsed yet. */
  | { readonly kind: 'stack'; readonly settles: boolean }
  /** It was merged into its parent's branch, and shares the parent's fate. */
  | { readonly kind: 'collapsed' }
  /** Trying again unasked would only repeat the trouble. It takes `retry` or a new head. */
  | { readonly kind: 'parked' };

export interface Row {
  readonly id: RowId;
  readonly pr: PrId;
  readonly head: CommitSha;
  readonly requestedSha: CommitSha;
  /** The lane's branch when the row was queued; null until that is known. */
  readonly branch: string | null;
  /** The PR's own target when it was first read; null until then. */
  readonly target: string | null;
  readonly title: string | null;
  readonly body?: string;
  readonly author?: PullAuthor | null;
  readonly url?: string | null;
  readonly inFork?: boolean;
  /** The PR's own branch; null in a fork. */
  readonly headBranch?: string | null;
  readonly priority: number;
  readonly alone: boolean;
  readonly urgent: boolean;
  /** Where `priority` and `urgent` come from, if labels have a say. */
  readonly ranks?: { readonly requested: Rank; readonly byLabels: LabelRank } | undefined;
  /** The unlanded PRs of this lane that must be ahead of it in any candidate. */
  readonly after?: readonly PrId[] | undefined;
  /** It was once to be tested without one of those, so it now waits until they have landed. */
  readonly landsApart?: boolean;
  readonly meta: Json;
  readonly byLabel: boolean;
  readonly byCommand?: boolean;
  /** The route that asked for the merge, and that must authorize it. */
  readonly path: string | null;
  readonly queuedAtMs: number;
  /** `testing` and `landing` are not stored: they follow from the batches in flight. */
  readonly state: 'waiting' | 'not_ready' | FinalState;
  readonly reason: string;
  readonly wait: Wait | null;
  /** Work withdrawn up to this event is known not to hold the row back. */
  readonly clearedSeq: number;
  /** It may bring back the commits that were purged up to this rewrite of the branch. */
  readonly allowedRewrite?: number;
  readonly endedSeq: number | null;
  readonly onBranch: boolean;
  /** The unlanded PRs that it last clashed with. */
  readonly clashedWith: readonly PrId[];
  /** The red base, as the red gate sees it, on which it has had its one try alone. */
  readonly triedOn: TreeHash | null;
  /** Noted before the lane adds a merge to the PR's branch, so that the new head is known for its own. */
  readonly expects: {
    readonly merging: CommitSha;
    readonly tree: TreeHash;
    /** The stacked row whose head that is; null when it is the base. */
    readonly child: { readonly row: RowId; readonly sinceMs: number } | null;
    readonly resolved?: readonly Resolution[];
  } | null;
  /** The rows of its stack that were merged into its branch. */
  readonly carries: readonly RowId[];
}

export type NewRow = Omit<Row, 'id'>;

export function newRow(start: Pick<Row, 'pr' | 'head' | 'branch' | 'queuedAtMs' | 'clearedSeq'>): NewRow {
  return {
    ...start,
    requestedSha: start.head,
    target: null,
    title: null,
    priority: 0,
    alone: false,
    urgent: false,
    meta: null,
    byLabel: false,
    path: null,
    state: 'waiting',
    reason: '',
    wait: null,
    endedSeq: null,
    onBranch: false,
    clashedWith: [],
    triedOn: null,
    expects: null,
    carries: [],
  };
}

export function describeRow(row: Row): string {
  return `${prName(row.pr)} is ${row.state.replace('_', ' ')}: ${row.reason}`;
}

/** It is held back by something other than checks that are on their way. */
export function needsAction({ wait }: Row): boolean {
  return wait !== null && !(wait.kind === 'forge' && wait.settles);
}

/** Only `retry` or a new head releases it. */
export function awaitsRetry({ wait }: Pick<Row, 'wait'>): boolean {
  return wait?.kind === 'parked' || wait?.kind === 'built-on' || wait?.kind === 'purged';
}

/** Whether an event says that its row's head is on the branch, whoever put it there. */
export function reachedBranch(event: { readonly type: string; readonly on_branch?: boolean }): boolean {
  return event.type === 'merged' || (event.type === 'closed' && event.on_branch === true);
}

export function isFinal(row: Row): boolean {
  return row.state !== 'waiting' && row.state !== 'not_ready';
}

export function goesAlone(row: Row): boolean {
  return row.alone || row.urgent;
}

export function inQueueOrder(a: Row, b: Row): number {
  return Number(b.urgent) - Number(a.urgent) || b.priority - a.priority || a.id - b.id;
}

export function isPatient(row: Row, nowMs: number): boolean {
  return row.wait?.kind === 'forge' && row.wait.patientUntilMs > nowMs;
}

export function settlesByItself(row: Row, nowMs: number): boolean {
  if (row.wait?.kind === 'stack') return row.wait.settles;
  return row.wait?.kind === 'forge' && row.wait.settles && isPatient(row, nowMs);
}
