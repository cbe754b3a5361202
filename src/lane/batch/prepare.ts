import type { Merged } from '../../../machines/batch.ts';
import type { Assignment } from '../../domain/assignments.ts';
import { type Candidate, prsOf, rowsOf } from '../../domain/candidates.ts';
import { CandidateFault } from '../../domain/errors.ts';
import type { BatchId, RowId } from '../../domain/ids.ts';
import type { Row } from '../../domain/rows.ts';
import { failForConflict } from '../branch/apply-assessment.ts';
import type { HealthMonitor } from '../branch/health-monitor.ts';
import type { LandingLock } from '../branch/lock.ts';
import type { BatchRef, Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { reusableCertificate } from '../evidence/certificates.ts';
import type { Gates, LaneGate } from '../evidence/gates.ts';
import { certificateFromHead, type HeadChecksDeps } from '../evidence/head-checks.ts';
import type { RowGates } from '../evidence/row-gates.ts';
import type { Journal } from '../journal/journal.ts';
import type { Assemble } from '../landing/assemble.ts';
import { type ProofDeps, proofOf } from '../landing/proof.ts';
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

const NOTHING_BUILT: Merged = { built: null, conflicts: [], redundant: [], hasPassed: false };

interface OwnBuildDeps {
  readonly branch: BranchTracker;
  readonly health: Pick<HealthMonitor, 'of'>;
  readonly rowGates: Pick<RowGates, 'noteUnpassed'>;
  readonly landingLock: LandingLock;
  readonly assemble: Assemble;
  readonly dependencies: Pick<Dependencies, 'objectionTo'>;
}

type BuildDeps = OwnBuildDeps & UpdateDeps & ProofDeps & HeadChecksDeps;

/** The chart's `merge`. */
export async function buildCandidate(
  deps: BuildDeps & RefusalDeps,
  batch: BatchRef,
  assignment: Assignment,
): Promise<Merged> {
  try {
    return await build(deps, batch, assignment);
  } catch (error) {
    if (!(error instanceof CandidateFault)) throw error;
    // The base alone needs no merge, so only other rows can show that git still works.
    if (!batch.signal.aborted)
      await deps.landingLock.hold((lock) =>
        noteFailedLanding(deps, { lock, batchId: batch.id }, assignment.rows, error),
      );
    return NOTHING_BUILT;
  }
}

async function build(deps: BuildDeps, batch: BatchRef, assignment: Assignment): Promise<Merged> {
  const { branch, gates } = deps;
  const { rows } = assignment;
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
  // A conflict may have left out a row that another depends on.
  const isUseless =
    (candidate.steps.length === 0 && rows.length > 0) || deps.dependencies.objectionTo(rowsOf(candidate));
  const isForOneGate = assignment.purpose === 'test' || gates.isPlain;
  const standing = isUseless
    ? null
    : await (isForOneGate
        ? forGate(deps, gates.named(assignment.gate), candidate, epoch)
        : forLanding(deps, candidate, epoch));
  // What holds for a base that has moved on says nothing about the new one.
  const leftOut = candidate.base === branch.current.tip.commit ? found : null;
  return batch.signal.aborted ? NOTHING_BUILT : { ...NOTHING_BUILT, ...leftOut, ...standing };
}

type Standing = Pick<Merged, 'built' | 'hasPassed' | 'certificate'>;

async function forGate(
  deps: BuildDeps,
  gate: LaneGate,
  candidate: Candidate,
  epoch: number,
): Promise<Standing> {
  const scope = await deps.gates.scopeOf(gate.name, candidate);
  const built = { candidate, scope, epoch, digest: gate.certificates.digest };
  // A head's checks may be older than whatever turned the branch red.
  const certificate =
    reusableCertificate(gate.certificates, built) ??
    (deps.health.of(gate.name).red ? null : await certificateFromHead(deps, gate, built));
  return { built, hasPassed: certificate !== null, certificate };
}

/** Null if some gate has yet to pass, which the coordinator then sees to. */
async function forLanding(deps: BuildDeps, candidate: Candidate, epoch: number): Promise<Standing | null> {
  const { gates, rowGates } = deps;
  const { lacking } = proofOf(deps, await gates.hash(candidate), []);
  if (lacking.length === 0) return { built: { candidate, epoch, digest: gates.digest }, hasPassed: true };
  rowGates.noteUnpassed(candidate, lacking);
  return null;
}

interface RecordDeps {
  readonly queue: Queue;
  readonly branch: BranchTracker;
  readonly gates: Pick<Gates, 'named'>;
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
  if (certificate) deps.gates.named(built.scope?.gate).evidence.reuse(built, certificate, batchId);
}
