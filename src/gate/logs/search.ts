import type { LogMatches } from '../../domain/log-views.ts';
import { literal } from '../../domain/patterns.ts';
import type { Secrets } from '../../ports/secrets.ts';
import { countLines } from '../output/plain-text.ts';

const MOST_MATCHES = 1000;

/** A match counts only if it is left after redaction, or a search could spell out a secret that was learned late. */
export async function searchText(
  pieces: AsyncIterable<string>,
  wanted: string,
  secrets: Secrets,
  signal?: AbortSignal,
): Promise<LogMatches> {
  const [next, once] = [new RegExp(literal(wanted), 'gi'), new RegExp(literal(wanted), 'i')];
  const lines: number[] = [];
  let line = 1;
  for await (const text of pieces) {
    if (signal?.aborted) break;
    let counted = 0;
    for (let found = next.exec(text); found; found = next.exec(text)) {
      const start = text.lastIndexOf('\n', found.index) + 1;
      const end = text.indexOf('\n', found.index) + 1 || text.length;
      line += countLines(text.slice(counted, start));
      counted = start;
      next.lastIndex = end;
      if (lines.at(-1) === line || !once.test(secrets.redact(text.slice(start, end)))) continue;
      if (lines.length === MOST_MATCHES) return { lines, more: true };
      lines.push(line);
    }
    line += countLines(text.slice(counted));
  }
  return { lines, more: false };
}
