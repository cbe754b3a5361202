import { createHash } from 'node:crypto';
import { LIMITS } from '../../domain/limits.ts';
import type { PullAuthor } from '../../domain/people.ts';
import type { Guard } from './guard.ts';
import { paragraphLines } from './markdown.ts';
import { shorten } from './words.ts';

const EMAIL = /^[^\s<>@\\]+@[^\s<>@]+$/;

// After any list markers and a task's box, and perhaps in bold.
const DEPENDS_ON =
  /^[ \t]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+){0,10}(?:\[[ x]\][ \t]+)?(\*\*|__)?depends-on(?=(?:\*\*|__)?:)/i;
/** One more than the lane accepts, so that it can tell that there are too many. */
const MOST_DEPENDS_ON_LINES = 33;
const LONGEST_DEPENDS_ON = 300;

export function descriptionOf(guard: Guard, text: string | null | undefined): string {
  return shorten(guard.report(text ?? ''), LIMITS.descriptionChars);
}

/** A line that a template left blank, or with only a hint in an HTML comment, names nothing and is left out. */
export function dependsOnIn(guard: Pick<Guard, 'report'>, text: string | null | undefined): string[] {
  return paragraphLines(text ?? '', { start: DEPENDS_ON, lenient: true })
    .map((line) => afterKey(line.replace(/<!--.*?(?:-->|$)/gs, '').trim()))
    .filter((value) => value !== '')
    .slice(0, MOST_DEPENDS_ON_LINES)
    .map((value) => shorten(guard.report(value), LONGEST_DEPENDS_ON));
}

function afterKey(line: string): string {
  const bold = DEPENDS_ON.exec(line)?.[1];
  const colon = line.indexOf(':');
  const value = line.slice(colon + 1);
  if (bold === undefined || line.slice(0, colon).endsWith(bold)) return value.trim();
  // The bold ends just after the colon, or with the line.
  if (value.startsWith(bold)) return value.slice(bold.length).trim();
  return (value.endsWith(bold) ? value.slice(0, -bold.length) : value).trim();
}

/** A short text that changes when any of these does. */
export function revisionOf(...facts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 16);
}

/** People choose their own names, and to git an angle bracket in one begins the address. */
export function authorOf(
  guard: Guard,
  account: { login: string; name: string | null | undefined; email: string | null | undefined },
): PullAuthor {
  const plain = (text: string): string => guard.line(text.replace(/[<>]/g, ' '));
  const login = plain(account.login);
  const email = guard.line(account.email ?? '');
  return { login, name: plain(account.name ?? '') || login, email: EMAIL.test(email) ? email : null };
}
