import { type Assessment, assess, assessDespiteConflict } from '../../domain/assessment.ts';
import type { Unresolved } from '../../domain/candidates.ts';
import { textOf } from '../../domain/changes.ts';
import { inDependencyOrder } from '../../domain/dependencies.ts';
import { CandidateFault } from '../../domain/errors.ts';
import type { BatchId, CommitSha, PrId, RowId } from '../../domain/ids.ts';
import type { Pull } from '../../domain/pulls.ts';
import { isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Remote, Repository } from '../../ports/repository.ts';
import type { Journal } from '../journal/journal.ts';
import type { Withdrawals } from '../queue/built-on.ts';
import type { Dependencies } from '../queue/dependencies.ts';
import type { Landed } from '../queue/landed.ts';
import { applyAssessment, type AssessmentDeps, failForConflict, holdCollapsed } from './apply-assessment.ts';
import type { Rewrites } from './rewrites.ts';

/** What the forge and git have just said about some rows. */
export interface Reading {
  readonly ids: readonly RowId[];
  readonly pulls: ReadonlyMap<PrId, Pull>;
  /** The heads that could not be fetched. */
  readonly missing: readonly CommitSha[];
  readonly batchId: BatchId | undefined;
  /** The forge gets no more time, so a row that it has not decided on is held back. */
  readonly lastTry: boolean;
}

type Examination = { readonly kind: 'merged' } | ({ readonly kind: 'conflict' } & Unresolved);

interface Deps extends AssessmentDeps {
  readonly config: AssessmentDeps['config'] & Pick<LaneConfig, 'label' | 'commit' | 'mergeMethod'>;
  readonly admitsForks: boolean;
  readonly journal: Pick<Journal, 'atomically'>;
  readonly withdrawals: Withdrawals;
  readonly dependencies: Pick<Dependencies, 'read' | 'hold'>;
  readonly rewrites: Pick<Rewrites, 'findIn' | 'hold'>;
  readonly remote: Pick<Remote, 'branches'>;
  readonly repository: Pick<Repository, 'describe' | 'merge'>;
  readonly landed: Pick<Landed, 'among'>;
  /** Whether the lane could merge the row onto the branch, with its rules and its knowledge of squashes. */
  readonly examine: (row: Row) => Promise<Examination>;
  readonly rowsInDoubt: () => ReadonlySet<RowId>;
  readonly isWriting: () => boolean;
}

/** Ends, holds back or releases each row. Returns the waiting rows that the forge has not decided on yet. */
export async function updateRows(deps: Deps, reading: Reading): Promise<Set<RowId>> {
  const { queue, branch, withdrawals, rewrites, dependencies } = deps;
  const { pulls, batchId } = reading;
  const { name, tip } = branch.current;
  const stillOpen = (): Row[] =>
    reading.ids
      .map((id) => queue.rows.get(id))
      .filter((row) => !isFinal(row) && row.wait?.kind !== 'collapsed');
  for (const row of stillOpen()) await followOwnMerge(deps, row, reading);

  const rows = stillOpen();
  const undecided = new Set<RowId>();
  if (rows.length === 0) return undecided;
  deps.journal.atomically(() => {
    for (const { id, pr } of rows) {
      const pull = pulls.get(pr);
      if (pull) queue.amend(id, textOf(pull, deps.config.commit));
    }
  });
  const assessed = await assessRows(deps, rows, reading);
  const builtOn = await withdrawals.findUnder(rows, tip.commit);
  const purgedIn = await rewrites.findIn(rows, tip.commit);
  const judge = await dependencies.read(pulls);
  const inDoubt = deps.rowsInDoubt();
  // A push that was lost holds nothing, but one that is on its way does.
  const awaitsGit = branch.landing.mode !== 'push' || deps.isWriting();
  for (const [row, first] of assessed) {
    const pull = pulls.get(row.pr);
    // A merge that was sent may show on the forge first. Git decides how that row ends.
    if (inDoubt.has(row.id) && first.kind !== 'ready' && awaitsGit) continue;
    const conflict = await conflictBehind(deps, row, first, reading);
    if (conflict?.kind === 'conflict') {
      failForConflict(deps, row, conflict, batchId);
      continue;
    }
    const assessment = conflict && pull ? assessDespiteConflict(pull, deps.config) : first;
    const under = builtOn.get(row.id);
    const purged = purgedIn.get(row.id);
    const mayLand = assessment.kind === 'ready' || assessment.kind === 'wait';
    const isUndecided = assessment.kind === 'wait' && assessment.on === 'moment' && !reading.lastTry;
    const standing = judge(row, { mayBatch: !branch.landing.oneAtATime });
    if (standing.kind === 'met')
      queue.amend(row.id, { after: standing.after.length > 0 ? standing.after : undefined });
    const mayBeHeld =
      (mayLand || assessment.kind === 'stacked') && row.wait?.kind !== 'parked' && !row.expects?.child;
    if (mayLand && under) withdrawals.hold(row.id, under, batchId);
    else if (mayLand && purged) rewrites.hold(row.id, name, purged, batchId);
    else if (mayBeHeld && standing.kind === 'unmet') dependencies.hold(row.id, standing, batchId);
    else if (isUndecided && row.state === 'waiting') undecided.add(row.id);
    else if (!isUndecided || pull?.head === row.head)
      await applyAssessment(deps, row.id, assessment, pull, batchId);
  }
  deps.journal.atomically(() => {
    for (const { id, pr, target } of rows) {
      const pull = pulls.get(pr);
      if (!pull) continue;
      const firstTarget = pull.target === name ? name : (target ?? pull.target);
      queue.amend(id, {
        branch: name,
        target: firstTarget,
        inFork: pull.branch === null,
        headBranch: pull.branch,
      });
    }
  });
  return undecided;
}

