import type { EventOf, LaneEvent } from '../domain/events.ts';
import type { PrId } from '../domain/ids.ts';
import type { FinalState } from '../domain/rows.ts';
import type { CertificateView, FlakeView, LaneStatus, RowReport, RowView } from '../domain/views.ts';

// What the server tells the page. The two ship together, so this is no public interface.

export interface Chart {
  readonly states: readonly { readonly name: string; readonly description: string }[];
  /** Places in `states`. Faults are left out. */
  readonly arrows: readonly { readonly from: number; readonly to: number }[];
}

export interface Overview {
  readonly k: number;
  readonly in_flight: number;
  readonly lanes: readonly {
    readonly name: string;
    readonly depth: number;
    readonly alerts: number;
    readonly paused: boolean;
    readonly slots: number;
  }[];
}

export interface QueuePage {
  readonly matches: number;
  /** From 1. */
  readonly page: number;
  readonly pages: number;
  readonly rows: readonly RowView[];
  /** The first few rows that have ended and match the search. */
  readonly ended: readonly RowView[];
}

export type RunRecord = Pick<
  EventOf<'gate'>,
  'run_id' | 'gate' | 'at' | 'tree' | 'result' | 'duration_ms' | 'prs' | 'tests' | 'tests_total' | 'reason'
> & { readonly probe: boolean };

export interface RunDetail
  extends Pick<RunRecord, 'gate' | 'tree' | 'prs' | 'tests' | 'tests_total' | 'reason'> {
  readonly base: string;
  /** For a probe, the tests that it ran. */
  readonly probed: readonly string[] | null;
  readonly result: RunRecord['result'] | 'running';
  readonly duration_ms: number | null;
  /** Null for a run that is no longer recent. */
  readonly at: string | null;
  readonly excerpt: string | null;
}

export interface Search {
  /** The red run that began it. */
  readonly id: string;
  readonly at: string;
  readonly open: boolean;
  readonly prs: readonly { readonly pr: PrId; readonly fate: FinalState | 'culprit' | null }[];
  readonly runs: readonly RunRecord[];
  /** Runs that were dropped from the middle of a long search. */
  readonly runs_omitted: number;
  readonly flaked: boolean;
}

export interface Landing {
  readonly seq: number;
  readonly at: string;
  readonly commit: string;
  readonly prs: readonly PrId[];
  /** Null until the branch is seen to hold a tree that passed. */
  readonly tree: EventOf<'certified'>['tree'] | null;
  readonly gates?: RowReport['gates'];
}

/** A row that ended without landing, or a request that was not taken. */
export interface UnlandedRow {
  readonly at: string;
  readonly pr: PrId;
  readonly state: Exclude<FinalState, 'merged'> | 'refused' | 'ignored';
  readonly reason: string;
}

export interface Figures {
  readonly landed: number;
  readonly wait_ms: number | null;
  readonly runs_per_pr: number | null;
}

export interface Series {
  readonly step_ms: number;
  readonly total: Figures;
  readonly points: readonly (Figures & { readonly at_ms: number })[];
}

export interface HistoryView {
  readonly searches: readonly Search[];
  readonly landings: readonly (Landing & { readonly certificate: CertificateView | null })[];
  readonly unlanded: readonly UnlandedRow[];
  readonly flakes: readonly Omit<FlakeView, 'trees'>[];
  readonly flakes_total: number;
  readonly titles: readonly (readonly [PrId, string | null])[];
  readonly series: Series;
}

type WithoutMeta<Each> = Each extends unknown ? Omit<Each, 'meta'> : never;
export type RowEvent = WithoutMeta<LaneEvent>;

export interface RowDetail extends Omit<RowReport, 'meta' | 'events'> {
  readonly events: readonly RowEvent[];
  /** Those of `run_ids` that have ended, and are recent. */
  readonly runs: readonly RunRecord[];
}

/** Each is one kind of server-sent event, and replaces the last of its kind. */
export interface Sections {
  /** The server's time, in milliseconds. Also the heartbeat. */
  readonly clock: number;
  readonly chart: Chart;
  readonly overview: Overview;
  /** Null if there is no lane of that name. */
  readonly lane: Omit<LaneStatus, 'rows'> | null;
  readonly queue: QueuePage;
  readonly history: HistoryView;
  readonly row: RowDetail | null;
  readonly run: RunDetail | null;
}
