import type { BatchId, CommitSha, RunId, TreeHash } from '../domain/ids.ts';
import type { GateName } from '../domain/inputs.ts';
import type { LogFailure, LogLines, LogMatches } from '../domain/log-views.ts';
import type { Timeout } from '../domain/time-limits.ts';
import type { Verdict } from '../domain/verdicts.ts';
import type { LogPage } from '../domain/views.ts';

export interface GateRequest {
  readonly runId: RunId;
  readonly batchId: BatchId;
  readonly slot: number;
  readonly base: CommitSha;
  readonly commit: CommitSha;
  readonly tree: TreeHash;
  readonly gate: GateName;
  /** The hash of what the gate is given of `tree`. */
  readonly inputs: TreeHash;
  /** A run that takes longer is red. */
  readonly timeoutMs: number;
  /** For a probe, the only tests to run. */
  readonly probe: readonly string[] | null;
  /** The checks that the branch requires, which the run's digest was made from. */
  readonly requiredChecks: readonly string[];
  /** Gets a recent line of output, redacted, for live progress. Lines may be skipped. */
  readonly onOutput: (line: string) => void;
}

/**
 * Follows a run to its verdict, and then cleans up after it. An abort ends the wait, and with it a run on this
 * machine. A run elsewhere goes on until `cancel`. Throws a `LaneFault` for a fault of the whole lane, and a
 * `CandidateFault` for one that the candidate may have caused, such as a disk that it filled or a check that never starts.
 */
export type FollowRun = (request: GateRequest, signal: AbortSignal) => Promise<Verdict>;

export interface Gate {
  /** A hash of all that decides a verdict, given the checks that the branch requires. A certificate holds under one. */
  digest(requiredChecks: readonly string[]): string;
  /** False where a fork's code would run with the repository's secrets. */
  readonly admitsForks: boolean;
  /** The setting that each run's `timeoutMs` is worked out from. */
  readonly timeout: Timeout;
  readonly canProbe: boolean;
  /** A run gets only the gate's inputs. A forge's CI checks out the whole tree. */
  readonly hidesOtherFiles: boolean;
  /** Ends what a dead process left running, except the lane's runs that are resumed. Called once, first. */
  recover(resumed: readonly RunId[]): Promise<void>;
  /** Throws a `LaneFault` if no run could start now. */
  preflight(requiredChecks: readonly string[], signal?: AbortSignal): Promise<void>;
  readonly start: FollowRun;
  /** For a run that an earlier process started. Null where runs end with their process. */
  readonly attach: FollowRun | null;
  /** Ends a run that nobody follows any more. Safe to repeat. */
  cancel(runId: RunId): Promise<void>;
  /** Some check may have changed, so a gate that waits for checks reads them now. */
  wake?(): void;
  /** Whether a PR's own checks have passed on this head, for a gate that may reuse them. */
  passedOnHead?(head: CommitSha, requiredChecks: readonly string[]): Promise<boolean>;
  /** These inputs are on the branch, so what their green run kept may serve the runs that start after this call. */
  landed(inputs: TreeHash): Promise<void>;
}

export interface LogWriter {
  /** Takes redacted text, or its UTF-8, and resolves when there is room for more. */
  write(text: string | Uint8Array): Promise<void>;
  close(): Promise<void>;
}

export interface RunLogs {
  /** Appends, if the run has a log already. */
  open(runId: RunId): Promise<LogWriter>;
  /** Throws the refusal `unknown_run`. */
  read(runId: RunId, offset: number): Promise<LogPage>;
  pathOf(runId: RunId): string;
}

/** Each of these throws the refusal `unknown_run`. */
export interface LogReader extends Omit<RunLogs, 'open'> {
  /** Fewer than `count` if they are very long. A null `first` gives the last ones. */
  lines(runId: RunId, first: number | null, count: number): Promise<LogLines>;
  offsetOf(runId: RunId, line: number): Promise<number>;
  failures(runId: RunId): Promise<readonly LogFailure[]>;
  /** The lines that hold this text, in any case. */
  search(runId: RunId, text: string, signal?: AbortSignal): Promise<LogMatches>;
}
