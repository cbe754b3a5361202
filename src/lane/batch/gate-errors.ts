import type { RowId } from '../../domain/ids.ts';

export interface RepeatedErrors {
  readonly rows: readonly RowId[];
  /** The gate has given a verdict on the base alone since these rows first met an error. */
  readonly baseWorks: boolean;
}

/** Finds out whether a gate that keeps ending in errors is the fault of the lane or of one row. */
export class GateErrors {
  #repeated: RepeatedErrors | null = null;

  get repeated(): RepeatedErrors | null {
    return this.#repeated;
  }

  /** The gate gave a verdict on these rows. No rows means the base alone. */
  worked(rows: readonly RowId[]): void {
    const suspects = this.#repeated?.rows;
    if (!suspects) return;
    if (rows.length === 0) this.#repeated = { rows: suspects, baseWorks: true };
    else if (rows.some((row) => suspects.includes(row))) this.#repeated = null;
  }

  /** The gate used up its tries on these rows. Says whose fault that is, as far as is known. */
  keptFailing(rows: readonly RowId[]): 'lane' | 'row' | 'unknown' {
    const earlier = this.#repeated;
    if (rows.length === 0) {
      this.#repeated = earlier && { ...earlier, baseWorks: false };
      return 'lane';
    }
    const baseWorks =
      earlier !== null && earlier.baseWorks && rows.every((row) => earlier.rows.includes(row));
    const isFound = baseWorks && rows.length === 1;
    this.#repeated = isFound ? null : { rows, baseWorks };
    return isFound ? 'row' : 'unknown';
  }
}
