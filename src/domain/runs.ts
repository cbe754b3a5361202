import type { Built, Candidate, Scope } from './candidates.ts';
import type { CandidateFault } from './errors.ts';
import type { BatchId, CommitSha, PrId, RowId, RunId, TreeHash } from './ids.ts';
import type { TimeLimit } from './time-limits.ts';
import type { Failure, Verdict } from './verdicts.ts';
import type { GateView } from './views.ts';

export interface RunEnd {
  readonly seq: number;
  readonly atMs: number;
  readonly verdict: Verdict;
  readonly hinted: readonly RowId[];
  /** It timed out, or failed a test that was not known to flake. */
  readonly isNew?: true;
  /** The other queued rows whose heads the candidate's last row contains. */
  readonly builtOn?: readonly RowId[] | undefined;
  /** The PR that the candidate's last row is known to break with. */
  readonly failsWith?: PrId | undefined;
  /** The paths that the failure names, and that the gate was not given. */
  readonly missingInputs?: readonly string[] | undefined;
  /** The failing tests whose files a recent PR has changed, should they turn out to be flaky. */
  readonly origins?: readonly (readonly [test: string, pr: PrId])[] | undefined;
}

export interface Run {
  readonly id: RunId;
  readonly batchId: BatchId;
  readonly digest: string;
  readonly candidate: Candidate;
  readonly scope?: Scope | undefined;
  /** A run that an earlier release stored has none. */
  readonly limit?: TimeLimit;
  /** For a probe, the tests that it was asked to run. */
  readonly probe?: readonly string[] | undefined;
  /** A run that an earlier release stored has none. */
  readonly slot?: number;
  readonly startedSeq: number;
  readonly startedAtMs: number;
  readonly end: RunEnd | null;
}

/** A run that has just ended, before it is recorded. */
export interface RunOutcome extends Omit<RunEnd, 'seq' | 'atMs' | 'isNew'> {
  readonly run: Run;
  /** For an error that another try would only repeat. */
  readonly fault?: CandidateFault;
}

export type EndedRun = Run & { readonly end: RunEnd };

export function hasEnded(run: Run): run is EndedRun {
  return run.end !== null;
}

/** The candidate of a run that is resumed. It counts as built before the branch was first read. */
export function builtFor({ candidate, scope, digest }: Run): Built {
  return { candidate, scope, digest, epoch: 0 };
}

export function failureOf({ end }: Pick<Run, 'end'>): Failure | null {
  return end?.verdict.result === 'red' ? end.verdict.failure : null;
}

/** A certificate holds for one gate, on the same inputs, under the same settings. */
export interface CertificateKey {
  /** Null for a whole tree. */
  readonly gate: string | null;
  /** The hash of the files that the gate sees. */
  readonly inputs: TreeHash;
  readonly digest: string;
}

/** The durable record that a tree passed a gate, or with `gates`, that it passed all of them. */
export interface Certificate {
  readonly tree: TreeHash;
  readonly digest: string;
  readonly commit: CommitSha;
  readonly runId: RunId;
  readonly prs: readonly PrId[];
  readonly atMs: number;
  /** No run was made: `commit` is a PR's head, which passed its own checks. */
  readonly byHeadChecks?: true;
  readonly gates?: readonly GateView[];
}

/** What lets a candidate land. */
export interface Proof {
  readonly tree: TreeHash;
  /** The newest of the certificates. None if every gate is red on the branch. */
  readonly certificate: Certificate | undefined;
  /** Left out for a plain gate. */
  readonly gates?: readonly GateView[] | undefined;
}
