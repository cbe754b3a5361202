import { CLUE_CUE, type Clues, createClueBook } from './clues.ts';
import { Findings, type Place } from './findings.ts';
import { OpenRuns } from './open-runs.ts';
import { countLines } from './plain-text.ts';
import { HEADING_CUE, NO_LABEL, type Reading, readingsOf } from './prefixes.ts';
import { Source } from './source.ts';
import { createSurroundings } from './surroundings.ts';
import type { FailedTests } from './test-ids.ts';

const MOST_SOURCES = 400;

export interface Scanner {
  /** Takes plain, redacted text that ends at the end of a line, unless that line is very long. */
  push(text: string): void;
  /** What follows is complete only after this. */
  end(): void;
  tests(): FailedTests;
  clues(): Clues;
  /** In the order of the log. */
  places(): Place[];
  /** The log around the first failure, if it shows one. */
  failureExcerpt(): string | null;
}

/** Finds the failing tests in a log, whichever runners wrote it and whatever wrapped them. */
export function createScanner(limit?: number): Scanner {
  const [named, unnamed] = [new Findings(limit), new Findings()];
  const runs = new OpenRuns(limit, ({ findings, certainty }) => {
    if (!findings.ids.isEmpty()) named.include(findings);
    else if (certainty === 'stray') unnamed.include(findings);
  });
  const book = createClueBook();
  const surroundings = createSurroundings();
  /** Of the line being read: its number, and where it starts in the latest text. */
  let [line, offset] = [1, 0];
  let midLine = false;
  const cursor = {
    line: () => line,
    passage: (linesBefore: number, prefix: string) => surroundings.around(offset, linesBefore, prefix),
  };

  /** The one that was read longest ago comes first. */
  const sources = new Map<string, Source>();
  const busy = new Set<Source>();

  function sourceFor({ prefix, label }: Omit<Reading, 'text'>): Source {
    const source =
      sources.get(prefix) ??
      new Source(structuredClone(prefix), structuredClone(label), { runs, cursor, clues: book.newReader() });
    sources.delete(prefix);
    const [oldest] = sources.values();
    if (oldest && sources.size >= MOST_SOURCES) {
      oldest.end();
      sources.delete(oldest.prefix);
      busy.delete(oldest);
    }
    sources.set(source.prefix, source);
    return source;
  }

  const cues = [...sourceFor({ prefix: '', label: NO_LABEL }).cues, CLUE_CUE, HEADING_CUE];
  const cue = new RegExp(cues.map(({ source }) => source).join('|'));

  function read(text: string): void {
    const hasCue = cue.test(text);
    if (!hasCue && busy.size === 0) return;
    for (const reading of readingsOf(text)) {
      const source = hasCue ? sourceFor(reading) : sources.get(reading.prefix);
      if (source && (hasCue || busy.has(source))) {
        source.read(reading.text);
        if (source.isBusy) busy.add(source);
        else busy.delete(source);
      }
      if (source?.hasRun) return;
    }
  }

  const places = (): Place[] =>
    (named.places.length > 0 ? named : unnamed).places.toSorted((a, b) => a.line - b.line);

  return {
    push(text) {
      if (text === '') return;
      const continued = midLine;
      midLine = !text.endsWith('\n');
      surroundings.push(text);
      // Most of a large log interests no runner, and is never even split into lines.
      if (busy.size === 0 && !cue.test(text)) {
        line += countLines(text);
        return;
      }
      for (offset = 0; offset < text.length; line += 1) {
        const end = text.indexOf('\n', offset);
        if (offset > 0 || !continued) read(text.slice(offset, end === -1 ? undefined : end));
        if (end === -1) break;
        offset = end + 1;
      }
    },
    end() {
      line += 1;
      for (const source of sources.values()) source.end();
      runs.finish();
    },
    tests: () => named.ids.list(),
    clues: () => book.clues(),
    places,
    failureExcerpt: () =>
      places()
        .find(({ passage }) => passage !== null)
        ?.passage?.() ?? null,
  };
}
