import { createHash } from 'node:crypto';
import { LaneFault, messageOf } from '../../../domain/errors.ts';
import type { CommitSha, RunId } from '../../../domain/ids.ts';
import type { ChecksGateSettings } from '../../../domain/settings.ts';
import { isoAt } from '../../../domain/time.ts';
import { longestMs } from '../../../domain/time-limits.ts';
import type { Verdict } from '../../../domain/verdicts.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { PullHost } from '../../../ports/forge.ts';
import type { Gate, GateRequest, RunLogs } from '../../../ports/gate.ts';
import type { Logger } from '../../../ports/logger.ts';
import type { Notes } from '../../../ports/notes.ts';
import type { CandidateRefs, Repository } from '../../../ports/repository.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import { plainText } from '../../output/plain-text.ts';
import { createAttemptPicker, type PickAttempt } from './attempts.ts';
import { counts, havePassed, policyOf } from './judge.ts';
import { createPoller, type Poller } from './poller.ts';
import { type RunNote, runNotesIn, type Watch } from './run-notes.ts';
import { unlessAborted } from './unless-aborted.ts';
import { verdictOf } from './verdict.ts';
import { watchChecks } from './watch.ts';

export interface ChecksGateParts {
  readonly settings: ChecksGateSettings;
  /** The name of the lane's branch, for messages. */
  readonly branch: () => Promise<string>;
  readonly host: Pick<PullHost, 'checks'>;
  readonly repository: Pick<Repository, 'attempt'>;
  readonly refs: CandidateRefs;
  /** This lane's own: `recover` drops the notes of every run that it is not told of. */
  readonly notes: Notes;
  readonly logs: RunLogs;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly pollIntervalMs: number;
  /** For a lane with several such gates, which must never judge by one and the same commit. */
  readonly pickAttempt?: PickAttempt;
}

type Say = (line: string) => Promise<void>;

const CANCELLED: Verdict = { result: 'cancelled' };

/** Time limits are left out: a pass stays a pass under others. */
function digestOf(settings: ChecksGateSettings, required: readonly string[]): string {
  const { checks, ignoreChecks, allowSkipped } = settings;
  const names = checks === 'required' ? countedAmong(required, settings) : checks;
  const lists = [names, ignoreChecks, allowSkipped].map((list) => list.toSorted());
  return createHash('sha256')
    .update(JSON.stringify(['checks', ...lists]))
    .digest('hex');
}

function countedAmong(names: readonly string[], { ignoreChecks }: ChecksGateSettings): string[] {
  return [...new Set(names)].filter((name) => counts(name, ignoreChecks));
}

async function expectedChecks(
  { settings, branch }: ChecksGateParts,
  requiredChecks: readonly string[],
): Promise<string[]> {
  const required = settings.checks === 'required';
  const names = required ? requiredChecks : settings.checks;
  const expected = countedAmong(names, settings);
  if (expected.length > 0) return expected;
  const source = required ? `${await branch()} requires` : 'gate.checks names';
  throw new LaneFault(
    'rules',
    `${source} no check${names.length > 0 ? ' that counts on a candidate' : ''}, so nothing would judge one`,
    'Name the checks under gate.checks, or require them on the branch, and keep them out of gate.ignore_checks.',
  );
}

export function attemptPickerFor({
  repository,
  host,
  notes,
}: Pick<ChecksGateParts, 'repository' | 'host' | 'notes'>): PickAttempt {
  return createAttemptPicker({ repository, checks: host.checks, runs: runNotesIn(notes) });
}