/**
 * Some forges give one answer for "conflicts" and "still checking". Git can tell the two apart, and whether the lane
 * can get past the conflict. Null if there is none.
 */
async function conflictBehind(
  deps: Deps,
  row: Row,
  assessment: Assessment,
  { pulls, missing }: Reading,
): Promise<Examination | null> {
  const pull = pulls.get(row.pr);
  const { name, tip } = deps.branch.current;
  const mayConflict = pull?.readiness.kind === 'unknown' || pull?.readiness.kind === 'conflict';
  if (!mayConflict || assessment.kind !== 'wait' || pull.head !== row.head || pull.target !== name)
    return null;
  if (missing.includes(row.head)) return null;
  try {
    const plain = await deps.repository.merge(tip.commit, { head: row.head, squashed: [] });
    return plain.kind === 'clean' ? null : await deps.examine({ ...row, inFork: pull.branch === null });
  } catch (error) {
    // A merge that git fails on is no conflict, and must not stop the reading of the other rows.
    if (error instanceof CandidateFault) return null;
    throw error;
  }
}

async function assessRows(deps: Deps, rows: readonly Row[], reading: Reading): Promise<[Row, Assessment][]> {
  const { name, tip } = deps.branch.current;
  const heads = rows.map((row) => row.head);
  const onBranch = await deps.landed.among(tip.commit, heads);
  const lagging = await laggingRows(deps, rows, reading);
  // A row is judged by the state of those that it depends on, so they come first.
  const names = ({ pr }: Row): boolean => (reading.pulls.get(pr)?.dependsOn.length ?? 0) > 0;
  const ordered = inDependencyOrder(rows.toSorted((a, b) => Number(names(a)) - Number(names(b))));
  const assessed = ordered.map((row): [Row, Assessment] => [
    row,
    assess(row, {
      ...deps.config,
      pull: reading.pulls.get(row.pr),
      branch: name,
      admitsForks: deps.admitsForks,
      onBranch: onBranch.has(row.head),
      fetched: !reading.missing.includes(row.head),
      apiLags: lagging.includes(row),
    }),
  ]);
  // Stacked rows come first, because their parent is held back only once they are known.
  return assessed.sort(([, a], [, b]) => Number(b.kind === 'stacked') - Number(a.kind === 'stacked'));
}

/** A pin moves only to a merge that the lane announced, and whose parents and tree it has checked. */
async function followOwnMerge(
  { queue, repository, config }: Deps,
  row: Row,
  reading: Reading,
): Promise<void> {
  const pull = reading.pulls.get(row.pr);
  if (!row.expects || pull?.state !== 'open') return;
  if (pull.head === row.head || reading.missing.includes(pull.head)) return;
  const { tree, parents } = await repository.describe(pull.head);
  const { child, merging } = row.expects;
  // A forge squashes a stacked PR into its parent, and may put a merge commit on top of that.
  const isSquash = child !== null && config.mergeMethod === 'squash';
  const parentsFit = isSquash ? parents[0] === row.head : parents.join() === [row.head, merging].join();
  if (tree !== row.expects.tree || !parentsFit) return;
  if (child) holdCollapsed(queue, child.row, row);
  queue.movePin(row.id, pull.head, reading.batchId);
}

/** The rows whose head differs on the forge, but may still turn out to be their pin. */
async function laggingRows({ host, remote }: Deps, rows: readonly Row[], reading: Reading): Promise<Row[]> {
  const differing = rows.flatMap((row) => {
    const pull = reading.pulls.get(row.pr);
    return host && pull?.state === 'open' && pull.head !== row.head && pull.branch !== null
      ? [{ row, name: pull.branch }]
      : [];
  });
  const tips = differing.length > 0 ? await remote.branches(differing.map(({ name }) => name)) : null;
  return [
    ...differing.filter(({ row, name }) => tips?.get(name) === row.head).map(({ row }) => row),
    // A new head that cannot be fetched yet may be the merge that the lane announced.
    ...rows.filter(
      ({ pr, expects }) => expects && reading.missing.some((head) => head === reading.pulls.get(pr)?.head),
    ),
  ];
}
