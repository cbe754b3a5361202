import type { Merged } from '../../../machines/batch.ts';
import type { Assignment } from '../../domain/assignments.ts';
import { prsOf, rowsOf } from '../../domain/candidates.ts';
import { CandidateFault } from '../../domain/errors.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import type { Row } from '../../domain/rows.ts';
import { failForConflict } from '../branch/apply-assessment.ts';
import type { LandingLock } from '../branch/lock.ts';
import type { BatchRef, Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { type Certificates, reusableCertificate } from '../evidence/certificates.ts';
import type { EvidenceStore } from '../evidence/store.ts';
import type { Journal } from '../journal/journal.ts';
import type { Assemble } from '../landing/assemble.ts';
import { noteFailedLanding, type RefusalDeps } from '../landing/refusals.ts';
import { prepareUpdate, pushUpdate, type UpdateDeps } from '../landing/update-branch.ts';
import type { Dependencies } from '../queue/dependencies.ts';
import type { Queue } from '../queue/queue.ts';

interface ReadDeps {
  readonly queue: Pick<Queue, 'unread'>;
  readonly dependencies: Pick<Dependencies, 'objectionTo'>;
  readonly onForge: boolean;
  readonly landingLock: LandingLock;
  readonly refresh: Refresh;
  readonly eligibleRows: () => readonly Row[];
}

/** The chart's `fetch` and `bisect`. */
export async function readRows(
  deps: ReadDeps,
  batch: BatchRef,
  assignment: Assignment,
): Promise<Assignment | null> {
  // A row whose PR has not been read yet may be stacked on one of these.
  const others = deps.onForge ? deps.queue.unread() : [];
  const own = assignment.rows.filter((row) => !assignment.landing?.includes(row));
  await deps.landingLock.holdBesideWrite((lock) =>
    deps.refresh(lock, { rows: own, others, rules: true, batch }),
  );
  if (batch.signal.aborted) return null;
  const eligible = new Set(deps.eligibleRows().map((row) => row.id));
  const rows = assignment.rows.filter((row) => eligible.has(row));
  // The reading may have shown a dependency, and the coordinator then chooses another order.
  if (deps.dependencies.objectionTo(rows)) return null;
  return rows.length === 0 && assignment.rows.length > 0 ? null : { ...assignment, rows };
}

const NOTHING_BUILT: Merged = { built: null, conflicts: [], redundant: [], certificate: null };

interface BuildDeps extends UpdateDeps {
  readonly branch: BranchTracker;
  readonly certificates: Pick<Certificates, 'get' | 'digest'>;
  readonly landingLock: LandingLock;
  readonly assemble: Assemble;
  readonly dependencies: Pick<Dependencies, 'objectionTo'>;
}

/** The chart's `merge`. */
export async function buildCandidate(
  deps: BuildDeps & RefusalDeps,
  batch: BatchRef,
  { rows }: Assignment,
): Promise<Merged> {
  try {
    return await build(deps, batch, rows);
  } catch (error) {
    if (!(error instanceof CandidateFault)) throw error;
    // The base alone needs no merge, so only other rows can show that git still works.
    if (!batch.signal.aborted)
      await deps.landingLock.hold((lock) =>
        noteFailedLanding(deps, { lock, batchId: batch.id }, rows, error),
      );
    return NOTHING_BUILT;
  }
}

async function build(deps: BuildDeps, batch: BatchRef, rows: readonly RowId[]): Promise<Merged> {
  const { branch, certificates } = deps;
  const [first] = rows;
  if (first !== undefined && branch.landing.oneAtATime) {
    const update = await prepareUpdate(deps, first, batch.signal);
    if (update && !(await deps.landingLock.hold((lock) => pushUpdate(deps, lock, batch, update))))
      return NOTHING_BUILT;
  }

  const { epoch } = branch;
  const { candidate, ...found } = await deps.assemble(
    branch.current,
    deps.queue.waitingAmong(rows),
    batch.signal,
  );
  if (batch.signal.aborted) return NOTHING_BUILT;
  // A resolver that failed for the update has worked now, so the update is made after all.
  if (branch.landing.oneAtATime && candidate.steps.some((step) => step.resolved)) return NOTHING_BUILT;
  // What holds for a base that has moved on says nothing about the new one.
  const leftOut = candidate.base === branch.current.tip.commit ? found : NOTHING_BUILT;
  // A conflict may have left out a row that another depends on.
  const isUseless =
    (candidate.steps.length === 0 && rows.length > 0) || deps.dependencies.objectionTo(rowsOf(candidate));
  if (isUseless) return { ...NOTHING_BUILT, ...leftOut };
  const certificate = reusableCertificate(certificates, candidate);
  return { ...leftOut, built: { candidate, epoch, digest: certificates.digest }, certificate };
}

interface RecordDeps {
  readonly queue: Queue;
  readonly branch: BranchTracker;
  readonly evidence: Pick<EvidenceStore, 'reuse'>;
  readonly journal: Pick<Journal, 'emit'>;
  readonly rowsInDoubt: () => ReadonlySet<RowId>;
}

export function recordCandidate(
  deps: RecordDeps,
  batchId: BatchId,
  { built, conflicts, redundant, certificate }: Merged,
): void {
  for (const { id } of redundant) {
    const reason = `${deps.branch.name} already has all its changes`;
    // A write that is in doubt may be what brought them, and then the next refresh reports the row as merged.
    if (!deps.rowsInDoubt().has(id)) deps.queue.end(id, { type: 'closed', reason, on_branch: true }, batchId);
  }
  for (const { row, rivals, ...conflict } of conflicts) {
    // A row fails only for a conflict with the real base, because its rivals may never land.
    if (rivals.length > 0) deps.queue.noteRivals(row.id, rivals);
    else failForConflict(deps, deps.queue.rows.get(row.id), conflict, batchId);
  }
  if (!built || built.candidate.steps.length === 0) return;
  const { base, commit, tree } = built.candidate;
  deps.journal.emit({ type: 'candidate', base, commit, tree, prs: prsOf(built.candidate) }, batchId);
  if (certificate) deps.evidence.reuse(built.candidate, certificate, batchId);
}
