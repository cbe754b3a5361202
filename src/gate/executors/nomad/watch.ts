import { messageOf } from '../../../domain/errors.ts';
import { durationText } from '../../../domain/time.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { JobState, NomadApi } from './api.ts';
import { KILL_TIMEOUT_MS } from './job.ts';
import type { JobNote, Jobs } from './jobs.ts';
import { lacksRoom, whyUnplaced } from './reasons.ts';

const POLL_MS = { unclaimed: 1000, claimed: 3000, stopping: 250 };
/** How long each of these may last. */
const PATIENCE_MS = { unplaced: 10_000, unreachable: 30_000, unclaimed: 5 * 60_000, silent: 2 * 60_000 };

interface Watched {
  readonly note: JobNote;
  readonly jobs: Pick<Jobs, 'isClaimed' | 'holdRoomFor' | 'notePlacement'>;
  readonly api: Pick<NomadApi, 'stateOf'>;
  /** When the worker last called. */
  readonly heardAtMs: () => number;
  readonly onWaiting: (reason: string) => void;
  readonly clock: Clock;
}

type Trouble = { readonly kind: keyof typeof PATIENCE_MS; readonly reason: string };

/** Resolves with the reason why the job will give no verdict, or with null once the signal aborts. */
export async function watchJob(watched: Watched, signal: AbortSignal): Promise<string | null> {
  const { note, jobs, api, heardAtMs, clock } = watched;
  let [lastKind, sinceMs]: [Trouble['kind'] | undefined, number] = [undefined, 0];
  for (;;) {
    await clock.sleep(jobs.isClaimed(note.id) ? POLL_MS.claimed : POLL_MS.unclaimed, signal);
    const state = signal.aborted ? '' : await api.stateOf(note.id, signal).catch(messageOf);
    if (signal.aborted) return null;
    if (typeof state !== 'string' && state.kind === 'ended') return state.reason;
    if (typeof state !== 'string' && state.kind === 'missing') return `The job ${note.id} is gone from Nomad`;

    const trouble = troubleOf(watched, state);
    if (trouble?.kind !== lastKind) [lastKind, sinceMs] = [trouble?.kind, clock.nowMs()];
    if (!trouble) continue;
    const lastedMs = clock.nowMs() - (trouble.kind === 'silent' ? heardAtMs() : sinceMs);
    if (lastedMs >= PATIENCE_MS[trouble.kind]) return trouble.reason;
  }
}

/** Waits for a worker that was told to stop, so that its `teardown` cannot undo the `setup` of the slot's next run. */
export async function untilStopped(
  api: Pick<NomadApi, 'isRunning'>,
  id: string,
  clock: Clock,
): Promise<void> {
  const deadlineMs = clock.nowMs() + KILL_TIMEOUT_MS;
  while (clock.nowMs() < deadlineMs && (await api.isRunning(id).catch(() => false)))
    await clock.sleep(POLL_MS.stopping);
}

/** `state` is text if Nomad did not answer. A worker that has begun needs no Nomad to finish. */
function troubleOf({ note, jobs, onWaiting }: Watched, state: JobState | string): Trouble | null {
  if (jobs.isClaimed(note.id)) {
    jobs.notePlacement(note.id, true);
    return { kind: 'silent', reason: `The worker has been silent for ${durationText(PATIENCE_MS.silent)}` };
  }
  if (typeof state === 'string') return { kind: 'unreachable', reason: state };
  const unplaced = state.kind === 'queued' ? state.unplaced : null;
  jobs.notePlacement(note.id, unplaced === null);
  if (unplaced === null)
    return { kind: 'unclaimed', reason: `No worker has called in ${durationText(PATIENCE_MS.unclaimed)}` };
  const reason = whyUnplaced(unplaced);
  onWaiting(reason);
  return lacksRoom(unplaced) && jobs.holdRoomFor(note) ? null : { kind: 'unplaced', reason };
}
