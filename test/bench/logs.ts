import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { createLogReader } from '../../src/gate/logs/log-reader.ts';
import { createRunLogs } from '../../src/gate/logs/run-logs.ts';

// What the log viewer waits for, on a small log and on one of the largest size. The failure is in the middle.

const LINE = '12:00:01 INFO GET /api/carts/3f786850e387 answered in 12ms\n';
const dir = mkdtempSync(join(tmpdir(), 'merge-lane-bench-'));
const logs = createRunLogs({ dir, retention: { logsMs: 1e9, maxLogBytes: 2 ** 31 }, clock: systemClock });
const reader = createLogReader(logs, createSecrets());

async function timed(work: () => Promise<unknown>, repeats = 1) {
  const started = performance.now();
  for (let count = 0; count < repeats; count++) await work();
  return (performance.now() - started) / repeats;
}

async function measure(run: string, mib: number) {
  const writer = await logs.open(run);
  const piece = LINE.repeat(2 ** 19 / LINE.length);
  for (let n = 0; n < 2 * mib; n++) await writer.write(n === mib ? `not ok 1 - adds up\n${piece}` : piece);
  await writer.close();
  const middle = Math.floor((mib * 2 ** 19) / LINE.length);
  return {
    'Finding the failures, once': await timed(() => reader.failures(run)),
    'Counting the lines, once': await timed(() => reader.lines(run, 1, 1)),
    '500 lines from the middle': await timed(() => reader.lines(run, middle, 500), 50),
    'A search of the whole log': await timed(() => reader.search(run, 'adds up'), 3),
  };
}

try {
  await measure('run-1', 1);
  const [small, large] = [await measure('run-2', 1), await measure('run-3', 256)];
  console.log('| Time for | 1 MiB | 256 MiB | Ratio |\n|---|---|---|---|');
  for (const name of Object.keys(small)) {
    const ratio = (large[name] / small[name]).toFixed(1);
    console.log(`| ${name} | ${small[name].toFixed(1)} ms | ${large[name].toFixed(1)} ms | ${ratio} |`);
  }
} finally {
  rmSync(dir, { recursive: true });
}
