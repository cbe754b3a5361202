import * as z from 'zod';
import { withStop } from './sentences.ts';

/** An error that people read: `message` is the cause, and no stack trace is shown. */
export class ExplainedError extends Error {
  readonly remedy: string;

  constructor(message: string, remedy: string) {
    super(message);
    this.remedy = remedy;
  }

  /** Cause and remedy in one line. */
  get explanation(): string {
    return `${withStop(this.message)} ${this.remedy}`;
  }
}

/** The command line or the configuration is wrong. */
export class UsageError extends ExplainedError {}

export const FaultCause = z.enum(['auth', 'disk', 'remote', 'gate', 'rules']);
export type FaultCause = z.infer<typeof FaultCause>;

/** A fault of the whole lane. It blocks the lane until it clears, and never fails a row. */
export class LaneFault extends ExplainedError {
  readonly kind: FaultCause;
  /** How long the other side asked to be left alone. */
  readonly retryAfterMs: number;

  constructor(kind: FaultCause, message: string, remedy: string, retryAfterMs = 0) {
    super(message, remedy);
    this.kind = kind;
    this.retryAfterMs = retryAfterMs;
  }
}

/** The disk has too little room, which a run may have used up. */
export class OutOfSpace extends LaneFault {
  constructor(message: string, remedy: string) {
    super('disk', message, remedy);
  }
}

/** A fault that the adapter repairs by itself when the step is next tried. */
export class RepairableFault extends LaneFault {}

/** A step cannot be done with this candidate, and would fail again. The cause may be one of its rows. */
export class CandidateFault extends ExplainedError {
  /** The paths that the trouble lies in, where they are known. */
  readonly paths: readonly string[];
  /** What the lane is blocked by, if the cause proves to be no row's. `rules` is for a refusal. */
  readonly kind: FaultCause;

  constructor(message: string, remedy: string, paths: readonly string[] = [], kind: FaultCause = 'gate') {
    super(message, remedy);
    this.paths = paths;
    this.kind = kind;
  }
}

/** The other side said that it objects to what the candidate changes, so the lane cannot be the cause. */
export class ChangesRefused extends CandidateFault {}

export const REFUSAL_CODES = {
  unknown_lane: 'No lane has that name.',
  lane_required: 'There are several lanes, so the request must name one.',
  unknown_pr: 'There is no such PR or branch, or the lane has no row for it.',
  unknown_sha: 'The abbreviated SHA names no commit of that PR.',
  unknown_batch: 'No batch with that id is in flight.',
  unknown_run: 'There is no such run, or its log has been removed.',
  invalid_pr: 'The PR is not named as this lane names them.',
  invalid_params: 'The parameters do not fit the method.',
  already_failed: 'This head failed. Send a new head, or `retry`.',
  already_merged: 'This head has landed.',
  already_ended:
    'The row for this head has ended, or it landed and the branch was rewound since. `retry` queues it again.',
  landing_in_progress: 'A write to the branch is under way and cannot be called back.',
  direct_lane: 'The lane has `strategy: direct` and takes no rows.',
  ahead_of_store:
    '`after` is beyond the last event, as it may be once `lane.db` is restored. `data` holds the present `seq` and `store_id`.',
  invalid_config:
    'The configuration cannot be reloaded, and the old settings stay. The message lists every error.',
  limit_exceeded: 'A limit was passed; the message names it.',
  unreachable: 'The repository or forge did not answer.',
  shutting_down: 'The daemon is stopping.',
} as const;
export type RefusalCode = keyof typeof REFUSAL_CODES;

/** One request was turned down, and nothing else was disturbed. */
export class Refusal extends ExplainedError {
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string, remedy: string) {
    super(message, remedy);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
