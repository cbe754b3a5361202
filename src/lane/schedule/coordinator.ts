import assert from 'node:assert/strict';
import type { Assignment } from '../../domain/assignments.ts';
import { proofAgainst } from '../../domain/evidence.ts';
import { testFailure } from '../../domain/failure-report.ts';
import { type BatchId, prName, type RowId } from '../../domain/ids.ts';
import { describeRow, isFinal, needsAction, type Row } from '../../domain/rows.ts';
import type { Batch } from '../batch/batch.ts';
import type { Withdrawals } from '../queue/built-on.ts';
import type { Dependencies } from '../queue/dependencies.ts';
import { acrossGates } from './across-gates.ts';
import { dispatch } from './dispatch.ts';
import { afterRefusals } from './eligibility.ts';
import { type RoundDeps, roundOf } from './gather.ts';
import { type HoldsDeps, whyHeld } from './holds.ts';
import type { Orders } from './round.ts';
import type { Claimant } from './slots.ts';
import type { StallMonitor } from './stalls.ts';

interface OwnDeps {
  readonly withdrawals: Withdrawals;
  readonly dependencies: Pick<Dependencies, 'holdIfParted'>;
  readonly stalls: Pick<StallMonitor, 'review'>;
  readonly stopping: AbortSignal;
  readonly eligibleRows: () => readonly Row[];
  /** Takes a slot and starts a batch's chart. */
  readonly startBatch: (assignment: Assignment) => void;
  readonly onDecided: (round: { needsSlot: boolean; beganAtMs: number }) => void;
}

type Deps = OwnDeps & RoundDeps & HoldsDeps;

/** Asks `acrossGates` what to do, and sends the answer to the lane's batches as events. */
export class Coordinator implements Claimant {
  readonly #deps: Deps;

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  get inFlight(): number {
    return this.#deps.batches.all.length;
  }

  get hasRows(): boolean {
    return this.#deps.queue.front().length > 0;
  }

  get hasUrgentRow(): boolean {
    const { queue, eligibleRows } = this.#deps;
    // An urgent row that may not be tested now, as on a red branch, has no claim on a slot.
    return queue.front()[0]?.urgent === true && eligibleRows()[0]?.urgent === true;
  }

  get isFreeingSlot(): boolean {
    return this.#deps.batches.all.some((batch) => batch.context.stopped);
  }

  preempt(reason: string): boolean {
    const { batches, queue, backoff } = this.#deps;
    const isNeeded = ({ rows }: Batch): boolean =>
      rows.length === 0 ? this.hasUrgentRow : rows.some((row) => queue.rows.get(row).urgent);
    const spare = batches.all.findLast((batch) => batch.isTesting && !isNeeded(batch));
    try {
      if (spare) batches.stop(spare, { type: 'cancel', reason });
    } catch (error) {
      backoff.block(error);
    }
    return spare !== undefined;
  }

  schedule(allowance: number): boolean {
    const { batches, backoff, stopping, clock, onDecided } = this.#deps;
    const beganAtMs = clock.nowMs();
    let needsSlot = false;
    try {
      if (!stopping.aborted && !backoff.isWaiting) needsSlot = this.#decide(allowance);
    } catch (error) {
      backoff.block(error);
    }
    for (const batch of batches.all) if (batch.state === 'judge') batch.send({ type: 'settle' });
    onDecided({ needsSlot, beganAtMs });
    return needsSlot;
  }

  #decide(allowance: number): boolean {
    const deps = this.#deps;
    const { queue, gates, branch, health, batches, withdrawals } = deps;
    deps.journal.flush();
    deps.stalls.review();
    for (;;) {
      this.#stopStale();
      for (const { evidence } of gates.all) evidence.prune();
      if (branch.landing.oneAtATime && !health.isRed)
        queue.updateTurn(deps.clock.nowMs(), afterRefusals(queue.front(), deps.landingFaults));
      const eligible = deps.eligibleRows();
      const slots = allowance + batches.all.filter((batch) => !batch.isTesting && !batch.isLanding).length;
      if (!this.#prepare(eligible, slots)) return false;

      const orders = acrossGates(roundOf(deps, eligible, slots));
      const { land, blame, cancels, tests } = deps.isDraining()
        ? { ...orders, cancels: [], tests: [] }
        : orders;
      const lists = [...(land ? [land] : []), ...tests.map(({ rows }) => rows)];
      if (lists.some((rows) => deps.dependencies.holdIfParted(rows))) continue;
      if (!land && tests.length === 0 && this.inFlight === 0 && !this.hasRows) {
        // These blocks would clear when their step next works, but no row is left to try it with.
        deps.backoff.unblock('gate');
        deps.backoff.unblock('land');
      }

      for (const batchId of cancels) this.#cancel(batchId);
      if (land)
        return this.#assign([{ purpose: 'land', rows: land, why: 'their tree has passed' }], allowance);
      if (blame) {
        // A push that got no answer may yet land the row, along with one that mends it.
        const mustWait = withdrawals.delaysBlame || deps.plans.rowsInDoubt().has(blame.row);
        if (!mustWait) {
          this.#blame(blame);
          continue;
        }
      }
      // A batch that has just ended must not take work that is less pressing than what has to wait.
      const first = tests.slice(0, Math.max(1, slots));
      return this.#assign(first, allowance) || first.length < tests.length;
    }
  }

