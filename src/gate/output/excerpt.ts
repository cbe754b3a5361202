import { StringDecoder } from 'node:string_decoder';
import { LIMITS } from '../../domain/limits.ts';
import { cutShort } from '../../domain/sentences.ts';

const LAST_LINE_LENGTH = 500;

/** As a terminal leaves it: of a line that was drawn several times, the last drawing. */
function lastDrawings(text: string): string {
  if (!text.includes('\r')) return text;
  return text
    .split('\n')
    .map((line) => line.slice(line.lastIndexOf('\r', line.length - 2) + 1))
    .join('\n');
}

function lastBytes(text: string, limit: number): string {
  const bytes = Buffer.from(text);
  let start = Math.max(0, bytes.length - limit);
  while (((bytes[start] ?? 0) & 0xc0) === 0x80) start += 1;
  return bytes.toString('utf8', start);
}

/** The last lines of plain, redacted text, within the limits of an excerpt. */
export function excerptOf(text: string): string {
  const lines = lastDrawings(text).replaceAll('\r', '').trimEnd().split('\n');
  return lastBytes(lines.slice(-LIMITS.excerptLines).join('\n'), LIMITS.excerptBytes);
}

const LONGEST_LINE = 2000;

/** The first lines of plain, redacted text, within the limits of an excerpt. No one line may use them up. */
export function excerptFromStart(lines: readonly string[]): string {
  const start = Math.max(
    0,
    lines.findIndex((line) => line.trim() !== ''),
  );
  const shown = lines.slice(start, start + LIMITS.excerptLines).map((line) => cutShort(line, LONGEST_LINE));
  const bytes = Buffer.from(shown.join('\n')).subarray(0, LIMITS.excerptBytes);
  return new StringDecoder().write(bytes).trimEnd();
}

export interface Tail {
  push(text: string): void;
  lastLine(): string;
  excerpt(): string;
}

/** Remembers the end of a stream of plain, redacted text. */
export function createTail(): Tail {
  const kept = 2 * LIMITS.excerptBytes;
  let tail = '';
  return {
    push(text) {
      tail += text;
      if (tail.length > 2 * kept) tail = lastDrawings(tail).slice(-kept);
    },
    lastLine() {
      const text = tail.trimEnd();
      const line = text.slice(text.lastIndexOf('\n') + 1);
      const drawing = line.slice(line.lastIndexOf('\r') + 1).trim();
      return drawing.slice(0, LAST_LINE_LENGTH).replace(/[\ud800-\udbff]$/, '');
    },
    excerpt: () => excerptOf(tail),
  };
}
