import type { LaneEvent } from '../../domain/events.ts';
import { type PrId, prName } from '../../domain/ids.ts';
import type { RowView } from '../../domain/views.ts';

const KEPT_ENDED = 5000;

type Findable = Pick<RowView, 'pr' | 'title' | 'author' | 'head_branch' | 'state' | 'head_sha'>;

export function wordsOf(search: string): string[] {
  return search.normalize().toLowerCase().split(/\s+/).filter(Boolean);
}

export function matches(row: Findable, words: readonly string[]): boolean {
  const parts = [
    prName(row.pr),
    row.title,
    row.head_branch,
    row.author && `@${row.author}`,
    row.state.replace('_', ' '),
  ];
  const text = parts.join(' ').normalize().toLowerCase();
  return words.every((word) => text.includes(word) || (word.length >= 7 && row.head_sha.startsWith(word)));
}

/** The PRs whose latest row has ended, for the search. */
export class EndedRows {
  /** Oldest first. */
  readonly #rows = new Map<PrId, Findable>();

  add(event: LaneEvent): void {
    if (event.type === 'queued') this.#rows.delete(event.pr);
    if (!('row_id' in event) || !event.final || event.type === 'queued' || event.type === 'resolved') return;
    const {
      pr,
      head_sha,
      pr_title: title = null,
      pr_author: author = null,
      pr_branch: head_branch = null,
    } = event;
    this.#rows.set(pr, { pr, head_sha, title, author, head_branch, state: event.type });
    const [oldest] = this.#rows.keys();
    if (this.#rows.size > KEPT_ENDED && oldest !== undefined) this.#rows.delete(oldest);
  }

  /** Newest first. */
  matching(words: readonly string[]): PrId[] {
    return [...this.#rows.values()].flatMap((row) => (matches(row, words) ? [row.pr] : [])).reverse();
  }
}
