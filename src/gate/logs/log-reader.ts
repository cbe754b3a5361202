import { type FileHandle, open } from 'node:fs/promises';
import PQueue from 'p-queue';
import type { RunId } from '../../domain/ids.ts';
import type { LogFailure } from '../../domain/log-views.ts';
import { cutShort } from '../../domain/sentences.ts';
import type { LogReader, RunLogs } from '../../ports/gate.ts';
import type { Secrets } from '../../ports/secrets.ts';
import { NEWLINE, readBlock, textOf } from './blocks.ts';
import { LineIndex } from './line-index.ts';
import { searchText } from './search.ts';

const REMEMBERED_LOGS = 32;
const LONGEST_LINE = 10_000;
const MOST_CHARS = 1024 * 1024;

/** What has been worked out about one log. */
interface Known {
  readonly index: LineIndex;
  readonly indexing: PQueue;
  scan: { readonly size: number; readonly failures: Promise<LogFailure[]> } | null;
}

interface OpenLog {
  readonly file: FileHandle;
  readonly size: number;
  readonly running: boolean;
  readonly known: Known;
}

async function indexOf({ file, size, known }: OpenLog): Promise<LineIndex> {
  await known.indexing.add(() => known.index.extend(file, size));
  return known.index;
}

async function readLines(log: OpenLog, first: number, count: number, secrets: Secrets): Promise<string> {
  const { file, size, known } = log;
  let [text, line] = ['', first];
  const wanted = (): boolean => line < first + count && text.length < MOST_CHARS;
  while (wanted()) {
    const offset = await known.index.offsetOf(file, line);
    const block = await readBlock(file, offset, size);
    // Only the start of a line that is longer than a block is read.
    const whole = block.lastIndexOf(NEWLINE);
    for (const each of block.toString('utf8', 0, whole === -1 ? block.length : whole).split('\n')) {
      if (!wanted()) break;
      text += `${cutShort(secrets.redact(each), LONGEST_LINE)}\n`;
      line += 1;
    }
  }
  return text;
}

async function scan({ file, size }: OpenLog): Promise<LogFailure[]> {
  const scanner = (await import('../output/scanner.ts')).createScanner();
  for await (const text of textOf(file, size)) scanner.push(text);
  scanner.end();
  return scanner.places().map(({ line, test }) => ({ line, test }));
}

/** Reads stored logs by line, in memory that does not grow with them. `secrets` may know more than when one was written. */
export function createLogReader(logs: RunLogs, secrets: Secrets): LogReader {
  /** The one that was used longest ago comes first. */
  const remembered = new Map<RunId, Known>();
  // Whole logs are read a few at a time, so that viewers cannot starve the lanes.
  const passes = new PQueue({ concurrency: 2 });

  async function withLog<T>(runId: RunId, work: (log: OpenLog) => Promise<T>): Promise<T> {
    const { offset: size, running } = await logs.read(runId, Number.MAX_SAFE_INTEGER);
    const known = remembered.get(runId) ?? {
      index: new LineIndex(),
      indexing: new PQueue({ concurrency: 1 }),
      scan: null,
    };
    remembered.delete(runId);
    const [oldest] = remembered.set(runId, known).keys();
    if (remembered.size > REMEMBERED_LOGS && oldest) remembered.delete(oldest);
    const file = await open(logs.pathOf(runId), 'r');
    return work({ file, size, running, known }).finally(() => file.close());
  }

  return {
    read: (runId, offset) => logs.read(runId, offset),
    pathOf: (runId) => logs.pathOf(runId),
    offsetOf: (runId, line) => withLog(runId, async (log) => (await indexOf(log)).offsetOf(log.file, line)),
    lines: (runId, from, count) =>
      withLog(runId, async (log) => {
        const { total } = await indexOf(log);
        const first = Math.max(1, from === null || from > total ? total - count + 1 : from);
        const text = await readLines(log, first, Math.min(count, total - first + 1), secrets);
        return { first, text, total, running: log.running };
      }),
    failures: (runId) =>
      withLog(runId, async (log) => {
        const { known, size } = log;
        if (known.scan?.size !== size) known.scan = { size, failures: passes.add(() => scan(log)) };
        const failures = await known.scan.failures.catch((error: unknown) => {
          known.scan = null;
          throw error;
        });
        return failures.map(({ line, test }) => ({ line, test: test && secrets.redact(test) }));
      }),
    search: (runId, text, signal) =>
      withLog(runId, ({ file, size }) =>
        passes.add(() => searchText(textOf(file, size), text, secrets, signal)),
      ),
  };
}
