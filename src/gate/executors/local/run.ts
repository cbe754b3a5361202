import assert from 'node:assert/strict';
import { mkdir, mkdtemp, readdir, realpath, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CandidateFault, LaneFault, messageOf } from '../../../domain/errors.ts';
import type { RunId } from '../../../domain/ids.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { GateRequest, LogWriter } from '../../../ports/gate.ts';
import type { Checkout } from '../../../ports/repository.ts';
import { removeTree } from '../../../system/remove-tree.ts';
import { createShortener } from '../../output/checkout-paths.ts';
import { type GateContext, notice, type Run } from './context.ts';
import { fullDiskFault, lowDiskFault } from './disk.ts';
import type { Enclosure, Placement } from './enclosure.ts';
import { gateVariables } from './environment.ts';
import { runSetup, runTeardown } from './hooks.ts';
import { type RunRecord, readRunRecord, writeRunRecord, closeRunRecord } from './run-record.ts';
import { judge } from './judge.ts';
import type { Kept } from './kept.ts';
import { killAll, newMark } from './kill.ts';
import { watchReports } from './reports.ts';

export interface Runner extends GateContext {
  readonly enclosure: Enclosure;
  readonly kept: Kept;
}

interface Work {
  readonly request: GateRequest;
  readonly checkout: Checkout;
  readonly signal: AbortSignal;
}

export const NO_LOG: LogWriter = { write: async () => {}, close: async () => {} };

function recordOf({ settings }: GateContext, request: GateRequest): RunRecord {
  return {
    runId: request.runId,
    marks: { setup: newMark(), gate: newMark(), teardown: newMark() },
    variables: gateVariables(request),
    teardown: settings.teardown === null ? null : { command: settings.teardown, cwd: settings.operatorDir },
  };
}

/** If it fails, the next `recover` tries again. */
function removeRunDir({ logger }: GateContext, dir: string): Promise<void> {
  return removeTree(dir).catch(() => logger.warn({ dir }, "A run's folder could not be removed"));
}

async function refuseLowDisk(context: GateContext): Promise<void> {
  const fault = await lowDiskFault(context.dir, context.minFreeDiskBytes);
  if (fault !== null) throw fault;
}

/** A PR chooses the ids of its tests, so they reach a probe in a file, and never in its command or its environment. */
async function commandFor(
  { settings }: GateContext,
  run: Run,
  { probe }: GateRequest,
): Promise<Pick<Placement, 'command' | 'testsFile'>> {
  if (!probe) return { command: settings.command };
  assert(settings.probe !== null, 'only a gate that can probe is asked to');
  const testsFile = join(run.dir, 'tests');
  await writeFile(testsFile, probe.map((test) => `${test}\n`).join(''));
  return { command: settings.probe, testsFile };
}

async function runCommand(runner: Runner, run: Run, { request, checkout, signal }: Work): Promise<Verdict> {
  const kept = await runner.kept.restore(
    { dir: run.dir, slot: runner.checkoutSlot ?? request.slot, checkout },
    signal,
  );
  const readReports = await watchReports(checkout.path, runner.settings.junit, runner.secrets);
  const shorten = createShortener([checkout.path, await realpath(checkout.path), ...kept.formerCheckouts]);
  const enclosed = await runner.enclosure.enclose({
    ...(await commandFor(runner, run, request)),
    checkout,
    runDir: run.dir,
    variables: run.record.variables,
    formerCheckouts: kept.formerCheckouts,
  });
  const verdict = await judge(runner, run, {
    request,
    enclosed,
    checkout: checkout.path,
    shorten,
    readReports,
    signal,
  });
  // What a probe leaves is not kept, since its tree has not passed.
  if (verdict.result === 'green' && !request.probe) await kept.setAside(request.inputs);
  // A full disk may be why it failed, so look now, before `teardown` or our own tidying frees any space.
  if (verdict.result === 'red' || verdict.result === 'error') await refuseLowDisk(runner);
  return verdict;
}