/** A gate that publishes the candidate as a branch, and takes the verdict of the forge's CI on that commit. */
export function createChecksGate(parts: ChecksGateParts): Gate {
  const { settings, host, refs, logs, secrets, clock, logger, pollIntervalMs } = parts;
  const runs = runNotesIn(parts.notes);
  const pickAttempt = parts.pickAttempt ?? attemptPickerFor(parts);

  const pollers = new Set<Poller>();

  /** Runs that are over, and whose notes the store has not dropped yet. */
  const over = new Set<RunId>();
  const watches = (): (Watch | undefined)[] =>
    runs.runIds().flatMap((runId) => (over.has(runId) ? [] : [runs.get(runId)?.watch ?? undefined]));

  function dropNote(runId: RunId): void {
    over.add(runId);
    try {
      for (const id of over) {
        runs.delete(id);
        over.delete(id);
      }
    } catch (error) {
      // The verdict is worth more than the note, which the end of the next run drops.
      logger.warn({ runId, reason: messageOf(error) }, "a run's note was not removed");
    }
  }

  async function releaseUnwatched(): Promise<void> {
    const inUse = new Set(watches().map((watch) => watch?.branch));
    for (const branch of refs.held('gate')) if (!inUse.has(branch)) await refs.release(branch);
  }

  async function forget(runId: RunId): Promise<void> {
    const watch = runs.get(runId)?.watch;
    if (watch) await refs.release(watch.branch);
    dropNote(runId);
    // A push whose reply was lost leaves a branch of unknown name. It can be told apart while no push is under way.
    if (!watches().includes(undefined)) await releaseUnwatched();
  }

  async function choose(
    request: GateRequest,
    earlier: RunNote | null,
    signal: AbortSignal,
  ): Promise<RunNote | null> {
    const { runId, commit, requiredChecks } = request;
    const digest = digestOf(settings, requiredChecks);
    if (earlier?.digest === digest && earlier.candidate === commit) return earlier;
    if (earlier) await forget(runId);
    const expected = await unlessAborted(expectedChecks(parts, requiredChecks), signal);
    const attempt = expected && (await pickAttempt(commit, signal));
    if (!expected || !attempt) return null;
    const note = { digest, candidate: commit, ...attempt, expected, watch: null };
    runs.set(runId, note);
    over.delete(runId);
    return note;
  }

  async function publish(runId: RunId, note: RunNote): Promise<Watch> {
    if (note.watch) return note.watch;
    const branch = await refs.publish('gate', note.commit);
    const watch = { branch, publishedMs: clock.nowMs(), seen: '', changedMs: clock.nowMs() };
    runs.set(runId, { ...note, watch });
    return watch;
  }

  async function follow(
    request: GateRequest,
    earlier: RunNote | null,
    signal: AbortSignal,
    say: Say,
  ): Promise<Verdict> {
    const { runId, timeoutMs } = request;
    const note = await choose(request, earlier, signal);
    if (note === null || signal.aborted) return CANCELLED;
    const { commit, expected } = note;
    const watch = await publish(runId, note);
    await say(
      `${note.watch ? 'Still watching' : 'Published'} ${commit} (attempt ${note.attempt}) as ${watch.branch}`,
    );

    const limitMs = watch.publishedMs + timeoutMs;
    const deadlineMs = Math.max(limitMs, watch.publishedMs + longestMs(settings.timeout));
    const poller = createPoller({
      checks: host.checks,
      commit,
      clock,
      pollIntervalMs,
      deadlineMs,
      signal,
      onTrouble: (message) => say(`Could not read the checks, and will try again: ${message}`),
    });
    const save = (latest: Watch): void => runs.set(runId, { ...note, watch: latest });
    pollers.add(poller);
    const judgement = await watchChecks({
      watch,
      expected,
      settings,
      limitMs,
      deadlineMs,
      poller,
      clock,
      secrets,
      save,
      say,
    }).finally(() => pollers.delete(poller));
    if (judgement === null) return CANCELLED;

    const verdict = verdictOf(judgement, { commit, branch: watch.branch, settings, timeoutMs, secrets });
    if (verdict.result === 'red') await say(verdict.failure.excerpt);
    else await say(verdict.result === 'error' ? verdict.reason : 'Every check has passed.');
    return verdict;
  }

  async function followLogged(
    request: GateRequest,
    earlier: RunNote | null,
    signal: AbortSignal,
  ): Promise<Verdict> {
    const log = await logs.open(request.runId);
    const say: Say = async (text) => {
      const clean = secrets.redact(plainText(text));
      request.onOutput(clean.slice(clean.lastIndexOf('\n') + 1));
      await log.write(`${isoAt(clock)} ${clean}\n`);
    };
    try {
      return await follow(request, earlier, signal, say);
    } catch (error) {
      await say(`Stopped: ${messageOf(error)}`);
      throw error;
    } finally {
      await log.close();
    }
  }

  async function run(request: GateRequest, earlier: RunNote | null, signal: AbortSignal): Promise<Verdict> {
    try {
      return await followLogged(request, earlier, signal);
    } finally {
      if (!signal.aborted) await forget(request.runId);
    }
  }

  async function passedOnHead(head: CommitSha, requiredChecks: readonly string[]): Promise<boolean> {
    return havePassed(
      await host.checks.read(head),
      policyOf(settings, await expectedChecks(parts, requiredChecks)),
    );
  }

  return {
    digest: (requiredChecks) => digestOf(settings, requiredChecks),
    admitsForks: settings.trustForks,
    timeout: settings.timeout,
    canProbe: false,
    hidesOtherFiles: false,
    ...(settings.reuseHeadChecks && { passedOnHead }),

    async recover(attached) {
      for (const runId of runs.runIds()) {
        const note = attached.includes(runId) ? runs.get(runId) : null;
        if (note === null) {
          runs.delete(runId);
          continue;
        }
        try {
          // After a crash in mid-push, only pushing again tells which branch is this run's.
          await publish(runId, note);
        } catch (error) {
          logger.warn(
            { runId, reason: messageOf(error) },
            'a candidate will be published when its run resumes',
          );
        }
      }
      await releaseUnwatched();
    },

    async preflight(requiredChecks) {
      await expectedChecks(parts, requiredChecks);
    },

    start: (request, signal) => run(request, null, signal),
    attach: (request, signal) => run(request, runs.get(request.runId), signal),
    cancel: forget,
    wake: () => pollers.forEach((poller) => poller.wake()),
    landed: () => Promise.resolve(),
  };
}
