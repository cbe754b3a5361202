// `setup` and `teardown` are the operator's commands. They run outside the sandbox and the checkout.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../../domain/errors.ts';
import { durationText } from '../../../domain/time.ts';
import { longestMs } from '../../../domain/time-limits.ts';
import { createOutputReader } from '../../output/reader.ts';
import { type GateContext, notice, type Run } from './context.ts';
import { unsandboxedEnvironment } from './environment.ts';
import { type Ending, runJob } from './job.ts';

const TEARDOWN_TIMEOUT_MS = 5 * 60_000;

interface Hook {
  readonly name: 'setup' | 'teardown';
  readonly command: string;
  readonly cwd: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal | null;
}

export interface HookRun {
  /** Kills what the hook left running. Returns what went wrong, with its last line of output, or null. */
  end(): Promise<string | null>;
  readonly succeeded: boolean;
}

function problemOf(hook: Hook, ending: Ending): string | null {
  switch (ending.kind) {
    case 'exited':
      return ending.code === 0 ? null : `exited with ${ending.code}`;
    case 'timed-out':
      return `timed out after ${durationText(hook.timeoutMs)}`;
    case 'aborted':
      return 'was stopped';
    case 'unstarted':
      return `could not start: ${existsSync(hook.cwd) ? ending.reason : `there is no folder ${hook.cwd}`}`;
  }
}

async function runHook(context: GateContext, run: Run, hook: Hook): Promise<HookRun> {
  const reader = createOutputReader(context.secrets);
  // A full disk must not keep `teardown` from running, so a hook goes on without its log.
  const write = (text: string): Promise<void> => run.log.write(text).catch(() => {});
  const pipePath = join(run.dir, `${hook.name}.pipe`);
  await rm(pipePath, { force: true });
  await write(notice(hook.name));
  const env = { ...unsandboxedEnvironment(context.env, context.settings), ...run.record.variables };
  const job = await runJob({
    launch: { argv: ['/bin/sh', '-c', hook.command], cwd: hook.cwd, env },
    mark: run.record.marks[hook.name],
    pipePath,
    timeoutMs: hook.timeoutMs,
    take: (chunk) => write(reader.push(chunk)),
    clock: context.clock,
    signal: hook.signal,
    endsLater: hook.name === 'setup',
  });
  const problem = problemOf(hook, job.ending);
  return {
    succeeded: problem === null,
    async end() {
      await job.end();
      await write(reader.end());
      if (problem === null) return null;
      await write(notice(`${hook.name} ${problem}`));
      return [`\`${hook.name}\` ${problem}`, reader.lastLine()].filter(Boolean).join(': ');
    },
  };
}

/** What it starts in the background, such as a database, lives until `end`. */
export function runSetup(context: GateContext, run: Run, signal: AbortSignal): Promise<HookRun> | null {
  const { setup: command, operatorDir: cwd, timeout } = context.settings;
  const timeoutMs = longestMs(timeout);
  return command === null ? null : runHook(context, run, { name: 'setup', command, cwd, timeoutMs, signal });
}

/** Its failure says nothing about the tree, so it is only a warning. */
export async function runTeardown(context: GateContext, run: Run): Promise<void> {
  const { teardown, runId } = run.record;
  if (teardown === null) return;
  const hook: Hook = { name: 'teardown', ...teardown, timeoutMs: TEARDOWN_TIMEOUT_MS, signal: null };
  const problem = await runHook(context, run, hook)
    .then((ran) => ran.end())
    .catch((error: unknown) => `\`teardown\` could not start: ${messageOf(error)}`);
  if (problem !== null) context.logger.warn({ run_id: runId }, problem);
}
