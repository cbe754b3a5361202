import type { Row } from '../../domain/rows.ts';
import type { Now } from '../../ports/clock.ts';
import type { Batches } from '../batch/batches.ts';
import type { Recovery } from '../batch/recovery.ts';
import type { LandingLock, LockHeld } from '../branch/lock.ts';
import type { Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { during } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';
import type { BatchPulls } from '../landing/batch-pull.ts';
import type { Withdrawals } from '../queue/built-on.ts';
import { type Queue, READ_AT_ONCE } from '../queue/queue.ts';
import type { DueRows } from './due-rows.ts';
import type { ForgeIntake } from './forge-intake.ts';

/** What only a lane on a forge polls. */
export interface ForgePoll {
  readonly intake: Pick<ForgeIntake, 'poll'>;
  readonly batchPulls: BatchPulls;
  readonly collapseStacks: (lock: LockHeld) => Promise<void>;
}

interface Deps {
  readonly forge: ForgePoll | null;
  readonly dueRows: DueRows;
  readonly queue: Queue;
  readonly withdrawals: Withdrawals;
  readonly branch: Pick<BranchTracker, 'current'>;
  readonly landingLock: LandingLock;
  readonly refresh: Refresh;
  readonly batches: Batches;
  readonly journal: Pick<Journal, 'lastSeq'>;
  readonly backoff: LaneBackoff;
  readonly recovery: Pick<Recovery, 'ensureDone'>;
  readonly unreadRows: () => readonly Row[];
  readonly preflight: () => Promise<void>;
  readonly clock: Now;
}

/** Reads whatever may have changed without the lane being told. `thorough`: also the rows that only a person can release. */
export async function poll(deps: Deps, thorough: boolean): Promise<void> {
  const { forge, dueRows, queue, withdrawals, branch, batches, backoff } = deps;
  await deps.recovery.ensureDone();
  const open = (await forge?.intake.poll()) ?? null;
  // Plain git has no list that would show a change.
  const inRuns = forge ? [] : batches.all.filter((batch) => batch.context.run).flatMap((batch) => batch.rows);

  await deps.landingLock.hold(async (lock) => {
    const seq = deps.journal.lastSeq;
    const beganAtMs = deps.clock.nowMs();
    const unread = forge || withdrawals.sinceSweep.length > 0 ? queue.unread() : [];
    const ungrouped = deps
      .unreadRows()
      .slice(0, READ_AT_ONCE)
      .map(({ id }) => id);
    const rows = [...inRuns, ...dueRows.choose(open, thorough), ...unread, ...ungrouped];
    await deps.refresh(lock, { rows, rules: true });
    dueRows.noteRead(rows, beganAtMs);
    await withdrawals.sweep(branch.current.tip.commit, seq);
    if (!batches.all.some((batch) => batch.isLanding)) await forge?.batchPulls.poll(lock);
    await forge?.collapseStacks(lock);
  });

  if (backoff.blocked?.step === 'preflight') {
    await during('preflight', deps.preflight());
    backoff.unblock('preflight');
  }
}
