import type { CommitSha, PrId, RowId, TreeHash } from './ids.ts';
import type { GateName } from './inputs.ts';
import type { Resolution } from './resolution.ts';
import type { Row } from './rows.ts';

export interface CandidateStep {
  readonly row: RowId;
  readonly pr: PrId;
  readonly head: CommitSha;
  readonly treeBefore: TreeHash;
  readonly treeAfter: TreeHash;
  /** An earlier row already contains this one, so it needs no merge. */
  readonly carried: boolean;
  readonly carriedBy?: RowId;
  readonly resolved?: readonly Resolution[];
  /** Before the forge can merge it, the lane must push this merge to the PR's branch. */
  readonly needsUpdate?: boolean;
}

/** The base plus rows. With no steps it is the base itself. */
export interface Candidate {
  readonly base: CommitSha;
  readonly commit: CommitSha;
  readonly tree: TreeHash;
  readonly steps: readonly CandidateStep[];
}

/** Which gate a candidate was built for, in a lane with `gates` or `ungated`. */
export interface Scope {
  readonly gate?: GateName;
  /** For each of the candidate's trees, the hash of that gate's inputs. */
  readonly inputs: Readonly<Record<string, TreeHash>>;
}

/** A candidate, with the branch's epoch and the gate's digest when it was built. It is stale once either changes. */
export interface Built {
  readonly candidate: Candidate;
  readonly scope?: Scope | undefined;
  readonly epoch: number;
  readonly digest: string;
}

/** A merge that needs a person. */
export interface Unresolved {
  /** Only those that no rule resolves. With none and no `why`, the histories are unrelated. */
  readonly paths: readonly string[];
  /** Why the lane could not see to it, if it would have. */
  readonly why: string | null;
  /** The end of what a failed resolver printed. */
  readonly output: string;
  /** The newest of the squashed heads that the row is built on. */
  readonly squashed: CommitSha | null;
}

/** A row that was left out of a candidate. */
export interface Conflict extends Unresolved {
  readonly row: Row;
  /** The earlier rows that it conflicts with. If there are none, it conflicts with the base itself. */
  readonly rivals: readonly Row[];
}

/** The candidate as its gate sees it, with the hash of the gate's inputs in place of each tree. */
export function asSeen({ candidate, scope }: Pick<Built, 'candidate' | 'scope'>): Candidate {
  if (!scope) return candidate;
  const seen = (tree: TreeHash): TreeHash => scope.inputs[tree] ?? tree;
  const steps = candidate.steps.map((step) => ({
    ...step,
    treeBefore: seen(step.treeBefore),
    treeAfter: seen(step.treeAfter),
  }));
  return { ...candidate, tree: seen(candidate.tree), steps };
}

export function sameRows(a: readonly RowId[], b: readonly RowId[]): boolean {
  return a.length === b.length && a.every((row, index) => row === b[index]);
}

export function prsOf(candidate: Candidate): PrId[] {
  return candidate.steps.map((step) => step.pr);
}

export function rowsOf(candidate: Candidate): RowId[] {
  return candidate.steps.map((step) => step.row);
}
