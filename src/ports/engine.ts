import type { LaneEvent } from '../domain/events.ts';
import type { BatchId, PrId, RunId, TreeHash } from '../domain/ids.ts';
import type { Hint } from '../domain/pulls.ts';
import type {
  Authorization,
  AuthorizeRequest,
  Intake,
  MergeDecision,
  MergeRequest,
  RowRequest,
} from '../domain/requests.ts';
import type { Run } from '../domain/runs.ts';
import type {
  AuditView,
  CertificateView,
  FlakeView,
  LaneStatus,
  PlanView,
  RowReport,
  RowView,
} from '../domain/views.ts';
import type { LogReader } from './gate.ts';
import type { Notes } from './notes.ts';

// The engine as `run`, the socket and the dashboard see it. A request that is turned down throws a `Refusal`.

export type Unsubscribe = () => void;

/** A `store_id` that a restore ended. The events after `seq` are new to whoever followed it. */
export type EarlierId = { readonly store_id: string; readonly seq: number };

export interface EventFeed {
  readonly storeId: string;
  /** Oldest first. An event keeps the id that it was stored under. */
  readonly earlierIds: readonly EarlierId[];
  lastSeq(): number;
  /** The stored events with a `seq` above `after`, oldest first. */
  read(query: { after: number; limit: number; lane?: string }): LaneEvent[];
  /** The `after` from which `read` gives the lane's last `count` events. */
  beforeLast(count: number, lane: string): number;
  /** Called for each event, in order, once it is durable. */
  subscribe(listener: (event: LaneEvent) => void): Unsubscribe;
}

/** Asks whoever requested a merge. It rejects when nobody can be asked now, and is then called again. */
export type Authorizer = (request: AuthorizeRequest, signal: AbortSignal) => Promise<Authorization>;

export interface LaneControl {
  readonly name: string;
  /** Resolves once the rows are durable. A `pulled` row that is not taken gives an `ignored` event. */
  enqueue(rows: readonly RowRequest[], origin: 'pushed' | 'pulled'): Promise<Intake>;
  /** Gives the `ignored` event for a pulled row that was too malformed to be passed to `enqueue`. */
  ignoreMalformed(pr: PrId, reason: string): void;
  /** Looks at the repository and the waiting rows now, in place of the next poll. */
  wake(): void;
  /** A webhook has come. However many do, the lane reads only so often. */
  hint(hint: Hint): void;
  /** `ask` reaches the caller. Once it rejects, the engine's own authorizer is asked. */
  requestMerge(request: MergeRequest, ask: Authorizer): Promise<MergeDecision>;
  dequeue(pr: PrId): RowView;
  pause(reason?: string): void;
  resume(reason?: string): void;
  /** `rowLimit` lists only the front of the queue. */
  status(rowLimit?: number): LaneStatus;
  /** How many rows have not ended. */
  depth(): number;
  row(pr: PrId): RowReport;
  run(id: RunId): Run | null;
  /** Asks the remote, if the lane has not yet. Null for a `direct` lane that names none. */
  branchName(): Promise<string | null>;
  certificate(tree: TreeHash): CertificateView | null;
  flakes(): FlakeView[];
  /** The next candidate: of these rows if given, which are not queued, else of the queue. */
  plan(rows?: readonly RowRequest[]): Promise<PlanView>;
  audit(limit: number): Promise<AuditView>;
  /** Resolves when nothing more will happen without a person: all is decided, paused, blocked or red. */
  settled(): Promise<void>;
}

export interface Reloaded {
  readonly added: string[];
  readonly removed: string[];
  readonly changed: string[];
  readonly keys: string[];
  readonly needs_restart: string[];
}

/** What the socket may ask of the process around the engine. */
export interface DaemonControl {
  readonly isDraining: boolean;
  reload(): Promise<Reloaded>;
  /** Resolves when the daemon begins to stop. After `timeoutMs` it does so, whatever is still in flight. */
  drain(timeoutMs?: number): Promise<void>;
}

export interface Engine {
  readonly k: number;
  readonly lanes: readonly LaneControl[];
  readonly events: EventFeed;
  /** For the daemon's own cursors. */
  readonly notes: Notes;
  /** The name may be left out when there is one lane. */
  lane(name?: string): LaneControl;
  /** The lane of the PR at this URL. */
  laneOf(link: string): Promise<LaneControl>;
  inFlight(): number;
  cancel(batchId: BatchId): void;
  readonly logs: LogReader;
  /** Recovers what the last process left, and begins work. It does not wait for any remote. */
  start(): Promise<void>;
  /** Starts no more runs. Resolves when those in flight have ended, and what passed has landed or cannot. */
  drain(): Promise<void>;
  /** Finishes a landing in progress, stops the gates and closes the state. */
  stop(): Promise<void>;
}
