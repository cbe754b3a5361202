import assert from 'node:assert/strict';
import { type Built, type Candidate, rowsOf, sameRows } from '../../domain/candidates.ts';
import { type CommitSha, prName, type RowId } from '../../domain/ids.ts';
import type { LandingPlan } from '../../domain/plans.ts';
import type { Row } from '../../domain/rows.ts';
import type { Certificate } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LandingLock, LockHeld } from '../branch/lock.ts';
import type { BatchRef, Refresh } from '../branch/refresh.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { Assemble } from './assemble.ts';
import { type Attempt, type ObjectionDeps, objection, type Stop } from './attempt.ts';
import type { Authorizations } from './authorize.ts';
import type { LandingRetries } from './retries.ts';

interface Deps extends ObjectionDeps {
  readonly landingLock: LandingLock;
  readonly refresh: Refresh;
  readonly assemble: Assemble;
  readonly certificates: Pick<Certificates, 'get'>;
  readonly repository: Pick<Repository, 'resolve' | 'describe'>;
  readonly authorizations: Authorizations;
  readonly retries: LandingRetries;
  readonly clock: Now;
  readonly eligibleRows: () => readonly Row[];
  /** Plain git has only `push`. */
  readonly modes: Partial<Record<LandingPlan['mode'], (attempt: Attempt) => Promise<Stop>>>;
}

/** The chart's `land`. Returns whether it got as far as a plan, and so may have written. */
export async function land(
  deps: Deps,
  batch: BatchRef,
  { candidate, epoch, digest }: Built,
): Promise<boolean> {
  const { queue, landingLock } = deps;
  const landing = { batch, epoch, digest };
  const rows = rowsOf(candidate).filter((row) => !queue.rows.get(row).onBranch);
  const recheck = async (lock: LockHeld): Promise<Stop> => {
    await deps.refresh(lock, { rows, rules: true, batch });
    return batch.signal.reason === 'shutdown' ? 'the lane is stopping' : objection(deps, landing, rows);
  };
  const interruption = (): Stop => {
    if (batch.signal.aborted) return 'the batch was stopped';
    const [first] = deps.eligibleRows();
    if (first?.urgent && !rows.includes(first.id)) return `${prName(first.pr)} is urgent, and goes first`;
    return objection(deps, landing, rows);
  };
  const giveUp = (reason: string): false => {
    queue.requeue(rows, reason, batch.id);
    return false;
  };

  deps.retries.tried(deps.clock.nowMs());
  // An authorization may take long, so the lock is not held for it, and everything is read again after it.
  if (rows.some((row) => queue.rows.get(row).path !== null)) {
    const stop =
      (await landingLock.hold(recheck)) ?? (await deps.authorizations.obtain(rows, batch, interruption));
    if (stop !== null) return giveUp(stop);
  }
  return landingLock.hold(async (lock) => {
    const stop = await recheck(lock);
    if (stop !== null) return giveUp(stop);
    const current = await onPresentBase(deps, candidate, rows);
    const proof = current && deps.certificates.get(current.tree);
    if (!current || !proof) return giveUp('the tree that would land is not one that passed');

    const { mode } = deps.branch.landing;
    const write = deps.modes[mode];
    assert(write, `${mode} needs a forge`);
    const tested = { ...current, commit: await testedCommit(deps.repository, current, proof) };
    const rest = await deps.plans.carryOut({ candidate: tested, proof, batchId: batch.id, mode }, (plan) =>
      write({ lock, batch, plan, objection: (ids) => objection(deps, { ...landing, plan }, ids) }),
    );
    if (rest !== null) giveUp(rest);
    return true;
  });
}

/** If the candidate's first rows have landed since, it is built again on the real tip, and must give the same tree. */
async function onPresentBase(
  deps: Deps,
  candidate: Candidate,
  rows: readonly RowId[],
): Promise<Candidate | null> {
  const { tip } = deps.branch.current;
  const pinsHold = candidate.steps.every((step) => deps.queue.rows.get(step.row).head === step.head);
  if (tip.commit === candidate.base && pinsHold) return candidate;
  const rebuilt = (await deps.assemble(tip, deps.queue.waitingAmong(rows))).candidate;
  return rebuilt.tree === candidate.tree && sameRows(rowsOf(rebuilt), rows) ? rebuilt : null;
}

/** A rerun on the forge's CI uses a new commit of the same tree. That commit has the checks, so it is the one to land. */
async function testedCommit(
  repository: Deps['repository'],
  candidate: Candidate,
  proof: Certificate,
): Promise<CommitSha> {
  if (proof.commit === candidate.commit || !(await repository.resolve(proof.commit))) return candidate.commit;
  const tested = await repository.describe(proof.commit);
  const built = await repository.describe(candidate.commit);
  const alike = tested.tree === built.tree && tested.parents.join() === built.parents.join();
  return alike ? tested.commit : built.commit;
}
