import { asSeen, type Built, prsOf } from '../../domain/candidates.ts';
import { messageOf } from '../../domain/errors.ts';
import { shortSha } from '../../domain/ids.ts';
import { type Certificate, failureOf } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';
import type { Repository } from '../../ports/repository.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { LaneGate } from './gates.ts';

export interface HeadChecksDeps {
  readonly store: Pick<LaneStore, 'runs'>;
  readonly repository: Pick<Repository, 'describe'>;
  readonly clock: Now;
  readonly logger: Logger;
}

/** A certificate from a PR's own checks, where its head has the very tree of the candidate. Any doubt leaves it to a run. */
export async function certificateFromHead(
  { store, repository, clock, logger }: HeadChecksDeps,
  { adapter, certificates }: LaneGate,
  built: Built,
): Promise<Certificate | null> {
  const { candidate, digest } = built;
  const { tree } = candidate;
  const head = candidate.steps.findLast(({ carried }) => !carried)?.head;
  const { requiredChecks } = certificates;
  if (!adapter.passedOnHead || !head || (await repository.describe(head)).tree !== tree) return null;
  const hasPassed = await adapter.passedOnHead(head, requiredChecks).catch((error: unknown) => {
    logger.warn({ head, reason: messageOf(error) }, "a head's checks could not be read, so the gate runs");
    return false;
  });
  const wasRed = store.runs
    .onInputs(asSeen(built).tree)
    .some((run) => run.digest === digest && failureOf(run));
  if (!hasPassed || wasRed) return null;
  const runId = `head-${shortSha(head)}`;
  return {
    tree,
    digest,
    commit: head,
    runId,
    prs: prsOf(candidate),
    atMs: clock.nowMs(),
    byHeadChecks: true,
  };
}
