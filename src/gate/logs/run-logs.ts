import { mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { Refusal } from '../../domain/errors.ts';
import type { RunId } from '../../domain/ids.ts';
import { LIMITS } from '../../domain/limits.ts';
import { wallMs } from '../../domain/time.ts';
import type { LogPage } from '../../domain/views.ts';
import type { Clock } from '../../ports/clock.ts';
import type { LogWriter, RunLogs } from '../../ports/gate.ts';
import { readBlock } from './blocks.ts';
import { joinTail, openCappedFile, TAIL_SUFFIX } from './capped-file.ts';
import { type ClosedLog, ClosedLogs, type Retention } from './retention.ts';
import { nextBoundary, wholeLength } from './utf8.ts';

const RUN_ID = /^run-\d{1,16}$/;
// JSON can take six bytes for one of the log's, and a page must fit in a message.
const PAGE_BYTES = 256 * 1024;
const REMEMBERED_LOGS = 2000;

export interface RunLogsOptions {
  readonly dir: string;
  readonly retention: Retention;
  readonly clock: Clock;
  /** How much of one log is kept. */
  readonly limitBytes?: number;
  /** How many of the oldest logs are known by name. */
  readonly remembered?: number;
}

function unknownRun(runId: string): Refusal {
  return new Refusal(
    'unknown_run',
    `There is no log for ${JSON.stringify(runId.slice(0, 40))}.`,
    'Give a run id from a `gate` event, such as run-7. Old logs are removed as `retention` says.',
  );
}

function runsWith(suffix: string, names: readonly string[]): RunId[] {
  return names
    .filter((name) => name.endsWith(suffix))
    .map((name) => name.slice(0, -suffix.length))
    .filter((runId) => RUN_ID.test(runId));
}

export interface RetainedLogs extends RunLogs {
  setRetention(retention: Retention): Promise<void>;
}

export function createRunLogs(options: RunLogsOptions): RetainedLogs {
  let { retention } = options;
  const { dir, clock, limitBytes = LIMITS.gateLogBytes, remembered = REMEMBERED_LOGS } = options;
  const writing = new Set<RunId>();
  // A listing must not overlap a change, or a log would be counted twice.
  const turns = new PQueue({ concurrency: 1 });
  let closed = new ClosedLogs(remembered);

  function pathOf(runId: RunId): string {
    if (!RUN_ID.test(runId)) throw unknownRun(runId);
    return join(dir, `${runId}.log`);
  }

  async function list(): Promise<void> {
    const found: [RunId, ClosedLog][] = [];
    for (const runId of runsWith('.log', await readdir(dir))) {
      const info = writing.has(runId) ? null : await stat(pathOf(runId)).catch(() => null);
      if (info?.isFile()) found.push([runId, { bytes: info.size, closedAtMs: info.mtimeMs }]);
    }
    found.sort(([, a], [, b]) => a.closedAtMs - b.closedAtMs);
    closed = new ClosedLogs(remembered);
    for (const [runId, log] of found) closed.add(runId, log);
  }

  async function prune(): Promise<void> {
    for (;;) {
      if (closed.needsListing) await list();
      const [runId, log] = closed.due(retention, wallMs(clock)) ?? [];
      if (!runId || !log) return;
      await rm(pathOf(runId), { force: true }).finally(() => closed.remove(runId, log.bytes));
    }
  }

  async function takeStock(): Promise<void> {
    for (const runId of runsWith(`.log${TAIL_SUFFIX}`, await readdir(dir))) {
      await joinTail(pathOf(runId), limitBytes).catch(() => {});
    }
    await list();
  }

  // Housekeeping never stops a run: a folder that cannot be used is reported by the first write to it.
  const keepBooks = (change: () => Promise<void>): Promise<void> =>
    turns.add(() => change().then(prune)).catch(() => {});
  const ready = keepBooks(takeStock);

  const sizeOf = async (file: string): Promise<number | null> =>
    (await stat(file).catch(() => null))?.size ?? null;

  async function openLog(runId: RunId): Promise<LogWriter> {
    const file = pathOf(runId);
    await keepBooks(async () => {
      // A run that is resumed goes on with its log.
      const bytes = writing.has(runId) ? null : await sizeOf(file);
      if (bytes !== null) closed.remove(runId, bytes);
      writing.add(runId);
    });
    const finish = (): Promise<void> =>
      keepBooks(async () => {
        const bytes = await sizeOf(file);
        if (writing.delete(runId) && bytes !== null) closed.add(runId, { bytes, closedAtMs: wallMs(clock) });
      });
    try {
      await mkdir(dir, { recursive: true, mode: 0o700 });
      const writer = await openCappedFile(file, limitBytes);
      return { write: (text) => writer.write(text), close: () => writer.close().finally(finish) };
    } catch (error) {
      await finish();
      throw error;
    }
  }

  async function read(runId: RunId, offset: number): Promise<LogPage> {
    const file = pathOf(runId);
    if (!Number.isSafeInteger(offset) || offset < 0) {
      const remedy = 'Start at 0, and go on from the `next_offset` of each page.';
      throw new Refusal('invalid_params', `${offset} is not an offset in a log.`, remedy);
    }
    await ready;
    // Noted before the size, so that "ended, and no more" is never said of a log that then grows.
    const running = writing.has(runId);
    const handle = await open(file, 'r').catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'ENOENT' ? unknownRun(runId) : error;
    });
    try {
      const { size } = await handle.stat();
      const from = Math.min(offset, size);
      const bytes = await readBlock(handle, from, Math.min(size, from + PAGE_BYTES));
      const eof = from + bytes.length >= size;
      const start = nextBoundary(bytes, 0);
      const end = eof && !running ? bytes.length : Math.max(start, wholeLength(bytes));
      const text = bytes.toString('utf8', start, end);
      return { run_id: runId, offset: from + start, text, next_offset: from + end, eof, running };
    } finally {
      await handle.close();
    }
  }

  const setRetention = (next: Retention): Promise<void> => keepBooks(async () => void (retention = next));
  return { open: openLog, read, pathOf, setRetention };
}
