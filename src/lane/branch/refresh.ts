import { backoffMs } from '../../domain/backoff.ts';
import { LaneFault } from '../../domain/errors.ts';
import type { BatchId, PrId, RowId } from '../../domain/ids.ts';
import type { Pull } from '../../domain/pulls.ts';
import { isFinal } from '../../domain/rows.ts';
import type { Now } from '../../ports/clock.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Remote } from '../../ports/repository.ts';
import type { RowReader } from '../../ports/store.ts';
import type { Gates } from '../evidence/gates.ts';
import type { RowGates } from '../evidence/row-gates.ts';
import type { LaneBackoff } from '../journal/backoff.ts';
import { SLOW_FORGE_MS } from './apply-assessment.ts';
import type { LockHeld } from './lock.ts';
import type { Rewrites } from './rewrites.ts';
import type { BranchTracker, Tip } from './tracker.ts';
import type { Reading } from './update-rows.ts';

/** How long a batch waits for a forge to work out whether a PR can merge, or to show a push. */
const FORGE_LAG_MS = 20_000;

/** The batch that a step works for. Its signal aborts when the batch is told to stop. */
export interface BatchRef {
  readonly id: BatchId;
  readonly signal: AbortSignal;
}

interface Request {
  readonly rows?: readonly RowId[];
  /** Read once as well, but not waited for. */
  readonly others?: readonly RowId[];
  /** Read the branch's rules too. */
  readonly rules?: boolean;
  /** A batch needs an answer for each of `rows`, so it waits while the forge catches up. */
  readonly batch?: BatchRef;
  /** A landing has a run to lose, so it waits for a slow forge too, as long as this holds. */
  readonly isWorthWaiting?: () => boolean;
}

/** Reads the branch and some rows, and records what has changed. If it `waited`, the lock was let go meanwhile. */
export type Refresh = (lock: LockHeld, request?: Request) => Promise<{ waited: boolean }>;

interface Deps {
  readonly branch: BranchTracker;
  readonly rewrites: Pick<Rewrites, 'noteTip'>;
  readonly rows: RowReader;
  readonly gates: Pick<Gates, 'hash'>;
  readonly rowGates: Pick<RowGates, 'read'>;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly remote: Pick<Remote, 'fetch'>;
  readonly backoff: Pick<LaneBackoff, 'unblock'>;
  readonly clock: Now;
  /** Compares the tip with the lane's own writes. `merged`: the rows that the forge says are on the branch. */
  readonly verifyWrites: (lock: LockHeld, tip: Tip, merged: readonly RowId[]) => Promise<void>;
  readonly onBaseMoved: () => Promise<void>;
  readonly updateRows: (reading: Reading) => Promise<Set<RowId>>;
}

export function createRefresh(deps: Deps): Refresh {
  const { branch, rewrites, rows, forge, remote, backoff, clock, verifyWrites, updateRows } = deps;

  async function read(lock: LockHeld, ids: Set<RowId>): Promise<Pick<Reading, 'ids' | 'pulls' | 'missing'>> {
    const name = await branch.resolveName();
    const asked = [...ids]
      .map((id) => rows.get(id))
      .filter((row) => !isFinal(row) && row.wait?.kind !== 'collapsed');
    const prs = [...new Set(asked.map((row) => row.pr))];
    const pulls =
      prs.length > 0 ? await forge.readPulls(prs, name, branch.landing.mode) : new Map<PrId, Pull>();
    const wanted = asked.flatMap((row) => {
      const pull = pulls.get(row.pr);
      const needed = pull?.state === 'open' && (pull.head === row.head || row.expects !== null);
      return needed ? [{ head: pull.head, source: pull.source }] : [];
    });
    // Git is read after the forge, so the tip holds every PR that the forge called merged.
    const { tip: fetched, missing } = await remote.fetch(name, wanted);
    const tip = await deps.gates.hash(fetched);
    const merged = asked.filter(
      ({ pr }) => pulls.get(pr)?.state === 'merged' && pulls.get(pr)?.target === name,
    );
    const { epoch, tip: before } = branch;
    await verifyWrites(
      lock,
      tip,
      merged.map((row) => row.id),
    );
    if (branch.tip?.commit !== tip.commit) branch.moveTo(lock, tip, { planned: false });
    const hasMoved = branch.epoch !== epoch;
    if (before && hasMoved) await deps.onBaseMoved();
    await rewrites.noteTip(lock, name, tip, hasMoved ? undefined : before?.commit);
    const heads = wanted.map(({ head }) => head).filter((head) => !missing.includes(head));
    const open = asked.map(({ id }) => rows.get(id)).filter((row) => !isFinal(row));
    await deps.rowGates.read(tip.commit, open, heads);
    return { ids: asked.map((row) => row.id), pulls, missing };
  }

  return async (lock, { rows: needed = [], others = [], rules = false, batch, isWorthWaiting } = {}) => {
    if (rules) await branch.readRules(lock);
    const beganAtMs = clock.nowMs();
    let attempt = 0;
    for (; ; attempt++) {
      const waitedMs = clock.nowMs() - beganAtMs;
      const isSlow = waitedMs >= FORGE_LAG_MS;
      const lastTry = batch !== undefined && isSlow && (waitedMs >= SLOW_FORGE_MS || !isWorthWaiting?.());
      const reading = await read(lock, new Set(attempt === 0 ? [...needed, ...others] : needed));
      const undecided = await updateRows({ ...reading, batchId: batch?.id, lastTry });
      if (!batch || batch.signal.aborted || !needed.some((row) => undecided.has(row))) break;
      await lock.releaseFor(backoffMs(attempt, 150, isSlow ? 10_000 : 3000), batch.signal);
    }
    if (rules) {
      const { obstacle } = branch.landing;
      if (obstacle) throw new LaneFault('rules', obstacle.reason, obstacle.remedy);
      backoff.unblock('fetch');
    }
    return { waited: attempt > 0 };
  };
}
