import { backoffMs } from '../../domain/backoff.ts';
import { asSeen } from '../../domain/candidates.ts';
import { withInnocentRun } from '../../domain/history.ts';
import type { BatchId, PrId, TreeHash } from '../../domain/ids.ts';
import { gateField, type GateName } from '../../domain/inputs.ts';
import { FRESH_HEALTH, type Mismatch, type StoredHealth } from '../../domain/lane-state.ts';
import type { EndedRun } from '../../domain/runs.ts';
import type { Failure } from '../../domain/verdicts.ts';
import type { Now } from '../../ports/clock.ts';
import type { Gates, Hashed, LaneGate } from '../evidence/gates.ts';
import type { Journal, Stored } from '../journal/journal.ts';
import * as health from './health.ts';
import type { BranchTracker, Tip } from './tracker.ts';

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30 * 60_000;

interface Deps {
  readonly journal: Journal;
  readonly branch: Pick<BranchTracker, 'tip'>;
  readonly gates: Gates;
  readonly clock: Now;
}

/** Stores the branch's health, emits the events for its changes, and times the reruns of a red branch. */
export class HealthMonitor {
  readonly #deps: Deps;
  readonly #stored: Stored<keyof StoredHealth | 'namedGates'>;
  readonly #retries = new Map<GateName, { readonly count: number; readonly atMs: number }>();

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#stored = deps.journal.own(
      'baseRed',
      'baseSuspect',
      'unproven',
      'mismatch',
      'voidBeforeSeq',
      'namedGates',
    );
  }

  of(gate: GateName): health.Health {
    return health.fromStored(this.#read(gate));
  }

  /** The gates with which the branch is not sound. */
  get unsound(): (health.Health & { readonly gate: GateName })[] {
    const names = [undefined, ...this.#stored.get().namedGates.map(({ gate }) => gate)];
    return names
      .map((gate) => ({ ...this.of(gate), gate }))
      .filter(({ gate, kind }) => kind !== 'sound' && this.#deps.gates.all.some(({ name }) => name === gate));
  }

  get isRed(): boolean {
    return this.unsound.some(({ red }) => red);
  }

  get mismatch(): Mismatch | undefined {
    return this.unsound.find((each) => each.kind === 'mismatched')?.mismatch;
  }

  tipIsKnownRed({ name, certificates }: LaneGate): boolean {
    return health.isKnownRed(this.of(name), {
      tree: this.#deps.branch.tip?.inputs(name),
      digest: certificates.digest,
    });
  }

  /** The gate has passed on the tip, or is known to fail there. Either way, rows that do not touch it need no run of it. */
  isSettled(gate: LaneGate): boolean {
    const { tip } = this.#deps.branch;
    return tip !== null && this.#hasVerdict(gate, tip);
  }

  /** A red run counts against its rows only if it began after the branch was last red. */
  redsCountFromSeq(gate: GateName): number {
    const { baseRed, voidBeforeSeq } = this.#read(gate);
    return baseRed ? Infinity : voidBeforeSeq;
  }

  /** When a red branch is run again. */
  retryAtMs(gate: GateName): number {
    return this.of(gate).red ? (this.#retries.get(gate)?.atMs ?? 0) : 0;
  }

  hurry(): void {
    for (const [gate, { count }] of this.#retries) this.#retries.set(gate, { count, atMs: 0 });
  }

  /** A certificate for the tip ends every doubt about it. With one for each gate, the branch is `certified`. */
  reached(tip: Tip, prs: readonly PrId[], batchId: BatchId): void {
    const { journal, gates } = this.#deps;
    if (gates.havePassed(tip)) {
      gates.keepCertificateOf(tip, prs);
      journal.emit({ type: 'certified', tree: tip.tree, commit: tip.commit }, batchId);
    }
    for (const { gate, kind, redOnce } of this.unsound) {
      // A landing that left a gate's inputs alone does not answer a red on them.
      const isAsBefore = !gates.isPlain && kind === 'suspect' && redOnce === tip.inputs(gate);
      if (!isAsBefore && gates.named(gate).certificates.get(tip.inputs(gate)))
        this.#passed(gate, tip.tree, batchId);
    }
  }

  baseWasGreen({ name, learning }: LaneGate, run: EndedRun): void {
    const { tip } = this.#deps.branch;
    const { tree } = asSeen(run);
    const before = this.of(name);
    if (before.redOnce === tree)
      learning.learn((history) => withInnocentRun(history, { isNew: false, isRepeat: false }));
    learning.learn((history) => withInnocentRun(history, null));
    if (tip?.inputs(name) !== tree) return;
    if (!health.isUnproven(before)) return this.#passed(name, tip.tree, run.batchId);
    this.reached(tip, [], run.batchId);
    // The branch may have moved since, and the doubt lasts until every gate has a verdict on one tree.
    this.#apply(this.#withoutVerdict(tip), { type: 'landed-unproven' });
  }

  baseWasRed({ name, certificates }: LaneGate, run: EndedRun, { tests, testsTotal }: Failure): void {
    const { journal, branch, clock } = this.#deps;
    const { tree } = asSeen(run);
    const { missingInputs } = run.end;
    const red = { tree, digest: certificates.digest, tests, missingInputs, sinceMs: clock.nowMs() };
    const wasKnown = health.isKnownRed(this.of(name), red);
    this.#apply([name], { type: 'failed', red, isTip: branch.tip?.inputs(name) === tree });
    if (this.of(name).kind !== 'red') return;
    if (!wasKnown) {
      certificates.revoke(tree);
      const missing = missingInputs?.length && { missing_inputs: [...missingInputs] };
      const what = { ...gateField(name), ...missing, tests: [...tests], tests_total: testsTotal };
      journal.emit({ type: 'develop_red', tree: run.candidate.tree, ...what }, run.batchId);
    }
    const count = wasKnown ? (this.#retries.get(name)?.count ?? 0) : 0;
    this.#retries.set(name, {
      count: count + 1,
      atMs: clock.nowMs() + backoffMs(count, FIRST_RETRY_MS, LONGEST_RETRY_MS),
    });
  }

  /** A write has shown on the branch, and has not brought its plan to the end that was expected. */
  landed(expected: TreeHash, actual: Hashed, batchId: BatchId): void {
    const { journal, gates, clock } = this.#deps;
    const lacking = this.#withoutVerdict(actual);
    // The doubt must stand until something ends it, even if no gate lacks a verdict.
    const inDoubt = lacking.length > 0 ? lacking : gates.all.slice(0, 1).map(({ name }) => name);
    if (expected === actual.tree) return this.#apply(inDoubt, { type: 'landed-unproven' });
    journal.emit({ type: 'tree_mismatch', expected, actual: actual.tree }, batchId);
    this.#apply(inDoubt, {
      type: 'mismatched',
      mismatch: { expected, actual: actual.tree, sinceMs: clock.nowMs() },
    });
  }

  #hasVerdict({ name, certificates }: LaneGate, { inputs }: Hashed): boolean {
    const tree = inputs(name);
    return (
      certificates.get(tree) !== null ||
      health.isKnownRed(this.of(name), { tree, digest: certificates.digest })
    );
  }

  #withoutVerdict(subject: Hashed): GateName[] {
    return this.#deps.gates.all.filter((gate) => !this.#hasVerdict(gate, subject)).map(({ name }) => name);
  }

  #passed(gate: GateName, tree: TreeHash, batchId: BatchId): void {
    if (this.of(gate).red) {
      const green = { type: 'develop_green', tree, ...gateField(gate), tests_total: 0 } as const;
      const voidBeforeSeq = this.#deps.journal.emit({ ...green, tests: [] }, batchId);
      this.#write([gate], () => ({ voidBeforeSeq }));
    }
    this.#apply([gate], { type: 'passed' });
  }

  #apply(gates: readonly GateName[], event: health.HealthEvent): void {
    this.#write(gates, (gate) => health.toStored(health.nextHealth(this.of(gate), event)));
  }

  #read(gate: GateName): StoredHealth {
    const state = this.#stored.get();
    return gate === undefined ? state : (state.namedGates.find((each) => each.gate === gate) ?? FRESH_HEALTH);
  }

  #write(gates: readonly GateName[], patchFor: (gate: GateName) => Partial<StoredHealth>): void {
    if (gates.length === 0) return;
    if (gates.includes(undefined)) return this.#stored.set(patchFor(undefined));
    const changed = gates.flatMap((gate) =>
      gate === undefined ? [] : { ...this.#read(gate), ...patchFor(gate), gate },
    );
    const others = this.#stored.get().namedGates.filter(({ gate }) => !gates.includes(gate));
    const isWorthKeeping = (each: StoredHealth): boolean =>
      each.voidBeforeSeq > 0 || health.fromStored(each).kind !== 'sound';
    this.#stored.set({ namedGates: [...others, ...changed.filter(isWorthKeeping)] });
  }
}
