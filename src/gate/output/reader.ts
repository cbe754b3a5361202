import { StringDecoder } from 'node:string_decoder';
import type { Secrets } from '../../ports/secrets.ts';
import type { Shorten } from './checkout-paths.ts';
import type { Clues } from './clues.ts';
import { createTail } from './excerpt.ts';
import { createPlainTextStage } from './plain-text.ts';
import { createRedactingStage } from './redacting-stage.ts';
import { createScanner } from './scanner.ts';
import type { FailedTests } from './test-ids.ts';

export interface OutputReader {
  /** Returns the text that is ready for the log: redacted, and with no colour or control codes. */
  push(chunk: Buffer): string;
  /** Returns what was held back. */
  end(): string;
  /** The latest finished line that is not blank, for live progress. */
  lastLine(): string;
  /** Complete only after `end`. It may be empty: see `orGate`. */
  tests(): FailedTests;
  clues(): Clues;
  /** The end of the output. */
  excerpt(): string;
  /** The output around its first failure, if it shows one. */
  failureExcerpt(): string | null;
}

/** Reads a gate's output as it comes, in memory that does not grow with it. `shorten` is not applied to the log. */
export function createOutputReader(
  secrets: Secrets,
  idLimit?: number,
  shorten: Shorten = (text) => text,
): OutputReader {
  const decoder = new StringDecoder('utf8');
  // Codes go first, since a highlight in the middle of a secret would hide it from the redactor.
  const plain = createPlainTextStage();
  const redacting = createRedactingStage(secrets);
  const scanner = createScanner(idLimit);
  const tail = createTail();

  function take(redacted: string): string {
    tail.push(shorten(redacted));
    const lines = redacted.replaceAll('\r', '\n');
    scanner.push(lines);
    return lines;
  }

  return {
    push: (chunk) => take(redacting.push(plain.push(decoder.write(chunk)))),
    end() {
      const rest = take(redacting.push(plain.push(decoder.end()) + plain.end()) + redacting.end());
      scanner.end();
      return rest;
    },
    lastLine: () => tail.lastLine(),
    tests: () => scanner.tests(),
    clues: () => scanner.clues(),
    excerpt: () => tail.excerpt(),
    failureExcerpt() {
      const text = scanner.failureExcerpt();
      return text && shorten(text);
    },
  };
}
