import { messageOf } from '../../domain/errors.ts';
import { summarize } from '../../domain/outcome.ts';
import type { Run } from '../../domain/runs.ts';
import type { Now } from '../../ports/clock.ts';
import type { Logger } from '../../ports/logger.ts';
import type { RowReader } from '../../ports/store.ts';
import type { Gates } from '../evidence/gates.ts';
import { during } from '../journal/faults.ts';
import type { Journal } from '../journal/journal.ts';

const CANCELLED = { verdict: { result: 'cancelled' }, hinted: [] } as const;

export interface RecoveryDeps {
  readonly gates: Pick<Gates, 'all'>;
  readonly clock: Now;
  readonly logger: Logger;
}

/** Cleans up after the last process. No batch starts until that has worked, and each poll tries it again. */
export class Recovery {
  readonly #attempt: () => Promise<void>;
  #isDone = false;

  constructor(deps: RecoveryDeps, journal: Journal, rows: RowReader) {
    this.#attempt = () => recover(deps, journal, rows);
  }

  get isDone(): boolean {
    return this.#isDone;
  }

  async ensureDone(): Promise<void> {
    if (!this.#isDone) await this.#attempt();
    this.#isDone = true;
  }
}

/** Closes the batches that the last process left, and its runs that cannot be resumed. The first refresh checks its plans. */
async function recover(deps: RecoveryDeps, journal: Journal, rows: RowReader): Promise<void> {
  const { gates, clock } = deps;
  for (const { adapter, evidence, certificates } of gates.all) {
    for (const run of evidence.interrupted)
      if (!adapter.attach || run.digest !== certificates.digest)
        evidence.finish({ run, ...CANCELLED }, clock.nowMs());
  }
  for (const [id, members] of journal.unclosedBatches()) {
    journal.closeBatch(id, summarize(members.map((row) => rows.get(row).state)));
  }
  const attached = gates.all.flatMap(({ evidence }) => evidence.interrupted.map((run) => run.id));
  for (const { adapter } of gates.all) await during('preflight', adapter.recover(attached));
}

/** Cancels the runs that were kept for resuming, unless their candidate would be built again exactly as it was. */
export function abandonInterrupted(deps: RecoveryDeps, isCurrent: (run: Run) => boolean): void {
  const { gates, clock, logger } = deps;
  for (const { adapter, evidence, certificates } of gates.all) {
    for (const run of evidence.interrupted) {
      if (run.digest === certificates.digest && isCurrent(run)) continue;
      evidence.finish({ run, ...CANCELLED }, clock.nowMs());
      adapter
        .cancel(run.id)
        .catch((error: unknown) =>
          logger.warn({ run_id: run.id, reason: messageOf(error) }, 'a run was not cancelled'),
        );
    }
  }
}
