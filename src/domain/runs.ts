import type { Candidate } from './candidates.ts';
import type { CandidateFault } from './errors.ts';
import type { BatchId, CommitSha, PrId, RowId, RunId, TreeHash } from './ids.ts';
import type { Verdict } from './verdicts.ts';

export interface RunEnd {
  readonly seq: number;
  readonly atMs: number;
  readonly verdict: Verdict;
  readonly hinted: readonly RowId[];
  readonly knownFlaky: boolean;
  /** The PR that the candidate's last row is known to break with. */
  readonly failsWith?: PrId | undefined;
}

export interface Run {
  readonly id: RunId;
  readonly batchId: BatchId;
  readonly digest: string;
  readonly candidate: Candidate;
  readonly startedSeq: number;
  readonly startedAtMs: number;
  readonly end: RunEnd | null;
}

/** A run that has just ended, before it is recorded. */
export interface RunOutcome extends Pick<RunEnd, 'verdict' | 'hinted' | 'failsWith'> {
  readonly run: Run;
  /** For an error that another try would only repeat. */
  readonly fault?: CandidateFault;
}

export type EndedRun = Run & { readonly end: RunEnd };

export function hasEnded(run: Run): run is EndedRun {
  return run.end !== null;
}

/** A certificate holds for one gate, on the same inputs, under the same settings. */
export interface CertificateKey {
  /** Null for a lane's only gate. */
  readonly gate: string | null;
  /** The hash of the files that the gate sees. */
  readonly inputs: TreeHash;
  readonly digest: string;
}

/** The durable record that a tree passed a gate. */
export interface Certificate {
  readonly tree: TreeHash;
  readonly digest: string;
  readonly commit: CommitSha;
  readonly runId: RunId;
  readonly prs: readonly PrId[];
  readonly atMs: number;
}
