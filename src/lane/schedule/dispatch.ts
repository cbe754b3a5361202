import type { BatchEvent } from '../../../machines/batch.ts';
import type { Assignment } from '../../domain/assignments.ts';
import { sameRows } from '../../domain/candidates.ts';
import type { CommitSha, RowId } from '../../domain/ids.ts';
import type { Batch } from '../batch/batch.ts';

export interface Dispatch {
  readonly events: ReadonlyMap<Batch, BatchEvent>;
  readonly newBatches: readonly Assignment[];
  /** Some of the work found no slot. */
  readonly needsSlot: boolean;
}

interface Lane {
  readonly batches: readonly Batch[];
  readonly base: CommitSha | undefined;
  readonly hasEnded: (row: RowId) => boolean;
  /** How many batches it may start. */
  readonly allowance: number;
}

/** A batch in `judge` carries on with work on its own rows. Any other work needs a free slot, like another lane's. */
export function dispatch(assignments: readonly Assignment[], lane: Lane): Dispatch {
  const events = new Map<Batch, BatchEvent>();
  const unassigned = (): Batch[] => lane.batches.filter((batch) => batch.isIdle && !events.has(batch));
  const rest = assignments.filter((assignment) => {
    const taker = takerOf(assignment, unassigned(), lane);
    if (taker) events.set(...taker);
    return !taker;
  });
  // A batch that is about to settle frees its slot first, and then all lanes decide again.
  const newBatches = unassigned().length > 0 ? [] : rest.slice(0, Math.max(0, lane.allowance));
  return { events, newBatches, needsSlot: newBatches.length < rest.length };
}

function takerOf(assignment: Assignment, idle: readonly Batch[], lane: Lane): [Batch, BatchEvent] | null {
  const { rows, purpose } = assignment;
  // A candidate that was built for one gate of several is built again, with a look at the others.
  const holdsPassedTree = (batch: Batch): boolean =>
    purpose === 'land' &&
    !batch.context.built?.scope &&
    sameRows(
      batch.rows.filter((row) => !lane.hasEnded(row)),
      rows,
    );
  const holdsRedTree = ({ context, gate, rows: held }: Batch): boolean =>
    purpose === 'test' &&
    gate === assignment.gate &&
    !assignment.probe &&
    context.result === 'red' &&
    context.built?.candidate.base === lane.base &&
    sameRows(held, rows);
  // The cheapest way comes first. The chart's guards decide whether a batch may take the event.
  const offers: [BatchEvent, readonly Batch[]][] = [
    [{ type: 'land' }, idle.filter(holdsPassedTree)],
    [{ type: 'rerun', assignment }, idle.filter(holdsRedTree)],
    [{ type: 'bisect', assignment }, idle],
  ];
  for (const [event, batches] of offers) {
    const batch = batches.find((other) => other.accepts(event));
    if (batch) return [batch, event];
  }
  return null;
}
