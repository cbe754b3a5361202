import type { CommandComment, ListedPull } from '../../domain/pulls.ts';
import type { Commands } from '../../ports/forge.ts';
import { inOrderWritten, isSince } from './commands.ts';
import type { Guard } from './guard.ts';
import { mapBounded } from './lists.ts';

const MOST_ASKED_PER_CALL = 10;

export interface CommentSource {
  readonly guard: Pick<Guard, 'forgeTimeMs'>;
  /** Any cheap call, for the time on its reply. */
  ping(): Promise<unknown>;
  read(pr: number, sinceMs: number): Promise<CommandComment[]>;
  /** How many PRs one call reads. Those in `first` count, but may exceed it. */
  readsPerCall(openCount: number): number;
  /**
   * For a forge whose list tells of comments: the time of the list, if that shows no comment after `readToMs`, or else
   * null. Without it, every PR is read in turn.
   */
  readonly quietUntilMs?: (pull: ListedPull, readToMs: number) => number | null;
}

interface Progress {
  readonly pr: number;
  /** Every comment up to this time has been seen. */
  readToMs: number;
  /** As listed now, and as listed when it was last read. */
  revision: string;
  revisionRead: string | null;
  /** It was in `first`, and has not been read since. */
  asked: boolean;
  /** The number of the call that last read it, or first saw it. */
  turn: number;
  /** Given again by every call, since the caller may have failed to act on them. */
  comments: CommandComment[];
}

/** `Commands.since` for a forge whose comments can be read only one PR at a time. */
export function inRotation(source: CommentSource): Commands['since'] {
  let known = new Map<number, Progress>();
  let completeToMs = -Infinity;
  let turn = 0;

  function follow(pull: ListedPull, sinceMs: number, first: readonly number[]): Progress {
    const pr = Number(pull.pr);
    const unread = { pr, readToMs: sinceMs, revisionRead: null, asked: false, turn, comments: [] };
    const progress: Progress = { ...(known.get(pr) ?? unread), revision: pull.revision };
    progress.asked ||= first.includes(pr);
    const quietUntilMs = source.quietUntilMs?.(pull, progress.readToMs) ?? null;
    if (quietUntilMs === null) return progress;
    return { ...progress, readToMs: Math.max(progress.readToMs, quietUntilMs), revisionRead: pull.revision };
  }

  function choose(all: readonly Progress[]): Progress[] {
    const waiting = all.toSorted((a, b) => a.turn - b.turn);
    const asked = waiting.filter((one) => one.asked).slice(0, MOST_ASKED_PER_CALL);
    const others = waiting.filter((one) => !asked.includes(one));
    const changed = others.filter((one) => one.revision !== one.revisionRead);
    // The one that has waited longest goes first, so that busy PRs cannot stop the rotation.
    const next = source.quietUntilMs ? changed : [...new Set([...others.slice(0, 1), ...changed, ...others])];
    return [...asked, ...next.slice(0, Math.max(1, source.readsPerCall(all.length) - asked.length))];
  }

  return async (sinceMs, { open, first }) => {
    if (sinceMs === null) {
      await source.ping();
      completeToMs = source.guard.forgeTimeMs();
      return { comments: [], completeToMs };
    }
    turn++;
    const all = open.map((pull) => follow(pull, sinceMs, first));
    known = new Map(all.map((one) => [one.pr, one]));
    await mapBounded(choose(all), async (one) => {
      one.comments = await source.read(one.pr, sinceMs);
      one.readToMs = source.guard.forgeTimeMs();
      one.revisionRead = one.revision;
      one.asked = false;
      one.turn = turn;
    });
    const oldestMs = all.reduce((ms, one) => Math.min(ms, one.readToMs), source.guard.forgeTimeMs());
    // A PR that has just appeared starts at `sinceMs`, which the caller has set back from the last answer.
    completeToMs = Math.max(completeToMs, oldestMs);
    const comments = all.flatMap((one) => one.comments).filter((one) => isSince(one.createdAtMs, sinceMs));
    return { comments: inOrderWritten(comments), completeToMs };
  };
}
