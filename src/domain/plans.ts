import assert from 'node:assert/strict';
import type { Candidate } from './candidates.ts';
import type { BatchId, CommitSha, RowId, RunId, TreeHash } from './ids.ts';
import type { Proof } from './runs.ts';
import type { LandingMode, MergeMethodName } from './settings.ts';

/** How long a merge whose reply was lost holds the lane's other landings. */
export const DOUBT_MS = 10 * 60_000;

/** A write that was about to be sent, and that git has not shown yet. */
export interface Write {
  readonly rows: readonly RowId[];
  readonly from: CommitSha;
  /** Until then it may still happen, so its rows cannot be called back. */
  readonly doubtUntilMs: number;
  /** The other side said that it was done. */
  readonly confirmed: boolean;
}

export interface LandingPlan extends Candidate {
  readonly id: number;
  readonly batchId: BatchId;
  /** The latest of the runs that it rests on. */
  readonly runId?: RunId | undefined;
  readonly gates?: Proof['gates'];
  readonly mode: Exclude<LandingMode, 'auto'>;
  /** Missing in plans of format 1, which are all of merges. */
  readonly method?: MergeMethodName;
  readonly write: Write | null;
  /** The rows that git has shown on the branch. */
  readonly landed: readonly RowId[];
}

export function planLanding(
  candidate: Candidate,
  { tree, certificate, gates }: Proof,
  made: Pick<LandingPlan, 'id' | 'batchId' | 'mode' | 'method'>,
): LandingPlan {
  // A batch builds several trees, so a sibling's proof could reach this point.
  assert.equal(tree, candidate.tree, 'the proof is for another tree');
  const runId = certificate?.byHeadChecks ? undefined : certificate?.runId;
  return { ...candidate, ...made, runId, gates, write: null, landed: [] };
}

export function isInDoubt(plan: LandingPlan, nowMs: number): boolean {
  return plan.write !== null && nowMs < plan.write.doubtUntilMs;
}

/** The heads that the plan's commit with this tree holds without having them as ancestors. */
export function headsSquashedInto({ method, steps }: LandingPlan, tree: TreeHash): CommitSha[] {
  return method === 'squash' ? steps.filter((step) => step.treeAfter === tree).map((step) => step.head) : [];
}

export interface Progress {
  /** The rows that are on the branch and were not before, each with the commit that brought it. */
  readonly arrived: ReadonlyMap<RowId, CommitSha>;
  readonly expected: TreeHash;
  readonly complete: boolean;
}

/** What the branch shows of the plan's write; null until it shows it. `onBranch` maps each head to its commit. */
export function progressOf(plan: LandingPlan, onBranch: ReadonlyMap<CommitSha, CommitSha>): Progress | null {
  const sent = plan.steps.filter((step) => plan.write?.rows.includes(step.row));
  const last = sent.at(-1);
  if (!last || !sent.every((step) => onBranch.has(step.head))) return null;
  const rest = plan.steps.filter((step) => !plan.landed.includes(step.row));
  const arrived = new Map<RowId, CommitSha>();
  for (const step of rest) {
    const commit = onBranch.get(step.head);
    if (commit && (step.carried || sent.includes(step))) arrived.set(step.row, commit);
  }
  return { arrived, expected: last.treeAfter, complete: arrived.size === rest.length };
}
