import { LIMITS } from '../../domain/limits.ts';
import type { PullAuthor } from '../../domain/people.ts';
import type { Guard } from './guard.ts';
import { shorten } from './words.ts';

const EMAIL = /^[^\s<>@\\]+@[^\s<>@]+$/;

export function descriptionOf(guard: Guard, text: string | null | undefined): string {
  return shorten(guard.report(text ?? ''), LIMITS.descriptionChars);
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