async function runWithHooks(runner: Runner, run: Run, work: Work): Promise<Verdict> {
  await writeRunRecord(run.dir, run.record);
  const setup = await runSetup(runner, run, work.signal);
  let verdict: Verdict | null = null;
  let problem: string | null | undefined;
  try {
    if (setup?.succeeded ?? true) verdict = await runCommand(runner, run, work);
  } finally {
    await runTeardown(runner, run);
    problem = await setup?.end();
    await closeRunRecord(run.dir).catch(() => {});
  }
  return verdict ?? { result: 'error', reason: problem ?? '`setup` failed' };
}

async function runLogged(
  runner: Runner,
  request: GateRequest,
  log: LogWriter,
  signal: AbortSignal,
): Promise<Verdict> {
  const { commit, base } = request;
  const slot = runner.checkoutSlot ?? request.slot;
  let checkout: Checkout;
  try {
    checkout = await runner.checkouts.prepare({ slot, commit, base }, signal);
  } catch (error) {
    if (error instanceof LaneFault || error instanceof CandidateFault) throw error;
    // Not rethrown: the message quotes names that a PR chose, which must not be read as signs of a full disk.
    return { result: 'error', reason: `The checkout failed: ${messageOf(error)}` };
  }
  if (signal.aborted) return { result: 'cancelled' };
  await mkdir(join(runner.dir, 'runs'), { recursive: true, mode: 0o700 });
  const dir = await mkdtemp(join(runner.dir, 'runs', `${request.runId}-`));
  try {
    return await runWithHooks(
      runner,
      { dir, log, record: recordOf(runner, request) },
      { request, checkout, signal },
    );
  } finally {
    await removeRunDir(runner, dir);
  }
}

export async function runGate(runner: Runner, request: GateRequest, signal: AbortSignal): Promise<Verdict> {
  let log = NO_LOG;
  let verdict: Verdict;
  try {
    log = await runner.logs.open(request.runId);
    verdict = signal.aborted ? { result: 'cancelled' } : await runLogged(runner, request, log, signal);
  } catch (error) {
    const fault =
      error instanceof LaneFault || error instanceof CandidateFault ? error : fullDiskFault(error);
    if (fault !== null && !signal.aborted) {
      await log.write(notice(runner.secrets.redact(fault.message))).catch(() => {});
      await log.close().catch(() => {});
      throw fault;
    }
    verdict = { result: 'error', reason: messageOf(error) };
  }
  if (verdict.result === 'error') {
    verdict = signal.aborted
      ? { result: 'cancelled' }
      : { ...verdict, reason: runner.secrets.redact(verdict.reason) };
  }
  if (verdict.result === 'error') await log.write(notice(verdict.reason)).catch(() => {});
  if (verdict.result === 'cancelled') await log.write(notice('The run was stopped.')).catch(() => {});
  await log.close().catch((error: unknown) => {
    runner.logger.warn(
      { run_id: request.runId, reason: messageOf(error) },
      "The end of a run's log was lost",
    );
  });
  return verdict;
}

/** After a crash: kills what each unfinished run left running, and runs its `teardown`. */
export async function recoverRuns(context: GateContext, resumed: readonly RunId[]): Promise<void> {
  const runsDir = join(context.dir, 'runs');
  for (const name of await readdir(runsDir).catch(() => [])) {
    if (resumed.some((runId) => name.startsWith(`${runId}-`))) continue;
    const dir = join(runsDir, name);
    const record = await readRunRecord(dir);
    if (record !== null) {
      await killAll(record.marks.gate, null);
      await killAll(record.marks.teardown, null);
      const log = await context.logs.open(record.runId).catch(() => NO_LOG);
      await log.write(`\n${notice('merge-lane died during this run.')}`).catch(() => {});
      await runTeardown(context, { dir, record, log });
      await killAll(record.marks.setup, null);
      await closeRunRecord(dir).catch(() => {});
      await log.close().catch(() => {});
    }
    await removeRunDir(context, dir);
  }
}
