import type { RowId } from '../../domain/ids.ts';
import type { Now } from '../../ports/clock.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Remote, Repository } from '../../ports/repository.ts';
import type { LockHeld } from '../branch/lock.ts';
import type { BatchRef, Refresh } from '../branch/refresh.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { Queue } from '../queue/queue.ts';
import type { LandingRetries } from './retries.ts';

export interface UpdateDeps {
  readonly queue: Queue;
  readonly branch: Pick<BranchTracker, 'current' | 'landing'>;
  readonly refresh: Refresh;
  readonly retries: Pick<LandingRetries, 'tried'>;
  readonly repository: Pick<Repository, 'containedIn' | 'update'>;
  readonly remote: Pick<Remote, 'push'>;
  readonly forge: Pick<Forge, 'readPulls'>;
  readonly clock: Now;
  readonly pollSoon: () => void;
  readonly onLandingFailed: (reason: string) => void;
}

/**
 * Where rows land one at a time: if the row is behind, pushes the lane's own merge of the base to its branch
 * and moves the pin there. Returns false if the row cannot go on now.
 */
export async function bringUpToDate(
  deps: UpdateDeps,
  lock: LockHeld,
  batch: BatchRef,
  id: RowId,
): Promise<boolean> {
  const { queue, repository } = deps;
  const { name, tip } = deps.branch.current;
  const row = queue.rows.get(id);
  if (row.state !== 'waiting') return false;
  if ((await repository.containedIn(row.head, [tip.commit])).size > 0) return true;
  // An update whose reply was lost may still arrive. Only one can be announced at a time, so the same is sent again.
  const [unanswered] = row.expects ? await repository.containedIn(tip.commit, [row.expects.merging]) : [];
  const merging = unanswered ?? tip.commit;
  const update = await repository.update(row, merging);
  // Building the candidate will meet the same conflict, and report it.
  if (update.kind !== 'merged') return true;

  const park = (why: string): false => {
    const reason = `it is behind ${name}, and the lane cannot update its branch (${why}); merge ${name} into it and queue it again`;
    queue.holdBack(id, { kind: 'parked' }, reason, batch.id);
    return false;
  };
  const pull = (await deps.forge.readPulls([row.pr], name)).get(row.pr);
  if (!pull || batch.signal.aborted || queue.rows.get(id).state !== 'waiting') return false;
  if (pull.branch === null) return park('it is in a fork');
  if (deps.branch.landing.lacksKey) return park(`${name} requires signed commits, and the lane signs none`);

  queue.amend(id, { expects: { merging, tree: update.tree, child: null } });
  const outcome = await deps.remote.push({ branch: pull.branch, from: row.head, to: update.commit });
  if (outcome.kind === 'rejected') return park(outcome.reason);
  deps.pollSoon();
  if (outcome.kind === 'pushed') queue.amend(id, { head: update.commit, expects: null });
  else {
    deps.retries.tried(deps.clock.nowMs());
    await deps.refresh(lock, { rows: [id], batch });
    if (outcome.kind === 'unconfirmed' && queue.rows.get(id).head === row.head)
      deps.onLandingFailed(`the push that updates ${pull.branch} got no answer: ${outcome.reason}`);
  }
  return merging === tip.commit && queue.rows.get(id).head === update.commit;
}
