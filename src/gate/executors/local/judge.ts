import { constants } from 'node:os';
import { join } from 'node:path';
import { messageOf } from '../../../domain/errors.ts';
import { firstOf } from '../../../domain/sentences.ts';
import { durationText } from '../../../domain/time.ts';
import type { Failure, Verdict } from '../../../domain/verdicts.ts';
import type { GateRequest } from '../../../ports/gate.ts';
import type { Shorten } from '../../output/checkout-paths.ts';
import { excerptOf } from '../../output/excerpt.ts';
import type { JunitResult } from '../../output/junit.ts';
import { createOutputReader, type OutputReader } from '../../output/reader.ts';
import { type GateContext, notice, type Run } from './context.ts';
import type { Enclosed } from './enclosure.ts';
import { describeFailedTests } from './failed-tests.ts';
import { runJob } from './job.ts';

const PROGRESS_GAP_MS = 100;
// A crash (SIGSEGV, SIGABRT) is the program's own doing, and so a red. These four are sent by someone else.
const OUTSIDE_SIGNALS = ['SIGKILL', 'SIGTERM', 'SIGINT', 'SIGHUP'] as const;

export interface JudgeOptions {
  readonly request: GateRequest;
  readonly enclosed: Enclosed;
  readonly checkout: string;
  readonly shorten: Shorten;
  readonly readReports: () => Promise<JunitResult>;
  readonly signal: AbortSignal;
}

/** Reports a line at once, then at most one per gap, and never leaves the latest unreported. */
function pacedProgress(context: GateContext, reader: OutputReader, report: (line: string) => void) {
  let reported = '';
  let cancel: (() => void) | null = null;
  function flush(): void {
    cancel?.();
    cancel = null;
    const line = reader.lastLine();
    if (line !== reported) report(line);
    reported = line;
  }
  function update(): void {
    if (cancel !== null) return;
    flush();
    cancel = context.clock.after(PROGRESS_GAP_MS, flush);
  }
  return { update, flush };
}

/** Runs the gate's command, and reads a verdict from how it ended. */
export async function judge(context: GateContext, run: Run, options: JudgeOptions): Promise<Verdict> {
  const { settings, secrets, clock, logger } = context;
  const { request, enclosed, checkout, shorten, signal } = options;
  const reader = createOutputReader(secrets, undefined, shorten);
  const progress = pacedProgress(context, reader, request.onOutput);
  let midLine = false;

  function write(text: string): Promise<void> {
    if (text !== '') midLine = !text.endsWith('\n');
    return run.log.write(text);
  }
  const note = (text: string): Promise<void> => write(`${midLine ? '\n' : ''}${notice(text)}`);

  async function red(timeout: string | null): Promise<Verdict> {
    const reports = await options.readReports().catch((error: unknown) => {
      return { tests: [], total: 0, excerpt: '', problems: [secrets.redact(messageOf(error))] };
    });
    for (const problem of reports.problems) await note(`junit: ${problem}`);
    if (timeout !== null) await note(timeout);
    const found = reports.total > 0 ? reports : reader.tests();
    const tests = await describeFailedTests(found, reader.clues(), { checkout, shorten, secrets });
    const excerpt =
      timeout === null ? reader.excerpt() : excerptOf(`${reader.excerpt()}\n${notice(timeout)}`).trimStart();
    // A run that hung with no test failed is explained by its end.
    const onlyHung = timeout !== null && found.total === 0;
    const failureExcerpt = onlyHung ? null : (reader.failureExcerpt() ?? shorten(reports.excerpt));
    const failure: Failure = {
      ...tests,
      excerpt,
      ...(failureExcerpt && { failureExcerpt }),
      timedOut: timeout !== null,
      url: null,
    };
    return { result: 'red', failure };
  }

  if (request.probe) await note(`probe of ${firstOf(5, request.probe)}`);
  else if (settings.setup !== null) await note('gate');
  const job = await runJob({
    launch: enclosed.launch,
    mark: run.record.marks.gate,
    pipePath: join(run.dir, 'gate.pipe'),
    timeoutMs: request.timeoutMs,
    take(chunk) {
      const text = reader.push(chunk);
      progress.update();
      return write(text);
    },
    clock,
    signal,
  });
  const [ended, started] = await Promise.allSettled([job.end(), enclosed.settle()]);
  const rest = reader.end();
  progress.flush();
  if (ended.status === 'rejected') throw ended.reason;
  if (started.status === 'rejected') throw started.reason;
  if (ended.value.length > 0) logger.warn({ pids: ended.value }, 'Some processes of the gate would not die');
  await write(rest);
  if (midLine) await write('\n');

  const { ending } = job;
  if (ending.kind === 'aborted') return { result: 'cancelled' };
  if (ending.kind === 'unstarted')
    return { result: 'error', reason: `The gate could not start: ${ending.reason}` };
  if (ending.kind === 'timed-out') return red(`The gate timed out after ${durationText(request.timeoutMs)}.`);
  const killer = OUTSIDE_SIGNALS.find((name) => 128 + constants.signals[name] === ending.code);
  if (killer !== undefined) {
    const hint = killer === 'SIGKILL' ? ', as happens when memory runs out' : '';
    return { result: 'error', reason: `The gate was killed by ${killer}${hint}` };
  }
  if (!started.value) return { result: 'error', reason: `The sandbox did not start: ${reader.lastLine()}` };
  return ending.code === 0 ? { result: 'green', commit: request.commit } : red(null);
}
