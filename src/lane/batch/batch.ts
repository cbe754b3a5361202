import type { Actor } from 'xstate';
import type { BatchContext, BatchEvent, batchMachine } from '../../../machines/batch.ts';
import { rowsOf } from '../../domain/candidates.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import type { GateName } from '../../domain/inputs.ts';

type BatchActor = Actor<typeof batchMachine>;

/** A batch in flight. It holds no state of its own: every answer is read from the chart's snapshot. */
export class Batch {
  readonly #actor: BatchActor;

  constructor(actor: BatchActor) {
    this.#actor = actor;
  }

  get id(): BatchId {
    return this.context.batchId;
  }

  get context(): BatchContext {
    return this.#actor.getSnapshot().context;
  }

  get state(): ReturnType<BatchActor['getSnapshot']>['value'] {
    const { status, value } = this.#actor.getSnapshot();
    return status === 'active' ? value : 'settled';
  }

  get rows(): readonly RowId[] {
    const { built, assignment } = this.context;
    return built ? rowsOf(built.candidate) : assignment.rows;
  }

  /** The gate that it tests with. */
  get gate(): GateName {
    return this.context.assignment.gate;
  }

  /** It frees its slot unless the coordinator gives it more work. */
  get isIdle(): boolean {
    return this.state === 'judge' || this.state === 'settled';
  }

  /** It is landing a passed tree, or building that tree again in order to. */
  get isLanding(): boolean {
    const { state } = this;
    const builds = state === 'fetch' || state === 'bisect' || state === 'merge';
    return builds ? this.context.assignment.purpose === 'land' : state === 'land' || state === 'verify';
  }

  /** It is building or gating a candidate whose verdict is still wanted. */
  get isTesting(): boolean {
    return !this.isIdle && !this.isLanding && !this.context.stopped;
  }

  accepts(event: BatchEvent): boolean {
    return this.state !== 'settled' && this.#actor.getSnapshot().can(event);
  }

  send(event: BatchEvent): void {
    if (this.state !== 'settled') this.#actor.send(event);
  }
}
