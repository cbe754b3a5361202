import type { Facts, QueuedRow, Trial } from '../domain/facts.ts';
import type { RowId } from '../domain/ids.ts';

export const BASE_BEFORE_BLAME = 'the base must pass before a suspect can be blamed';

/** Up to `size` rows from the front. A row queued `alone` gets a batch to itself, and none overtakes it. */
export function frontBatch(rows: readonly Pick<QueuedRow, 'id' | 'alone'>[], size: number): RowId[] {
  const front = rows.slice(0, size);
  const firstAlone = front.findIndex((row) => row.alone);
  return front.slice(0, firstAlone === -1 ? size : Math.max(firstAlone, 1)).map((row) => row.id);
}

/** Its rows could land now, as far as its gate goes. */
export function isUsableGreen({ result, passed, exact, rows }: Trial): boolean {
  return result === 'green' && passed && exact && rows.length > 0;
}

/** The passed candidate that would land the most rows now. */
export function landable(facts: Facts): Trial | undefined {
  return facts.trials.filter(isUsableGreen).toSorted((a, b) => b.rows.length - a.rows.length)[0];
}
