import { type Candidate, rowsOf } from '../../domain/candidates.ts';
import type { CommitSha, RowId, TreeHash } from '../../domain/ids.ts';
import { Claims, type GateName, type InputRules } from '../../domain/inputs.ts';
import type { Row } from '../../domain/rows.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Gates, LaneGate } from './gates.ts';

interface Touch {
  readonly head: CommitSha;
  readonly gates: ReadonlySet<GateName>;
  /** The head had not been fetched, so any gate may be affected. */
  readonly isGuess: boolean;
}

interface Deps {
  readonly config: InputRules;
  readonly gates: Gates;
  readonly repository: Pick<Repository, 'changedPaths'>;
  readonly changed: () => void;
}

/**
 * The gates whose inputs each row changes. This only steers the runs: a landing hashes its own tree, so a wrong answer
 * costs time and nothing else. A restart works it out again.
 */
export class RowGates {
  readonly #deps: Deps;
  readonly #every: ReadonlySet<GateName>;
  readonly #touches = new Map<RowId, Touch>();
  #lastUnpassed: TreeHash | null = null;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#every = new Set(deps.gates.all.map(({ name }) => name));
  }

  /** Undefined until the row has been read. */
  of(row: RowId): ReadonlySet<GateName> | undefined {
    return this.#deps.gates.isPlain ? this.#every : this.#touches.get(row)?.gates;
  }

  needsReading({ id, head }: Row): boolean {
    return !this.#deps.gates.isPlain && this.#touches.get(id)?.head !== head;
  }

  async read(base: CommitSha, rows: readonly Row[], fetched: readonly CommitSha[]): Promise<void> {
    const { config, repository, changed } = this.#deps;
    const due = rows.filter((row) => this.needsReading(row) || this.#touches.get(row.id)?.isGuess);
    if (due.length === 0) return;
    const claims = new Claims(config);
    const found: [RowId, Touch][] = [];
    for (const { id, head } of due) {
      const isGuess = !fetched.includes(head);
      const gates = isGuess
        ? this.#every
        : new Set(claims.touchedBy(await repository.changedPaths(base, head)));
      found.push([id, { head, gates, isGuess }]);
    }
    // All at once, so that rows which came together are tested together.
    for (const [id, touch] of found) this.#touches.set(id, touch);
    changed();
  }

  /**
   * A candidate that was to land lacks these gates' certificates. Once, a race explains that. A second time, its rows
   * affect each other beyond their own paths, as when git carries one's edit along with the other's rename.
   */
  noteUnpassed(candidate: Candidate, lacking: readonly LaneGate[]): void {
    const isRepeat = this.#lastUnpassed === candidate.tree;
    this.#lastUnpassed = isRepeat ? null : candidate.tree;
    if (!isRepeat) return;
    const rows = rowsOf(candidate);
    for (const row of rows) {
      const touch = this.#touches.get(row);
      const gates = new Set([...(touch?.gates ?? []), ...lacking.map(({ name }) => name)]);
      if (touch) this.#touches.set(row, { ...touch, gates, isGuess: false });
    }
    for (const { evidence } of lacking) evidence.dropGreensWith(rows);
  }

  forget(row: RowId): void {
    this.#touches.delete(row);
  }
}
