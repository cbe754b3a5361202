import type { EventDraft, LaneEvent } from '../domain/events.ts';
import type { CommitSha, PrId, RowId, RunId, TreeHash } from '../domain/ids.ts';
import type { GateName } from '../domain/inputs.ts';
import type { LandingPlan } from '../domain/plans.ts';
import type { NewRow, Row } from '../domain/rows.ts';
import type { Certificate, CertificateKey, Run } from '../domain/runs.ts';
import type { FlakeView } from '../domain/views.ts';
import type { EventFeed } from './engine.ts';
import type { Notes } from './notes.ts';

/** The lists hold only this process's rows: what an earlier `run` left stays dormant until it is adopted. */
export interface RowReader {
  owns(id: RowId): boolean;
  get(id: RowId): Row;
  latest(pr: PrId): Row | null;
  /** The latest row that was asked for, or pinned to, this head. */
  latestAt(pr: PrId, head: CommitSha): Row | null;
  /** The same PR's rows before this one, newest first. */
  before(row: Row, limit: number): Row[];
  /** The last row that was added. */
  newest(): Row | null;
  /** In queue order. */
  list(state: 'waiting' | 'not_ready', limit?: number): readonly Row[];
  /** How many have not ended. */
  count(): number;
  /** Those that failed or were dequeued after that event, and whose PR has not been queued since. */
  withdrawnAfter(seq: number): Row[];
}

export interface RowTable extends RowReader {
  insert(row: NewRow): Row;
  update(row: Row): void;
  adopt(id: RowId): void;
}

export interface RunTable {
  /** A new run is live: it bears on waiting rows, and is loaded at the next start. */
  save(run: Run): void;
  get(id: RunId): Run | null;
  retire(id: RunId): void;
  live(): Run[];
  /** Of any gate. */
  onInputs(inputs: TreeHash): Run[];
  idsWith(row: RowId): RunId[];
}

export interface CertificateTable {
  save(key: CertificateKey, certificate: Certificate): void;
  revoke(key: CertificateKey): void;
  get(key: CertificateKey): Certificate | null;
  /** Of a whole tree, under any gate settings, for looking back. */
  latest(tree: TreeHash): Certificate | null;
}

export interface PlanTable {
  /** An open plan is one that the branch may still show more of. */
  save(plan: LandingPlan, open: boolean): void;
  open(): LandingPlan[];
  noteCommit(commit: CommitSha, plan: number): void;
  /** The plan whose write put this commit on the branch. */
  behind(commit: CommitSha): LandingPlan | null;
}

export interface FlakeTable {
  /** False if this test was already known to flake on this tree. */
  add(flake: { test: string; tree: TreeHash; atMs: number }): boolean;
  has(test: string): boolean;
  list(test?: string): Omit<FlakeView, 'came_in_with' | 'gate'>[];
}

/** What each gate has for itself. */
export interface GateStore {
  readonly flakes: FlakeTable;
  readonly notes: Notes;
}

export interface LaneStore {
  /** All or nothing, and on disk when it returns. May be nested. */
  transaction<T>(work: () => T): T;
  append(event: EventDraft): LaneEvent;
  eventsOf(row: RowId): LaneEvent[];
  nextId(kind: 'batch' | 'run' | 'plan'): number;
  readonly events: EventFeed;
  readonly rows: RowTable;
  readonly runs: RunTable;
  readonly certificates: CertificateTable;
  readonly plans: PlanTable;
  readonly notes: Notes;
  ofGate(name: GateName): GateStore;
}

export interface Store {
  readonly events: EventFeed;
  notes(scope: string): Notes;
  /** `owner` tells one `run` from another, and all of them from the daemon. */
  lane(name: string, owner: string): LaneStore;
  close(): void;
}
