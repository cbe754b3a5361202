import assert from 'node:assert/strict';
import { type Built, type Candidate, prsOf, rowsOf, sameRows } from '../../domain/candidates.ts';
import { attemptNumberIn } from '../../domain/commit-message.ts';
import { CandidateFault } from '../../domain/errors.ts';
import { type CommitSha, type PrId, prName, type RowId } from '../../domain/ids.ts';
import type { LandingPlan } from '../../domain/plans.ts';
import type { Proof } from '../../domain/runs.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LandingLock, LockHeld } from '../branch/lock.ts';
import type { BatchRef } from '../branch/refresh.ts';
import type { Assemble } from './assemble.ts';
import { type Attempt, type ObjectionDeps, objection, type Stop } from './attempt.ts';
import type { Authorizations } from './authorize.ts';
import { type ProofDeps, proofOf } from './proof.ts';
import { noteFailedLanding, type RefusalDeps } from './refusals.ts';
import type { LandingRetries } from './retries.ts';

const NOT_PASSED = 'the tree that would land is not one that passed';

interface OwnDeps {
  readonly landingLock: LandingLock;
  readonly assemble: Assemble;
  readonly repository: Pick<Repository, 'resolve' | 'describe' | 'attempt'>;
  readonly config: Pick<LaneConfig, 'mergeMethod'>;
  readonly onForge: boolean;
  readonly authorizations: Authorizations;
  readonly retries: LandingRetries;
  /** Acts on the commands written since the last poll, beginning with those on these PRs. */
  readonly readCommands: (prs: readonly PrId[]) => Promise<void>;
  /** Plain git has only `push`. */
  readonly modes: Partial<Record<LandingPlan['mode'], (attempt: Attempt) => Promise<Stop>>>;
}

type Deps = OwnDeps & ObjectionDeps & RefusalDeps & ProofDeps;

/** The chart's `land`. Returns whether it got as far as a plan, and so may have written. */
export async function land(
  deps: Deps,
  batch: BatchRef,
  { candidate, epoch, digest }: Built,
): Promise<boolean> {
  const { queue, landingLock } = deps;
  const landing = { batch, epoch, digest };
  const unlanded = (): RowId[] => rowsOf(candidate).filter((row) => !queue.rows.get(row).onBranch);
  const rows = unlanded();
  const recheck = async (lock: LockHeld): Promise<Stop> => {
    await deps.refresh(lock, { rows, rules: true, batch, isWorthWaiting });
    return batch.signal.reason === 'shutdown' ? 'the lane is stopping' : objection(deps, landing, rows);
  };
  const interruption = (except?: RowId): Stop => {
    if (batch.signal.aborted) return 'the batch was stopped';
    const [first] = deps.eligibleRows();
    if (first?.urgent && !rows.includes(first.id)) return `${prName(first.pr)} is urgent, and goes first`;
    return objection(
      deps,
      landing,
      unlanded().filter((row) => row !== except),
    );
  };
  const isWorthWaiting = (forRow?: RowId): boolean => interruption(forRow) === null;
  const giveUp = (reason: string): false => {
    queue.requeue(rows, reason, batch.id);
    return false;
  };

  deps.retries.tried(deps.clock.nowMs());
  // A `/lane cancel` must stop a landing as surely as the removal of the label does.
  await deps.readCommands(rows.map((row) => queue.rows.get(row).pr));
  // An authorization may take long, so the lock is not held for it, and everything is read again after it.
  if (rows.some((row) => queue.rows.get(row).path !== null)) {
    const stop =
      (await landingLock.hold(recheck)) ?? (await deps.authorizations.obtain(rows, batch, interruption));
    if (stop !== null) return giveUp(stop);
  }
  return landingLock.hold(async (lock) => {
    const stop = await recheck(lock);
    if (stop !== null) return giveUp(stop);
    const current = await onPresentBase(deps, candidate, rows, batch.signal);
    if (!current && batch.signal.aborted) return giveUp('the batch was stopped');
    const found = current && proofOf(deps, await deps.gates.hash(current), prsOf(current));
    if (!current || found?.lacking.length !== 0) {
      deps.onLandingFailed(NOT_PASSED);
      return giveUp(NOT_PASSED);
    }

    const { proof } = found;
    const { mode } = deps.branch.landing;
    const write = deps.modes[mode];
    assert(write, `${mode} needs a forge`);
    const commit = mode === 'per_pr' ? current.commit : await testedCommit(deps.repository, current, proof);
    const passed = {
      candidate: { ...current, commit },
      proof,
      batchId: batch.id,
      mode,
      method: deps.config.mergeMethod,
    };
    const rest = await deps.plans.carryOut(passed, (plan) =>
      write(attemptOf(deps, lock, { ...landing, plan }, isWorthWaiting)),
    );
    if (rest !== null) giveUp(rest);
    return true;
  });
}

function attemptOf(
  deps: Deps,
  lock: LockHeld,
  landing: { batch: BatchRef; epoch: number; digest: string; plan: LandingPlan },
  isWorthWaiting: Attempt['isWorthWaiting'],
): Attempt {
  const { batch, plan } = landing;
  // A landing that has begun is finished even when the lane is stopping, so a short wait cannot be aborted.
  const finishing = { id: batch.id, signal: new AbortController().signal };
  const refused: Attempt['refused'] = async (rows, fault) => {
    await noteFailedLanding(deps, { lock, batchId: batch.id }, rows, fault);
    return fault.message;
  };
  return {
    lock,
    batch,
    plan,
    objection: (rows) => objection(deps, landing, rows),
    reread: (rows) => deps.refresh(lock, { rows, batch: finishing, isWorthWaiting }),
    isWorthWaiting,
    refused,
    async unanswered(rows, reason) {
      // One lost reply is the network's doing. Only a second counts as a failure of the write.
      if (!deps.retries.unanswered(rows)) return;
      const message = `writes to ${deps.branch.current.name} get no answer: ${reason}`;
      await refused(
        rows,
        new CandidateFault(message, "Check the network and the server's log.", [], 'remote'),
      );
    },
  };
}

/**
 * If the candidate's first rows have landed since, it is built again on the real tip, and must give the same tree. On a
 * forge it is always built again, since a title may have been corrected meanwhile.
 */
async function onPresentBase(
  deps: Deps,
  candidate: Candidate,
  rows: readonly RowId[],
  signal: AbortSignal,
): Promise<Candidate | null> {
  const { tip } = deps.branch.current;
  const pinsHold = candidate.steps.every((step) => deps.queue.rows.get(step.row).head === step.head);
  if (tip.commit === candidate.base && pinsHold && !deps.onForge) return candidate;
  const rebuilt = (await deps.assemble(deps.branch.current, deps.queue.waitingAmong(rows), signal)).candidate;
  return rebuilt.tree === candidate.tree && sameRows(rowsOf(rebuilt), rows) ? rebuilt : null;
}

/** A rerun on the forge's CI uses a new commit of the same tree. That commit has the checks, so it is the one to land. */
async function testedCommit(
  repository: Deps['repository'],
  candidate: Candidate,
  { certificate: proof }: Proof,
): Promise<CommitSha> {
  if (!proof || proof.commit === candidate.commit || !(await repository.resolve(proof.commit)))
    return candidate.commit;
  // A commit of the same tree that was made under other `commit` settings must not land.
  const attempt = attemptNumberIn((await repository.describe(proof.commit)).message);
  const again = await repository.attempt(candidate.commit, attempt);
  return again === proof.commit ? again : candidate.commit;
}
