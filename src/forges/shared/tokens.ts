import { readFile, stat } from 'node:fs/promises';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { LaneFault, messageOf, UsageError } from '../../domain/errors.ts';
import type { Secrets, TokenSource } from '../../ports/secrets.ts';
import { remembered } from './lists.ts';

const LARGEST_FILE_BYTES = 64 * 1024;
// Anything else cannot go into a header, and the error for that would repeat the value.
const ONE_TOKEN = /^[\x21-\x7e]+$/;

export function fixedToken(value: string, origin: string, secrets: Secrets): TokenSource {
  const token = value.trim();
  secrets.learn(token);
  if (!ONE_TOKEN.test(token)) {
    throw new UsageError(
      `${origin} is not a token: it has a space, a line break or a character outside ASCII.`,
      'Set it to the token alone.',
    );
  }
  return { current: async () => token, forget: () => {} };
}

export function fileToken(file: string, secrets: Secrets): TokenSource {
  const remedy = `Put the token alone in ${file}, readable by the lane's user. No restart is needed.`;
  let token: string | null = null;
  return {
    async current() {
      if (token !== null) return token;
      const text = await readSecretFile(file, remedy);
      if (text === '') throw new LaneFault('auth', `The token file ${file} is empty.`, remedy);
      if (!ONE_TOKEN.test(text)) {
        throw new LaneFault('auth', `The token file ${file} holds something other than one token.`, remedy);
      }
      secrets.learn(text);
      token = text;
      return token;
    },
    forget() {
      token = null;
    },
  };
}

/** For reading the lane's own account: a new token may be another account's. */
export function oncePerToken<T>(tokens: TokenSource, read: () => Promise<T>): () => Promise<T> {
  const readFor = remembered<string | null, T>(read);
  return async () => readFor(await tokens.current());
}

/** The trimmed text of a small file that holds a credential. */
export async function readSecretFile(file: string, remedy: string): Promise<string> {
  try {
    // Checked first, because reading a pipe or a device may never end.
    const facts = await stat(file);
    if (!facts.isFile()) throw new Error('it is not a regular file');
    if (facts.size > LARGEST_FILE_BYTES) throw new Error('it is too large to be a credential');
    const text = legacyHookDecode(await readFile(file));
    if (text.includes('\0')) throw new Error('it is not UTF-8, or UTF-16 with a byte-order mark');
    return text.replaceAll('\r\n', '\n').trim();
  } catch (error) {
    throw new LaneFault('auth', `Cannot read ${file}: ${messageOf(error)}`, remedy);
  }
}
