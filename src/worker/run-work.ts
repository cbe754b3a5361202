import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CandidateFault, ExplainedError, messageOf } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Verdict } from '../domain/verdicts.ts';
import type { GateContext } from '../gate/executors/local/context.ts';
import { createCommandGate } from '../gate/executors/local/gate.ts';
import { NO_LOG, recoverRuns } from '../gate/executors/local/run.ts';
import type { Report, Work } from '../gate/executors/nomad/protocol.ts';
import type { Clock } from '../ports/clock.ts';
import type { LogWriter } from '../ports/gate.ts';
import type { Logger } from '../ports/logger.ts';
import type { Secrets } from '../ports/secrets.ts';
import type { TreeExport } from '../ports/transfer.ts';
import { lockFile, type Unlock } from '../system/file-lock.ts';
import { type NodeCheckouts, openNodeCheckouts } from './checkouts.ts';
import { ensureWorkDir, nomadPaths, ranOutOfMemory } from './node.ts';

interface Tools {
  readonly source: TreeExport;
  readonly log: LogWriter;
  readonly onOutput: (line: string) => void;
  readonly env: NodeJS.ProcessEnv;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Runs the gate as the daemon would, in the node's folders. Null if it was stopped. */
export async function runWork(work: Work, tools: Tools, signal: AbortSignal): Promise<Report | null> {
  try {
    const verdict = await judge(work, tools, signal);
    if (verdict.result === 'cancelled') return null;
    if (verdict.result !== 'green' && ranOutOfMemory(tools.env)) {
      const limit = `${work.settings.nomad?.memoryMib} MiB (\`nomad.memory\`)`;
      return { result: 'error', reason: `Part of the gate was killed for using more than ${limit}` };
    }
    return verdict as Report;
  } catch (error) {
    if (error instanceof CandidateFault) {
      const { message, remedy, paths, kind } = error;
      return { result: 'fault', message, remedy, paths: paths.slice(0, LIMITS.idsPerEvent), kind };
    }
    // What would block a lane here is only this node's trouble, and the next try may get another.
    return {
      result: 'error',
      reason: error instanceof ExplainedError ? error.explanation : messageOf(error),
    };
  }
}

async function judge(work: Work, tools: Tools, signal: AbortSignal): Promise<Verdict> {
  const { request, settings } = work;
  const workDir = ensureWorkDir(settings.nomad?.workDir ?? null);
  const dir = join(workDir, work.storeId, work.lane);
  const lock = (name: string): Promise<Unlock> => lockFile(join(dir, 'locks', name));
  const gateName = request.gate === undefined ? 'gate' : join('gates', request.gate);
  const contextOf = (checkouts: NodeCheckouts, slot: number): GateContext => ({
    ...tools,
    settings: {
      ...settings,
      operatorDir: existsSync(settings.operatorDir) ? settings.operatorDir : process.cwd(),
    },
    env: { ...tools.env, ...work.variables },
    dir: join(dir, 'slots', String(slot)),
    checkouts,
    checkoutSlot: slot,
    // The log of a run that died here is out of reach.
    logs: { open: async (runId) => (runId === request.runId ? tools.log : NO_LOG) },
    minFreeDiskBytes: work.minFreeDiskBytes,
  });

  // One worker starts at a time, so that a dead one's `teardown` has run before any later `setup` on this node.
  const unlockStart = await lock('start');
  const checkouts = await openNodeCheckouts(dir, tools);
  try {
    await checkouts
      .withFreeSlots(async (slots) => {
        for (const slot of slots) await recoverRuns(contextOf(checkouts, slot), []);
      })
      .finally(unlockStart);
    const gate = await createCommandGate({
      ...contextOf(checkouts, checkouts.slot),
      keptDir: join(dir, 'kept', gateName),
      sharing: {
        slotsInUse: new Set(),
        async inTurn(_, change) {
          const unlock = await lock(gateName);
          return change().finally(unlock);
        },
      },
      hidden: () => [workDir, ...nomadPaths(tools.env), ...work.hidden.filter(existsSync)],
      whenUnsandboxed: 'refuse',
    });
    await gate.landed(...work.landed);
    await gate.preflight([]);
    return await gate.start({ ...request, onOutput: tools.onOutput }, signal);
  } finally {
    await checkouts.close();
  }
}
