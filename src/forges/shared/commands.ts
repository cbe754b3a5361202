import type { CommandComment } from '../../domain/pulls.ts';
import type { Guard } from './guard.ts';
import { paragraphLines } from './markdown.ts';
import { isNotice } from './topics.ts';

const COMMAND = /^[ \t]*\/lane(?=\s|$)/i;

/** The lane's notices quote logs and titles, so nothing in them is a command, whoever's account they are under. */
export function commandLines(guard: Pick<Guard, 'report'>, body: string): string[] {
  if (isNotice(body)) return [];
  return paragraphLines(body, { start: COMMAND, lenient: false }).map((line) => guard.report(line).trim());
}

/** Some forges give times in whole seconds, so the second that `sinceMs` falls in counts. */
export function isSince(createdAtMs: number, sinceMs: number): boolean {
  return createdAtMs >= Math.floor(sinceMs / 1000) * 1000;
}

export function inOrderWritten(comments: readonly CommandComment[]): CommandComment[] {
  return comments.toSorted((a, b) => a.createdAtMs - b.createdAtMs);
}
