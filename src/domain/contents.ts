import { type Commit, unmergedUnder, workIn } from './commits.ts';
import type { CommitSha, RowId } from './ids.ts';
import { sharesCommits, squashedCommits, type Unlanded } from './squashes.ts';

/** Which of the rows' commits a candidate holds, as it grows by one row at a time. */
export class Contents {
  readonly #unlanded: Unlanded;
  /** For each commit, the row that brought it. Null if the base has it through a squash. */
  readonly #broughtBy: Map<CommitSha, RowId | null>;
  /** For each commit that a row of this candidate squashed, that row's head. */
  readonly #squashedWith: Map<CommitSha, CommitSha>;

  constructor(unlanded: Unlanded, from?: Contents) {
    this.#unlanded = unlanded;
    this.#broughtBy = new Map(
      from ? from.#broughtBy : [...squashedCommits(unlanded)].map((commit) => [commit, null]),
    );
    this.#squashedWith = new Map(from ? from.#squashedWith : []);
  }

  copy(): Contents {
    return new Contents(this.#unlanded, this);
  }

  holds(head: CommitSha): boolean {
    return !this.#unlanded.commits.has(head) || this.#broughtBy.has(head);
  }

  /** For a head that it holds. Null if the base has it. */
  carrierOf(head: CommitSha): RowId | null {
    return this.#broughtBy.get(head) ?? null;
  }

  workOf(head: CommitSha): Commit[] {
    const own = [...this.#newIn(head)].flatMap((commit) => this.#unlanded.commits.get(commit) ?? []);
    return workIn(head, new Map(own.map((commit) => [commit.commit, commit])));
  }

  /** The squashed heads that this one shares commits with: those on the base, and those in the candidate. */
  squashedUnder(head: CommitSha): { onBase: Unlanded['squashes']; ahead: CommitSha[] } {
    const { commits, squashes } = this.#unlanded;
    if (squashes.length === 0 && this.#squashedWith.size === 0) return { onBase: [], ahead: [] };
    const under = unmergedUnder(head, commits);
    return {
      onBase: squashes.filter((squash) => sharesCommits(squash.head, under, commits)),
      ahead: [...new Set([...under].flatMap((commit) => this.#squashedWith.get(commit) ?? []))],
    };
  }

  add(row: RowId, { head, squash }: { head: CommitSha; squash: boolean }): void {
    for (const commit of this.#newIn(head)) {
      this.#broughtBy.set(commit, row);
      if (squash) this.#squashedWith.set(commit, head);
    }
  }

  #newIn(head: CommitSha): Set<CommitSha> {
    return unmergedUnder(head, this.#unlanded.commits, this.#broughtBy);
  }
}
