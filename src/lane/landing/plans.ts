import type { Candidate } from '../../domain/candidates.ts';
import type { CommitSha, RowId } from '../../domain/ids.ts';
import { DOUBT_MS, isInDoubt, type LandingPlan, planLanding, type Write } from '../../domain/plans.ts';
import type { Proof } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { LaneStore } from '../../ports/store.ts';

/** The landing plans. Each write is recorded on its plan before it is sent, and stays there until git shows it. */
export class Plans {
  readonly #store: Pick<LaneStore, 'plans' | 'nextId'>;
  readonly #clock: Now;
  #activeId: number | null = null;

  constructor(store: Pick<LaneStore, 'plans' | 'nextId'>, clock: Now) {
    this.#store = store;
    this.#clock = clock;
  }

  /** The plan that a batch is carrying out. */
  get activeId(): number | null {
    return this.#activeId;
  }

  /** That batch has sent a write, or is about to, and git has not shown it yet. */
  get isWriting(): boolean {
    return this.#activeId !== null && this.open().some(({ id, write }) => id === this.#activeId && write);
  }

  open(): LandingPlan[] {
    return this.#store.plans.open();
  }

  async carryOut<T>(
    passed: { candidate: Candidate; proof: Proof } & Pick<LandingPlan, 'batchId' | 'mode' | 'method'>,
    work: (plan: LandingPlan) => Promise<T>,
  ): Promise<T> {
    const { candidate, proof, ...made } = passed;
    const plan = planLanding(candidate, proof, { id: this.#store.nextId('plan'), ...made });
    this.#activeId = plan.id;
    try {
      return await work(plan);
    } finally {
      this.#activeId = null;
    }
  }

  intendWrite(plan: LandingPlan, rows: readonly RowId[], from: CommitSha): void {
    const write = { rows, from, doubtUntilMs: this.#clock.nowMs() + DOUBT_MS, confirmed: false };
    this.#store.plans.save({ ...(this.#stored(plan) ?? plan), write }, true);
  }

  /** A null patch drops the write, for when it is certain that it did not happen. */
  amendWrite(of: LandingPlan, patch: Partial<Write> | null): void {
    const plan = this.#stored(of);
    if (plan?.write) this.#store.plans.save({ ...plan, write: patch && { ...plan.write, ...patch } }, true);
  }

  /** Git has shown the plan's write, which brought these rows in these commits. */
  noteLanded(
    plan: LandingPlan,
    commits: ReadonlyMap<RowId, CommitSha>,
    { goesOn }: { goesOn: boolean },
  ): void {
    for (const commit of commits.values()) this.#store.plans.noteCommit(commit, plan.id);
    this.#store.plans.save({ ...plan, write: null, landed: [...plan.landed, ...commits.keys()] }, goesOn);
  }

  close(plan: LandingPlan): void {
    this.#store.plans.save(plan, false);
  }

  /** The rows that may be reaching the branch at this moment. */
  rowsInDoubt(): Set<RowId> {
    const nowMs = this.#clock.nowMs();
    const steps = this.open()
      .filter((plan) => isInDoubt(plan, nowMs))
      .flatMap(({ steps, write }) => steps.filter((step) => step.carried || write?.rows.includes(step.row)));
    return new Set(steps.map((step) => step.row));
  }

  /** A forge's merge that may still happen. A push never counts, because it is safe to send again. */
  doubtfulMerge(nowMs = this.#clock.nowMs()): LandingPlan | undefined {
    return this.open().find((plan) => plan.mode !== 'push' && isInDoubt(plan, nowMs));
  }

  #stored({ id }: LandingPlan): LandingPlan | undefined {
    return this.open().find((plan) => plan.id === id);
  }
}