  /** Does what comes before any decision. False if the lane may decide nothing now. */
  #prepare(eligible: readonly Row[], slots: number): boolean {
    const deps = this.#deps;
    const { gates, branch, batches, backoff, landingFaults } = deps;
    if (batches.all.some((batch) => batch.isLanding))
      return slots > 0 && !backoff.blocked && landingFaults.failures.length === 0;
    if (whyHeld(deps, eligible) !== null) return false;
    this.#stopForeign();
    if (branch.landing.oneAtATime && eligible[0]) this.#stopAllBut(eligible[0]);
    for (const batch of batches.all) {
      const { result, assignment } = batch.context;
      if (
        result === 'error' &&
        !deps.isDraining() &&
        !gates.named(batch.gate).faults.expectsFailure(batch.rows)
      )
        batch.send({ type: 'rerun', assignment });
    }
    return true;
  }

  #assign(assignments: readonly Assignment[], allowance: number): boolean {
    const { batches, branch, queue, startBatch } = this.#deps;
    const hasEnded = (row: RowId): boolean => isFinal(queue.rows.get(row));
    const lane = { batches: batches.all, base: branch.tip?.commit, hasEnded, allowance };
    const { events, newBatches, needsSlot } = dispatch(assignments, lane);
    for (const assignment of newBatches) startBatch(assignment);
    for (const [batch, event] of events) batch.send(event);
    return needsSlot;
  }

  /** A red batch is left alone, because its verdict is evidence even if its candidate could no longer land. */
  #stopStale(): void {
    const { batches, branch, queue } = this.#deps;
    const spoils = (row: Row): boolean => (isFinal(row) ? !row.onBranch : needsAction(row));
    for (const batch of batches.all) {
      const { built, result, resumed } = batch.context;
      if (!built || !(batch.isTesting || (batch.state === 'judge' && result !== 'red'))) continue;
      const rows = batch.rows.map((id) => queue.rows.get(id));
      const spoiled = rows.find(spoils);
      const open = rows.filter((row) => !isFinal(row));
      const urgent = open.length > 1 ? open.find((row) => row.urgent) : undefined;
      const reason =
        branch.whyOutdated(built) ??
        (resumed && branch.movedAwayFrom(resumed) ? `${branch.name} moved` : undefined) ??
        (spoiled && describeRow(spoiled)) ??
        (urgent && `${prName(urgent.pr)} is urgent now, and is gated alone`);
      // A row that its own run has just parked does not wait again, so no `requeue` is reported for it.
      if (result === 'error' && spoiled && rows.length === 1) batches.stop(batch, { type: 'cancel' });
      else if (reason !== undefined) batches.stop(batch, { type: 'stale', reason });
    }
  }

  /** Where rows land one at a time, only the row whose turn it is may be tested. */
  #stopAllBut(next: Row): void {
    const { batches } = this.#deps;
    for (const batch of batches.all) {
      if (!batch.isTesting || batch.rows.every((row) => row === next.id)) continue;
      batches.stop(batch, { type: 'stale', reason: `${prName(next.pr)} is at the front now` });
    }
  }

  /** Each `run` works only on the rows that it was given, and the run that it has resumed may be of others. */
  #stopForeign(): void {
    const { batches, queue } = this.#deps;
    for (const batch of batches.all) {
      if (batch.context.resumed && queue.waitingAmong(batch.rows).some(({ id }) => !queue.rows.owns(id)))
        batches.stop(batch, { type: 'cancel' });
    }
  }

  /** A resumed run only looks useless while the lane has yet to learn which gates its rows touch. */
  #cancel(batchId: BatchId): void {
    const { batches, queue, rowGates } = this.#deps;
    const batch = batches.get(batchId);
    const isUnread =
      batch?.context.resumed && queue.waitingAmong(batch.rows).some(({ id }) => !rowGates.of(id));
    if (!isUnread) batch?.send({ type: 'cancel' });
  }

  #blame({ gate, row: id, facts }: NonNullable<Orders['blame']>): void {
    const { evidence } = this.#deps.gates.named(gate);
    const { queue, batches, withdrawals, journal } = this.#deps;
    const proof = proofAgainst(id, facts);
    assert(proof, '`decide` lets no other blame through');
    const reds = evidence.ended.filter(
      ({ end, candidate }) => end.verdict.result === 'red' && candidate.steps.some((step) => step.row === id),
    );
    const confirmation = [...reds, ...evidence.probes].find((red) => red.end.seq === proof.endedSeq);
    assert(confirmation, 'every trial comes from a run');
    const batch = batches.all.find(
      ({ state, context, rows }) =>
        state === 'judge' && !context.stopped && [...rows, ...context.members].includes(id),
    );
    journal.atomically(() => {
      queue.reportResolved(
        id,
        confirmation.candidate.steps.find((step) => step.row === id)?.resolved,
        batch?.id,
      );
      queue.end(id, testFailure(queue.rows.get(id), confirmation, reds), batch?.id);
    });
    withdrawals.noteBlame();
  }
}
