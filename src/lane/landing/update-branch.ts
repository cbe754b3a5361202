import { commitAdvice } from '../../domain/commit-advice.ts';
import type { CommitSha, RowId } from '../../domain/ids.ts';
import { whyNotUpdatable } from '../../domain/landing-mode.ts';
import type { Row } from '../../domain/rows.ts';
import { withStop } from '../../domain/sentences.ts';
import type { Now } from '../../ports/clock.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Remote, Repository } from '../../ports/repository.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { BatchRef, Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Queue } from '../queue/queue.ts';
import type { Builder, MadeStep } from './builder.ts';
import type { LandingRetries } from './retries.ts';

export interface UpdateDeps {
  readonly queue: Queue;
  readonly branch: Pick<BranchTracker, 'current'>;
  readonly refresh: Refresh;
  readonly retries: Pick<LandingRetries, 'tried' | 'clear'>;
  readonly builder: Pick<Builder, 'update'>;
  readonly repository: Pick<Repository, 'containedIn' | 'describe'>;
  readonly remote: Pick<Remote, 'push'>;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly clock: Now;
  readonly pollSoon: () => void;
  readonly onLandingFailed: (reason: string) => void;
}

export interface Update extends MadeStep {
  readonly row: Row;
  /** The commit of the branch that it merges. */
  readonly merging: CommitSha;
}

/**
 * Makes the lane's own merge of the base into a row's head. Null if the row is not behind, or if there is a conflict,
 * which building the candidate will meet and report. It may run a resolver, so it needs no lock.
 */
export async function prepareUpdate(
  deps: UpdateDeps,
  id: RowId,
  signal: AbortSignal,
): Promise<Update | null> {
  const { repository } = deps;
  const target = deps.branch.current;
  const row = deps.queue.rows.get(id);
  if (row.state !== 'waiting' || (await repository.containedIn(row.head, [target.tip.commit])).size > 0)
    return null;
  // An update whose reply was lost may still arrive. Only one can be announced at a time, so the same is sent again.
  const [unanswered] = row.expects
    ? await repository.containedIn(target.tip.commit, [row.expects.merging])
    : [];
  const tip = unanswered ? await repository.describe(unanswered) : target.tip;
  const update = await deps.builder.update({ ...target, tip }, row, signal);
  return update.kind === 'made' ? { ...update, row, merging: tip.commit } : null;
}

/** Pushes the update to the PR's branch, and moves the pin there. Returns false if the row is not up to date now. */
export async function pushUpdate(
  deps: UpdateDeps,
  lock: LockHeld,
  batch: BatchRef,
  update: Update,
): Promise<boolean> {
  const { queue } = deps;
  const { row, merging, tree, resolved } = update;
  const { name, tip, landing } = deps.branch.current;
  const park = (why: string): false => {
    const reason = `it is behind ${name}, and the lane cannot update its branch (${why}); merge ${name} into it and queue it again`;
    queue.holdBack(row.id, { kind: 'parked' }, reason, batch.id);
    return false;
  };
  // A commit that was force-pushed out of the branch meanwhile must not get into the PR.
  if (merging !== tip.commit && (await deps.repository.containedIn(tip.commit, [merging])).size === 0)
    return false;
  const pull = (await deps.forge.readPulls([row.pr], name)).get(row.pr);
  const { state, head } = queue.rows.get(row.id);
  // Another head may be an earlier update that came late, which the row must go on expecting.
  if (pull?.head !== row.head || batch.signal.aborted || state !== 'waiting' || head !== row.head)
    return false;
  const fixed = whyNotUpdatable({ inFork: pull.branch === null }, landing);
  if (fixed !== null || pull.branch === null) return park(fixed ?? '');

  queue.amend(row.id, { expects: { merging, tree, child: null, resolved } });
  const outcome = await deps.remote.push({ branch: pull.branch, from: row.head, to: update.commit });
  if (outcome.kind === 'rejected') return park(`${withStop(outcome.reason)} ${commitAdvice(outcome.reason)}`);
  deps.pollSoon();
  if (outcome.kind === 'pushed') queue.movePin(row.id, update.commit, batch.id);
  else {
    deps.retries.tried(deps.clock.nowMs());
    await deps.refresh(lock, { rows: [row.id], batch });
    if (outcome.kind === 'unconfirmed' && queue.rows.get(row.id).head === row.head)
      deps.onLandingFailed(`the push that updates ${pull.branch} got no answer: ${outcome.reason}`);
  }
  return merging === tip.commit && queue.rows.get(row.id).head === update.commit;
}
