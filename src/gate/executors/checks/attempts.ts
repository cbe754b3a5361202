import { LaneFault } from '../../../domain/errors.ts';
import { type CommitSha, shortSha } from '../../../domain/ids.ts';
import { LANE_STATUS } from '../../../domain/pulls.ts';
import type { Checks } from '../../../ports/forge.ts';
import type { Repository } from '../../../ports/repository.ts';
import type { RunNotes } from './run-notes.ts';
import { unlessAborted } from './unless-aborted.ts';

const READS_PER_PICK = 100;
const SPENT_KEPT = 10_000;

export interface Attempt {
  readonly attempt: number;
  readonly commit: CommitSha;
}

export type PickAttempt = (candidate: CommitSha, signal: AbortSignal) => Promise<Attempt | null>;

/** Picks the first commit of a candidate that CI has not seen, so that no old result can pass for a new one. */
export function createAttemptPicker(parts: {
  repository: Pick<Repository, 'attempt'>;
  checks: Checks;
  runs: RunNotes;
}): PickAttempt {
  const { repository, checks, runs } = parts;
  // A commit that was handed out is spent even while it shows no checks: they may yet come, and pushing it
  // again to a branch that was kept would start nothing.
  const spent = new Set<CommitSha>();

  function spend(commit: CommitSha): void {
    spent.add(commit);
    const [oldest] = spent;
    if (oldest && spent.size > SPENT_KEPT) spent.delete(oldest);
  }

  const taken = (commit: CommitSha): boolean =>
    spent.has(commit) || runs.runIds().some((runId) => runs.get(runId)?.commit === commit);

  return async (candidate, signal) => {
    let reads = 0;
    for (let attempt = 1; reads < READS_PER_PICK; attempt += 1) {
      if (signal.aborted) return null;
      const commit = await repository.attempt(candidate, attempt);
      if (taken(commit)) continue;
      reads += 1;
      const found = await unlessAborted(checks.read(commit), signal);
      if (found === null) return null;
      // Another run may have taken it during the read.
      const free = !taken(commit) && found.every((check) => check.name === LANE_STATUS);
      spend(commit);
      if (free) return { attempt, commit };
    }
    throw new LaneFault(
      'gate',
      `${READS_PER_PICK} attempts of ${shortSha(candidate)} in a row have checks already`,
      'The lane goes on from there. If this lasts, see whether the forge reports checks for commits it never got.',
    );
  };
}
