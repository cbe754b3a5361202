import * as z from 'zod';
import { LIMITS } from '../../domain/limits.ts';
import type { CommandComment } from '../../domain/pulls.ts';
import type { Notes } from '../../ports/notes.ts';

const HOUR_MS = 3_600_000;
/** An older comment no longer says what its author wants. */
const OLDEST_MS = 24 * HOUR_MS;
/** A comment may show in a list some time after the moment that it is dated with. */
const OVERLAP_MS = 60_000;
/** The cursor is stored only this often, since an earlier one costs no more than a longer list. */
const SAVE_GAP_MS = 10 * 60_000;
const CURSOR = 'commands';
const HANDLED = 'command/';

const Cursor = z.object({ storeId: z.string(), startMs: z.number(), completeToMs: z.number() });
type Cursor = z.infer<typeof Cursor>;

/** Which comments the lane has acted on. All times are the forge's. */
export class CommandLog {
  readonly #notes: Notes;
  readonly #storeId: string;
  #cursor: Cursor | null;
  #savedToMs = -Infinity;
  /** When each PR last got an answer that anyone can cause. */
  #answers: { readonly pr: number; readonly atMs: number }[] = [];

  constructor(notes: Notes, storeId: string) {
    const { data } = Cursor.safeParse(notes.get(CURSOR));
    this.#notes = notes;
    this.#storeId = storeId;
    // A restored database has forgotten what it acted on last, so it begins anew.
    this.#cursor = data?.storeId === storeId ? data : null;
  }

  /** Where the next reading starts. Null before the first. */
  get sinceMs(): number | null {
    return this.#cursor && this.#cursor.completeToMs - OVERLAP_MS;
  }

  isNew(comment: CommandComment, nowMs: number): boolean {
    const firstMs = Math.max(this.#cursor?.startMs ?? Infinity, nowMs - OLDEST_MS);
    // An edit brings an old comment into the list again.
    return (
      comment.createdAtMs >= Math.max(firstMs, this.sinceMs ?? 0) &&
      this.#notes.get(keyOf(comment)) === undefined
    );
  }

  noteHandled(comment: CommandComment): void {
    this.#notes.set(keyOf(comment), comment.createdAtMs);
  }

  /** Counts a refusal or a help text. False once the PR has had its share for the hour. */
  mayAnswer(pr: number, nowMs: number): boolean {
    this.#answers = this.#answers.filter(({ atMs }) => atMs > nowMs - HOUR_MS);
    if (this.#answers.filter((answer) => answer.pr === pr).length >= LIMITS.refusalsPerHour) return false;
    this.#answers.push({ pr, atMs: nowMs });
    return true;
  }

  advance(completeToMs: number): void {
    const { startMs = completeToMs, completeToMs: beforeMs = completeToMs } = this.#cursor ?? {};
    const cursor = { storeId: this.#storeId, startMs, completeToMs: Math.max(beforeMs, completeToMs) };
    const isSaveDue = cursor.completeToMs >= this.#savedToMs + SAVE_GAP_MS;
    if (isSaveDue) this.#notes.set(CURSOR, cursor);
    this.#cursor = cursor;
    if (!isSaveDue) return;
    this.#savedToMs = cursor.completeToMs;
    // Last, so that a failure of the store cannot leave a comment both forgotten and within reach.
    for (const [key, createdAtMs] of this.#notes.list(HANDLED))
      if (Number(createdAtMs) < cursor.completeToMs - OVERLAP_MS) this.#notes.delete(key);
  }
}

function keyOf({ pr, id }: CommandComment): string {
  return `${HANDLED}${pr}/${id}`;
}
