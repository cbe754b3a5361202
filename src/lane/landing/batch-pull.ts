import { assessReadiness } from '../../domain/assessment.ts';
import { rowsOf } from '../../domain/candidates.ts';
import { describeMerge } from '../../domain/changes.ts';
import { batchPullText } from '../../domain/comments.ts';
import { CandidateFault, messageOf } from '../../domain/errors.ts';
import type { BatchId } from '../../domain/ids.ts';
import { batchPullMethod } from '../../domain/landing-mode.ts';
import type { BatchPull } from '../../domain/lane-state.ts';
import type { LandingPlan } from '../../domain/plans.ts';
import type { MergeOptions } from '../../domain/pulls.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { PullHost } from '../../ports/forge.ts';
import type { Logger } from '../../ports/logger.ts';
import type { CandidateRefs } from '../../ports/repository.ts';
import type { LockHeld } from '../branch/lock.ts';
import { FaultInStep } from '../journal/faults.ts';
import type { Stored } from '../journal/journal.ts';
import type { Attempt, Stop } from './attempt.ts';
import { type MergeCallDeps, mergeRetries, refusalOf, sendMerge } from './merge-calls.ts';
import type { Statuses } from './status.ts';

interface Deps extends MergeCallDeps, Pick<PullHost, 'pulls' | 'merges'> {
  readonly config: Pick<
    LaneConfig,
    'postStatus' | 'holdLabel' | 'landingTimeoutMs' | 'mergeMethod' | 'commit'
  >;
  readonly refs: CandidateRefs;
  readonly statuses: Pick<Statuses, 'postForLanding'>;
  readonly logger: Logger;
  readonly pollSoon: () => void;
}

/** `landing: batch_pr`. The lane opens one PR whose head is the tested commit, and the forge merges that. */
export class BatchPulls {
  readonly #deps: Deps;
  readonly #stored: Stored<'batchPull'>;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#stored = deps.journal.own('batchPull');
  }

  get open(): BatchPull | null {
    return this.#stored.get().batchPull;
  }

  async land(attempt: Attempt): Promise<Stop> {
    const { stopping } = this.#deps;
    const { lock, batch, plan, objection } = attempt;
    const rows = rowsOf(plan);
    const pr = await this.#ensureOpen(plan).catch((error: unknown) => {
      if (error instanceof CandidateFault) return error;
      throw new FaultInStep('land', error);
    });
    if (pr instanceof CandidateFault) return attempt.refused(rows, pr);
    const mayRetry = mergeRetries(lock, stopping);
    for (;;) {
      // If the PR has to wait, the batch settles. The poller watches the PR, and a later batch comes back here.
      if (!(await this.#mayMerge(lock, batch.id))) return null;
      const { waited } = await attempt.reread(rows);
      if (waited && !(await this.#mayMerge(lock, batch.id))) return null;
      const stop = stopping.aborted ? 'the lane is stopping' : objection(rows);
      if (stop !== null) return stop;
      const outcome = await sendMerge(
        this.#deps,
        attempt,
        { pr, head: plan.commit, rows },
        this.#optionsFor(pr, plan),
      );
      if (outcome.kind === 'merged' || outcome.kind === 'unconfirmed') return null;
      if (await mayRetry(outcome)) continue;
      // A row that is refused alone keeps its batch PR, so that each retry does not open another.
      if (rows.length > 1) await this.#close();
      return attempt.refused(rows, refusalOf(`the batch PR #${pr}`, outcome));
    }
  }

  /** Between landings: closes a batch PR that has landed or gone stale, and notices when one becomes ready. */
  async poll(lock: LockHeld): Promise<void> {
    const { refs, plans, queue, branch } = this.#deps;
    const { open } = this;
    for (const name of refs.held('batch')) if (name !== open?.branch) await refs.release(name);
    if (!open || plans.doubtfulMerge()) return;
    if (
      open.base === branch.current.tip.commit &&
      queue.waitingAmong(open.rows).length === open.rows.length
    ) {
      await this.#mayMerge(lock);
    } else {
      queue.requeue(open.rows, `the batch PR #${open.pr} is stale`);
      await this.#close();
    }
  }

  #optionsFor(pr: number, plan: LandingPlan): MergeOptions {
    const { config, branch } = this.#deps;
    const { title } = batchPullText(plan);
    const subject = { pr, head: plan.commit, title, branch: branch.current.name, work: [] };
    const method = batchPullMethod(config.mergeMethod);
    return { method, message: method === 'linear' ? null : describeMerge(subject, config.commit).message };
  }

  async #ensureOpen(plan: LandingPlan): Promise<number> {
    const { refs, pulls, config, clock, pollSoon } = this.#deps;
    if (this.open?.commit === plan.commit) return this.open.pr;
    await this.#close();
    const branch = await refs.publish('batch', plan.commit);
    const pr = await pulls.ensureOpen({
      branch,
      target: this.#deps.branch.current.name,
      ...batchPullText(plan),
    });
    if (config.postStatus) await this.#deps.statuses.postForLanding({ pr, head: plan.commit }, 'success');
    const opened = { pr, branch, commit: plan.commit, base: plan.base, rows: rowsOf(plan) };
    this.#stored.set({ batchPull: { ...opened, openedAtMs: clock.nowMs(), awaits: null } });
    pollSoon();
    return pr;
  }

  async #mayMerge(lock: LockHeld, batchId?: BatchId): Promise<boolean> {
    const { forge, branch, refresh, config, clock } = this.#deps;
    const { open } = this;
    if (!open) return false;
    const { name } = branch.current;
    const pull = (await forge.readPulls([open.pr], name)).get(open.pr);
    // Someone merged it by hand. The refresh finds its rows on the branch, and ends them.
    if (pull?.state === 'merged') {
      await refresh(lock, { rows: open.rows });
      await this.#close();
      return false;
    }
    if (pull?.state !== 'open') return this.#giveUp('was closed', batchId);
    if (pull.head !== open.commit || pull.target !== name) return this.#giveUp('was changed', batchId);

    const assessment = assessReadiness(pull, { holdLabel: config.holdLabel, fetched: true });
    const awaits =
      assessment.kind === 'wait' ? { reason: assessment.reason, person: assessment.on === 'person' } : null;
    if (awaits && clock.nowMs() >= open.openedAtMs + config.landingTimeoutMs) {
      return this.#giveUp(`was not ready within \`landing_timeout\` (${awaits.reason})`, batchId);
    }
    if (awaits?.reason !== open.awaits?.reason) this.#stored.set({ batchPull: { ...open, awaits } });
    return awaits === null;
  }

  /** Another PR for the same rows would end in the same way, so the rows wait for a person. */
  async #giveUp(fate: string, batchId?: BatchId): Promise<false> {
    const reason = `its batch PR #${this.open?.pr} ${fate}; send it again with retry`;
    for (const row of this.open?.rows ?? [])
      this.#deps.queue.holdBack(row, { kind: 'parked' }, reason, batchId);
    await this.#close();
    return false;
  }

  async #close(): Promise<void> {
    const { pulls, refs, logger } = this.#deps;
    if (!this.open) return;
    const { pr, branch } = this.open;
    await pulls
      .ensureClosed(pr)
      .catch((error: unknown) =>
        logger.warn({ pr, reason: messageOf(error) }, 'the batch PR was not closed'),
      );
    await refs.release(branch);
    this.#stored.set({ batchPull: null });
  }
}
