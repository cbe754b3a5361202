import { rowsOf } from './candidates.ts';
import type { RowId } from './ids.ts';
import type { GateName } from './inputs.ts';
import type { Run } from './runs.ts';

/** One piece of work for a batch: the present base plus these rows. With no rows, a check of the base. */
export interface Assignment {
  /** `land`: their tree has passed, so the batch only has to build it again. */
  readonly purpose: 'test' | 'land';
  readonly rows: readonly RowId[];
  /** The gate to test them with. */
  readonly gate?: GateName;
  /** For a probe, the only tests to run. */
  readonly probe?: readonly string[] | undefined;
  /** The first of `rows` that another batch is landing, and so is reading too. */
  readonly landing?: readonly RowId[];
  readonly why: string;
}

/** For the batch that resumes a run. */
export function assignmentOf({ candidate, scope, probe }: Run): Assignment {
  const why = 'a run that began before a restart or a reload';
  return { purpose: 'test', gate: scope?.gate, rows: rowsOf(candidate), probe, why };
}
