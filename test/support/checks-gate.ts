import { createHash } from 'node:crypto';
import { sleepWith } from '../../src/daemon/system-clock.ts';
import { CommitSha, TreeHash } from '../../src/domain/ids.ts';
import type { Check } from '../../src/domain/pulls.ts';
import type { ChecksGateSettings } from '../../src/domain/settings.ts';
import { createChecksGate } from '../../src/gate/executors/checks/gate.ts';
import type { Clock } from '../../src/ports/clock.ts';
import { memoryNotes, recordingLogger } from './basics.ts';
import { knowing } from './gate-output.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const TOKEN = 'planted-token';
export const candidate = CommitSha.parse('c'.repeat(40));

export const attemptOf = (n: number) =>
  n === 1 ? candidate : CommitSha.parse(createHash('sha1').update(`${n}`).digest('hex'));

export const check = (name: string, state: Check['state'], more: Partial<Check> = {}): Check => ({
  name,
  state,
  summary: '',
  url: null,
  ...more,
});

/** Jumps to the next timer whenever all else is waiting. */
function jumpingClock(): Clock {
  const timers = new Set<{ dueMs: number; callback: () => void }>();
  let nowMs = 0;
  function fireNext() {
    const [next] = [...timers].sort((a, b) => a.dueMs - b.dueMs);
    if (!next) return;
    timers.delete(next);
    nowMs = next.dueMs;
    next.callback();
  }
  const after = (delayMs: number, callback: () => void) => {
    const timer = { dueMs: nowMs + delayMs, callback };
    timers.add(timer);
    setImmediate(fireNext);
    return () => void timers.delete(timer);
  };
  return { nowMs: () => nowMs, stepMs: () => 0, after, sleep: sleepWith(after) };
}

/** A forge whose CI answers `ci(age)` for a commit that was pushed `age` ago, and what survives a restart. */
export function checksWorld(ci: (ageMs: number, commit: string) => Check[] | Promise<Check[]>) {
  const clock = jumpingClock();
  const world = {
    clock,
    notes: memoryNotes(),
    pushedAt: new Map<string, number>(),
    branches: new Set<string>(),
    pushes: [] as string[],
    polls: [] as number[],
    required: [] as string[],
    log: '',
    progress: [] as string[],
    afterPush: async () => {},
    start,
  };

  async function read(commit: string) {
    const pushedAt = world.pushedAt.get(commit);
    if (pushedAt === undefined) return [];
    world.polls.push(clock.nowMs());
    return ci(clock.nowMs() - pushedAt, commit);
  }

  async function publish(_: string, commit: string) {
    world.pushes.push(commit);
    if (!world.pushedAt.has(commit)) world.pushedAt.set(commit, clock.nowMs());
    world.branches.add(`lane/${commit}`);
    await world.afterPush();
    return `lane/${commit}`;
  }

  /** A new process's gate. */
  function start(settings: Partial<ChecksGateSettings> = {}, timeoutMs = settings.timeout ?? 60 * MINUTE) {
    const gate = createChecksGate({
      settings: {
        kind: 'checks',
        checks: ['test'],
        timeout: 60 * MINUTE,
        startTimeoutMs: 10 * MINUTE,
        ignoreChecks: [],
        allowSkipped: [],
        trustForks: false,
        ...settings,
      },
      branch: async () => 'main',
      host: { checks: { read } },
      repository: { attempt: async (_, n) => attemptOf(n) },
      refs: {
        publish,
        release: async (branch) => void world.branches.delete(branch),
        held: () => [...world.branches],
        sweep: async () => {},
      },
      notes: world.notes,
      logs: {
        open: async () => ({ write: async (text) => void (world.log += text), close: async () => {} }),
        read: () => Promise.reject(new Error('a gate reads no log')),
        pathOf: (runId) => runId,
      },
      secrets: knowing(TOKEN),
      clock,
      logger: recordingLogger(),
      pollIntervalMs: 30 * SECOND,
    });
    const request = {
      batchId: 'batch-1',
      slot: 0,
      base: candidate,
      commit: candidate,
      tree: TreeHash.parse(candidate),
      timeoutMs,
      probe: null,
      requiredChecks: world.required,
      onOutput: (line: string) => world.progress.push(line),
    };
    const run = (runId = 'run-1', signal = new AbortController().signal) =>
      gate.start({ ...request, runId }, signal);
    const attach = (runId: string) => gate.attach({ ...request, runId }, new AbortController().signal);
    const runUntil = (runId: string, delayMs: number) => {
      const control = new AbortController();
      clock.after(delayMs, () => control.abort());
      return run(runId, control.signal);
    };
    return { ...gate, run, attach, runUntil };
  }

  return world;
}
