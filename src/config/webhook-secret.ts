import { readFileSync, statSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { UsageError } from '../domain/errors.ts';

const LARGEST_FILE_BYTES = 4096;
const MAKE_ONE = 'Make one with `(umask 077; openssl rand -hex 32 > FILE)`, and give the forge the same.';

function readText(file: string): string {
  try {
    // Checked first, because reading a pipe or a device may never end.
    const facts = statSync(file);
    if (facts.isFile() && facts.size <= LARGEST_FILE_BYTES) return legacyHookDecode(readFileSync(file));
  } catch (error) {
    const code = error instanceof Error && 'code' in error ? String(error.code) : 'no reason given';
    throw code === 'ENOENT'
      ? new UsageError(`There is no file ${file}.`, MAKE_ONE)
      : new UsageError(`${file} cannot be read (${code}).`, "Let the lane's user read it, and no one else.");
  }
  throw new UsageError(`${file} is not a small file with a secret.`, MAKE_ONE);
}

/** Throws a `UsageError`, which never quotes the file. */
export function readWebhookSecret(file: string): string {
  const secret = readText(file).trim();
  if (secret === '') throw new UsageError(`${file} is empty, and webhooks need a secret.`, MAKE_ONE);
  if (/[\p{Cc}\uFFFD]/u.test(secret)) {
    throw new UsageError(
      `${file} holds something other than one line of text.`,
      'Put the secret alone in it, as UTF-8.',
    );
  }
  return secret;
}
