import { backoffMs } from '../../domain/backoff.ts';
import type { Commit } from '../../domain/commits.ts';
import { withInnocentRun } from '../../domain/history.ts';
import type { BatchId, TreeHash } from '../../domain/ids.ts';
import type { Failure } from '../../domain/verdicts.ts';
import type { Now } from '../../ports/clock.ts';
import type { Certificates } from '../evidence/certificates.ts';
import type { Learning } from '../evidence/learning.ts';
import type { Journal, Stored } from '../journal/journal.ts';
import * as health from './health.ts';
import type { BranchTracker } from './tracker.ts';

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30 * 60_000;

interface Deps {
  readonly journal: Journal;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly certificates: Pick<Certificates, 'digest' | 'revoke'>;
  readonly learning: Pick<Learning, 'learn'>;
  readonly clock: Now;
}

/** Stores the branch's health, emits the events for its changes, and times the reruns of a red branch. */
export class HealthMonitor {
  readonly #deps: Deps;
  readonly #stored: Stored<keyof health.StoredHealth | 'voidBeforeSeq'>;
  #retries = 0;
  #retryAtMs = 0;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#stored = deps.journal.own('baseRed', 'baseSuspect', 'unproven', 'mismatch', 'voidBeforeSeq');
  }

  get state(): health.Health {
    return health.fromStored(this.#stored.get());
  }

  get tipIsKnownRed(): boolean {
    const { branch, certificates } = this.#deps;
    return health.isKnownRed(this.state, { tree: branch.tip?.tree, digest: certificates.digest });
  }

  /** A red run counts against its rows only if it began after the branch was last red. */
  get redsCountFromSeq(): number {
    const { baseRed, voidBeforeSeq } = this.#stored.get();
    return baseRed ? Infinity : voidBeforeSeq;
  }

  /** When a red branch is run again. */
  get retryAtMs(): number {
    return this.state.red ? this.#retryAtMs : 0;
  }

  hurry(): void {
    this.#retryAtMs = 0;
  }

  /** The tip has a certificate, which ends every doubt about the branch. */
  certified({ tree, commit }: Commit, batchId: BatchId): void {
    this.#deps.journal.emit({ type: 'certified', tree, commit }, batchId);
    this.#passed(tree, batchId);
  }

  baseWasGreen(tree: TreeHash, batchId: BatchId): void {
    const { branch, learning } = this.#deps;
    if (this.state.redOnce === tree)
      learning.learn((history) => withInnocentRun(history, { isNew: false, isRepeat: false }));
    learning.learn((history) => withInnocentRun(history, null));
    if (branch.tip?.tree !== tree) return;
    if (health.isUnproven(this.state)) this.certified(branch.tip, batchId);
    else this.#passed(tree, batchId);
  }

  baseWasRed(tree: TreeHash, { tests, testsTotal }: Failure, batchId: BatchId): void {
    const { journal, branch, certificates, clock } = this.#deps;
    const red = { tree, digest: certificates.digest, tests, sinceMs: clock.nowMs() };
    const wasKnown = health.isKnownRed(this.state, red);
    this.#apply({ type: 'failed', red, isTip: branch.tip?.tree === tree });
    if (this.state.kind !== 'red') return;
    if (!wasKnown) {
      certificates.revoke(tree);
      journal.emit({ type: 'develop_red', tree, tests: [...tests], tests_total: testsTotal }, batchId);
      this.#retries = 0;
    }
    this.#retryAtMs = clock.nowMs() + backoffMs(this.#retries++, FIRST_RETRY_MS, LONGEST_RETRY_MS);
  }

  /** A write has shown on the branch, and `actual` is not known to have passed. */
  landed(expected: TreeHash, actual: TreeHash, batchId: BatchId): void {
    const { journal, clock } = this.#deps;
    if (expected === actual) return this.#apply({ type: 'landed-unproven' });
    journal.emit({ type: 'tree_mismatch', expected, actual }, batchId);
    this.#apply({ type: 'mismatched', mismatch: { expected, actual, sinceMs: clock.nowMs() } });
  }

  #passed(tree: TreeHash, batchId: BatchId): void {
    if (this.state.red) {
      const green = { type: 'develop_green', tree, tests_total: 0 } as const;
      this.#stored.set({ voidBeforeSeq: this.#deps.journal.emit({ ...green, tests: [] }, batchId) });
    }
    this.#apply({ type: 'passed' });
  }

  #apply(event: health.HealthEvent): void {
    this.#stored.set(health.toStored(health.nextHealth(this.state, event)));
  }
}
