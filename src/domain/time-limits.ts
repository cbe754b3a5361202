/** A gate's `timeout`: milliseconds, or learned from its green runs. */
export type Timeout = number | 'auto';

/**
 * `shortened`: for a step of the search for a hang. Running out of it only steers the search.
 * `usual`: under `auto`, running out of it is a red, but does not confirm blame.
 */
export interface TimeLimit {
  readonly kind: 'shortened' | 'usual' | 'full';
  readonly ms: number;
}

const DEFAULT_TIMEOUT_MS = 2 * 3_600_000;

const LEAST_AUTO_MS = 30_000;
const LEAST_SHORTENED_SHARE = 1 / 8;
/** Of the learned limit. That is a fifth more than nearly every green run took. */
const SEARCH_SHARE = 0.6;
const BASE_FACTOR = 4;
const GREENS = { needed: 10, kept: 40 };
/** The limit drifts a little with every green run, which must not void the timeouts so far. */
const VOIDING_RISE = 1.5;

/** For what has no usual length, such as `setup`. */
export function longestMs(timeout: Timeout): number {
  return timeout === 'auto' ? DEFAULT_TIMEOUT_MS : timeout;
}

/** A green run that outlasts the learned limit shows a slower suite. With fewer old lengths, it is the p95 at once. */
export function withLength(greensMs: readonly number[], lengthMs: number): number[] {
  const kept = lengthMs > twiceP95(greensMs) ? GREENS.needed : GREENS.kept;
  return [...greensMs, lengthMs].slice(-kept);
}

export interface TimeLimits {
  readonly search: TimeLimit;
  readonly usual: TimeLimit;
  readonly confirmation: TimeLimit;
  readonly base: TimeLimit;
  /** For a base that has failed. It must be able to finish even if the suite has grown much slower. */
  readonly longest: TimeLimit;
}

export function timeLimits(timeout: Timeout, greensMs: readonly number[]): TimeLimits {
  const learnedMs = twiceP95(greensMs);
  const isLearned = timeout === 'auto' && greensMs.length >= GREENS.needed;
  const ms = isLearned ? Math.max(LEAST_AUTO_MS, learnedMs) : longestMs(timeout);
  const usual: TimeLimit = { kind: timeout === 'auto' ? 'usual' : 'full', ms };
  const confirmation: TimeLimit = { kind: 'full', ms: timeout === 'auto' ? 2 * ms : ms };
  const longest: TimeLimit = { kind: 'full', ms: Math.max(confirmation.ms, longestMs(timeout)) };
  const searchMs = Math.max(
    Math.ceil(learnedMs * SEARCH_SHARE),
    Math.min(LEAST_AUTO_MS, Math.ceil(ms * LEAST_SHORTENED_SHARE)),
  );
  return {
    usual,
    confirmation,
    search: searchMs < ms ? { kind: 'shortened', ms: searchMs } : usual,
    base: { kind: 'full', ms: Math.min(BASE_FACTOR * ms, longest.ms) },
    longest,
  };
}

/** Whether the limit has since been raised so far that running out of this one shows nothing. */
export function wasTooShort({ kind, ms }: TimeLimit, now: TimeLimits): boolean {
  return (kind === 'shortened' ? now.search : now.usual).ms > ms * VOIDING_RISE;
}

/** In whole seconds. Infinite before the first green run. */
function twiceP95(greensMs: readonly number[]): number {
  const p95 = greensMs.toSorted((a, b) => a - b)[Math.ceil(0.95 * greensMs.length) - 1] ?? Infinity;
  return Math.ceil((2 * p95) / 1000) * 1000;
}
