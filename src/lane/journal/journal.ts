import assert from 'node:assert/strict';
import { LaneFault } from '../../domain/errors.ts';
import { ALERT_TYPES, type EventDraft } from '../../domain/events.ts';
import type { BatchId, Json, RowId } from '../../domain/ids.ts';
import { FRESH_STATE, type LaneState } from '../../domain/lane-state.ts';
import type { Logger } from '../../ports/logger.ts';
import type { LaneStore } from '../../ports/store.ts';

const OPEN_BATCH = 'batch/';

/** Some fields of the lane's stored state, as their one owner sees them. */
export interface Stored<Key extends keyof LaneState> {
  get(): Pick<LaneState, Key>;
  set(patch: Partial<Pick<LaneState, Key>>): void;
}

type JournalStore = Pick<LaneStore, 'transaction' | 'append' | 'events' | 'notes' | 'nextId'>;

/** Stores a change together with the event that reports it, and then has the coordinator decide again. */
export class Journal {
  /** Has the coordinator decide again. Changes that are not stored must call this themselves. */
  readonly changed: () => void;
  readonly #store: JournalStore;
  readonly #logger: Logger;
  readonly #owned = new Set<keyof LaneState>();
  readonly #openBatches = new Set<BatchId>();
  readonly #unstored: (() => void)[] = [];
  #state: LaneState;

  constructor(store: JournalStore, logger: Logger, changed: () => void) {
    this.changed = changed;
    this.#store = store;
    this.#logger = logger;
    this.#state = { ...FRESH_STATE, ...(store.notes.get('state') as Partial<LaneState> | undefined) };
  }

  get lastSeq(): number {
    return this.#store.events.lastSeq();
  }

  atomically<T>(work: () => T): T {
    const before = this.#state;
    try {
      return this.#store.transaction(work);
    } catch (error) {
      this.#state = before;
      throw error;
    }
  }

  /** For a fact that only this process knows, such as a verdict. If the store fails, `flush` writes it later. */
  record(write: () => void): void {
    this.#unstored.push(write);
    this.flush();
  }

  /** Stores the facts that are waiting, in order. Throws while the store still fails. */
  flush(): void {
    for (let write = this.#unstored.shift(); write; write = this.#unstored.shift()) {
      try {
        write();
      } catch (error) {
        if (error instanceof LaneFault) this.#unstored.unshift(write);
        throw error;
      }
    }
  }

  own<Key extends keyof LaneState>(...keys: Key[]): Stored<Key> {
    assert(!keys.some((key) => this.#owned.has(key)), 'each field has one owner');
    for (const key of keys) this.#owned.add(key);
    return { get: () => this.#state, set: (patch) => this.#set(patch) };
  }

  /** Returns the event's `seq`. A batch that has closed is not named, because `outcome` is its last event. */
  emit(draft: EventDraft, batchId?: BatchId): number {
    const isOpen = batchId !== undefined && this.#openBatches.has(batchId);
    const { type, seq } = this.#store.append(isOpen ? { batch_id: batchId, ...draft } : draft);
    if (ALERT_TYPES.has(type)) this.#logger.error(draft, type);
    else this.#logger.debug({ seq }, type);
    this.changed();
    return seq;
  }

  /** Stores the batch's rows, so that it gets its `outcome` even if the process dies. */
  openBatch(members: readonly RowId[]): BatchId {
    const id = this.atomically(() => {
      const next = `batch-${this.#store.nextId('batch')}`;
      this.#store.notes.set(OPEN_BATCH + next, [...members]);
      return next;
    });
    this.#openBatches.add(id);
    return id;
  }

  closeBatch(id: BatchId, summary: string): void {
    this.atomically(() => {
      this.#store.notes.delete(OPEN_BATCH + id);
      this.emit({ batch_id: id, type: 'outcome', summary });
    });
    this.#openBatches.delete(id);
  }

  /** Those that an earlier process left open. */
  unclosedBatches(): [BatchId, RowId[]][] {
    const notes = [...this.#store.notes.list(OPEN_BATCH)];
    return notes
      .map(([key, members]): [BatchId, RowId[]] => [key.slice(OPEN_BATCH.length), members as RowId[]])
      .filter(([id]) => !this.#openBatches.has(id));
  }

  #set(patch: Partial<LaneState>): void {
    if (Object.entries(patch).every(([key, value]) => this.#state[key as keyof LaneState] === value)) return;
    const state = { ...this.#state, ...patch };
    this.#store.notes.set('state', state as unknown as Json);
    this.#state = state;
    this.changed();
  }
}
