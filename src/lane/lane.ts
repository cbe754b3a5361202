import { type Assignment, assignmentOf } from '../domain/assignments.ts';
import type { Candidate } from '../domain/candidates.ts';
import type { Strategy } from '../domain/facts.ts';
import type { PrId, RowId, TreeHash } from '../domain/ids.ts';
import type { GateName } from '../domain/inputs.ts';
import type { BatchPull } from '../domain/lane-state.ts';
import { NO_LABEL_RANK } from '../domain/ranks.ts';
import type { Row } from '../domain/rows.ts';
import type { Run } from '../domain/runs.ts';
import { type LaneConfig, longestRetryMs } from '../domain/settings.ts';
import type { Progress } from '../domain/status-comment.ts';
import type { TimeLimit } from '../domain/time-limits.ts';
import type { Clock } from '../ports/clock.ts';
import type { Authorizer, LaneControl } from '../ports/engine.ts';
import type { Forge } from '../ports/forge.ts';
import type { Gate } from '../ports/gate.ts';
import type { Logger } from '../ports/logger.ts';
import type { CandidateRefs, Inputs, Remote, Repository } from '../ports/repository.ts';
import type { Resolver } from '../ports/resolver.ts';
import type { LaneStore } from '../ports/store.ts';
import { Batches, type Inspector } from './batch/batches.ts';
import type { LiveRuns } from './batch/live-runs.ts';
import { buildCandidate, readRows, recordCandidate } from './batch/prepare.ts';
import { Recovery } from './batch/recovery.ts';
import { GateRunner } from './batch/run-gate.ts';
import { recordVerdict } from './batch/verdicts.ts';
import { HealthMonitor } from './branch/health-monitor.ts';
import { LandingLock, type LockHeld } from './branch/lock.ts';
import { createRefresh } from './branch/refresh.ts';
import { Rewrites } from './branch/rewrites.ts';
import { BranchTracker } from './branch/tracker.ts';
import { updateRows } from './branch/update-rows.ts';
import { controlOf } from './control.ts';
import { FaultSearch } from './evidence/fault-search.ts';
import { Gates, type LaneGate } from './evidence/gates.ts';
import { RowGates } from './evidence/row-gates.ts';
import { LaneBackoff } from './journal/backoff.ts';
import { Journal } from './journal/journal.ts';
import { createAssemble } from './landing/assemble.ts';
import type { Attempt } from './landing/attempt.ts';
import { Authorizations } from './landing/authorize.ts';
import { BatchPulls } from './landing/batch-pull.ts';
import { Builder } from './landing/builder.ts';
import { land } from './landing/land.ts';
import { awaitWrite } from './landing/merge-calls.ts';
import { mergeCommits } from './landing/methods/merge-commit.ts';
import { squashCommits } from './landing/methods/squash.ts';
import { landPerPull } from './landing/per-pull.ts';
import { Plans } from './landing/plans.ts';
import { landByPush } from './landing/push.ts';
import { LandingRetries } from './landing/retries.ts';
import { collapseStacks } from './landing/stacks.ts';
import { Statuses } from './landing/status.ts';
import { verifyWrites } from './landing/verify.ts';
import { Lifecycle } from './lifecycle.ts';
import { Withdrawals } from './queue/built-on.ts';
import { Dependencies } from './queue/dependencies.ts';
import type { Peer } from './queue/dependency-graph.ts';
import type { Ending } from './queue/endings.ts';
import { RowIntake } from './queue/intake.ts';
import { Landed } from './queue/landed.ts';
import { Queue } from './queue/queue.ts';
import { Coordinator } from './schedule/coordinator.ts';
import { eligibleRows, unreadRows } from './schedule/eligibility.ts';
import { limitOf } from './schedule/facts.ts';
import { isAtRest, needsFirstRefresh } from './schedule/holds.ts';
import type { Slots } from './schedule/slots.ts';
import { StallMonitor } from './schedule/stalls.ts';
import { DueRows, needsOwnReading } from './sync/due-rows.ts';
import { Hints } from './sync/hints.ts';
import { poll } from './sync/poll.ts';
import { Poller } from './sync/poller.ts';
import { createForgeSync, type ForgeSync } from './sync/forge-sync.ts';
import { gatesOfRow } from './views/row-gates.ts';
import { observeRows } from './views/rows.ts';

export interface LaneAdapters {
  readonly remote: Remote;
  readonly repository: Repository;
  readonly resolver: Resolver;
  readonly forge: Forge;
  readonly gates: ReadonlyMap<GateName, Gate>;
  readonly inputs: Inputs;
  readonly refs: CandidateRefs;
  /** Reclaims disk. It runs beside the batches, and holds none of them up. */
  readonly tidy: () => Promise<void>;
}

/** What a lane has only in memory, and passes to the one that replaces it at a reload. */
export interface Carryover {
  readonly liveRuns: LiveRuns;
  readonly callers: Map<RowId, Authorizer>;
}

interface LaneOptions extends LaneAdapters, Carryover {
  readonly config: LaneConfig;
  readonly address: string;
  readonly otherLanesBranches: () => readonly string[];
  /** The daemon's other lanes on forges. */
  readonly otherPeers: () => readonly Peer[];
  /** A row of this lane has ended, and a row of any lane may depend on it. */
  readonly onRowEnded: () => void;
  readonly store: LaneStore;
  readonly strategy: Strategy;
  readonly slots: Slots;
  readonly isDraining: () => boolean;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly controlPlane: Authorizer | undefined;
  readonly inspect: Inspector | undefined;
}

export interface Lane {
  readonly control: LaneControl;
  readonly batches: Batches;
  readonly lifecycle: Lifecycle;
  /** Null on plain git. */
  readonly peer: Peer | null;
  recheckDependencies(): void;
  /** Rows are taken even before this. Batches begin once the gate has cleaned up after the last process. */
  start(): void;
  /** Halts it for a reload. `whyCancelled` gives null for a gate whose runs go on. */
  handOver(whyCancelled: (gate: GateName) => string | null): void;
  /** Call it once it has ended. */
  leaveSlots(): void;
}

/**
 * Wires a lane's folders together, in the order in which they may import each other. Each part is offered those
 * built before it, and its parameter type picks the ones that it may use.
 */
export function createLane(options: LaneOptions): Lane {
  const { config, store, forge, repository, clock, logger, slots } = options;
  const { host } = forge;
  const stop = new AbortController();
  const given = {
    ...options,
    host,
    onForge: host !== null,
    rules: host?.rules ?? null,
    admitsForks: [...options.gates.values()].every((gate) => gate.admitsForks),
    notes: store.notes,
    stopping: stop.signal,
    changed: (): void => slots.reschedule(),
    // A folder reaches those after it only through callbacks such as these.
    pollSoon: (): void => poller.soon(),
    lastListed: (pr: PrId) => ({ details: sync?.listing.get(pr), rank: sync?.ranks.of(pr) ?? NO_LABEL_RANK }),
    readCommands: async (prs: readonly PrId[]): Promise<void> => sync?.intake.readCommands(prs),
    rowsInDoubt: (): Set<RowId> => plans.rowsInDoubt(),
    isWriting: (): boolean => plans.isWriting,
    limitOf: (gate: LaneGate, seen: Candidate): TimeLimit => limitOf(upToBatch, gate, seen),
    eligibleRows: (): readonly Row[] => eligibleRows(upToBatch),
    unreadRows: (): readonly Row[] => unreadRows(upToBatch),
    redsCountFromSeq: (gate: GateName): number => health.redsCountFromSeq(gate),
    onBaseMoved: (): Promise<void> => stalls.baseMoved(),
    onLanded: (): void => stalls.reset(),
    onLandingFailed: (reason: string): void => stalls.landingFailed(reason),
    onPassedInputsLanded: ({ adapter }: LaneGate, inputs: TreeHash): void =>
      lifecycle.trackChore(adapter.landed(inputs), 'kept paths were not carried over'),
  };

  const journal = new Journal(store, logger, given.changed);
  const backoff = new LaneBackoff({ ...given, journal, pollIntervalMs: longestRetryMs(config) });

  function onEnd(row: RowId, ending: Ending): void {
    gates.noteEnding(queue.rows.get(row), ending, rowGates.of(row));
    for (const part of [rowGates, landingFaults, retries, authorizations]) part.forget(row);
    // A waiting row may be built on this one, or a batch PR may hold it.
    const withdrawn = ending.type === 'failed' || ending.type === 'dequeued';
    const hasNextHead = ending.type === 'superseded' && config.followHead;
    if ((withdrawn && queue.rows.count() > 0) || batchPulls?.open || hasNextHead) poller.now('normal');
    if (host) options.onRowEnded();
  }
  const queue = new Queue({ table: store.rows, journal, config, onEnd });
  const landed = new Landed(given);
  const withdrawals = new Withdrawals({ queue, journal, repository, landed });
  const peer: Peer = {
    address: options.address,
    branch: () => branch.name,
    readPull: async (pr) => (await forge.readPulls([pr], await branch.resolveName())).get(pr),
    latestRow: (pr) => queue.rows.latest(pr),
  };
  const dependencies = new Dependencies({ queue, peers: () => [peer, ...options.otherPeers()] });
  const upToQueue = {
    ...given,
    journal,
    backoff,
    queue,
    rows: queue.rows,
    landed,
    withdrawals,
    dependencies,
  };

  const gates = new Gates({ ...upToQueue, adapters: options.gates });
  const rowGates = new RowGates({ ...upToQueue, gates });
  const landingFaults = new FaultSearch(queue, 'other PRs land, but it does not');
  const upToEvidence = { ...upToQueue, gates, rowGates, landingFaults };

  const landingLock = new LandingLock(clock);
  const branch = new BranchTracker({ ...given, gates });
  const health = new HealthMonitor({ journal, branch, gates, clock });
  const rewrites = new Rewrites(upToQueue);
  const refresh = createRefresh({
    ...upToEvidence,
    branch,
    rewrites,
    verifyWrites: (...args) => verifyWrites(upToLanding, ...args),
    updateRows: (reading) =>
      updateRows({ ...upToBranch, examine: (row) => builder.examine(branch.current, row) }, reading),
  });
  const upToBranch = { ...upToEvidence, landingLock, branch, health, rewrites, refresh };
  const pinning = { ...options, branch, address: host ? options.address : null };
  const intake = new RowIntake({ ...upToQueue, laneName: config.name, pinning });

  const methods = { merge: mergeCommits(upToQueue), squash: squashCommits(upToQueue) };
  const builder = new Builder({ ...upToQueue, methods });
  const assemble = createAssemble(builder, repository, config.onConflict);
  const plans = new Plans(store, clock);
  const retries = new LandingRetries();
  const authorizations = new Authorizations(upToQueue);
  const upToLanding = {
    ...upToBranch,
    pinning,
    intake,
    methods,
    builder,
    assemble,
    plans,
    retries,
    authorizations,
  };
  const hosted = host && { ...upToLanding, ...host, host, statuses: new Statuses({ ...given, ...host }) };
  const batchPulls = hosted && new BatchPulls(hosted);
  const modes = {
    push: (attempt: Attempt) => landByPush(upToLanding, attempt),
    ...(hosted && { per_pr: (attempt: Attempt) => landPerPull(hosted, attempt) }),
    ...(batchPulls && { batch_pr: (attempt: Attempt) => batchPulls.land(attempt) }),
  };

  const recovery = new Recovery({
    ...upToBranch,
    reserveSlot: (slot) => slots.reserve(slot),
    resume: (run) => startBatch(assignmentOf(run), run),
  });
  const runner = new GateRunner({ ...upToBranch, recovery });
  const batches = new Batches({
    ...upToQueue,
    steps: {
      readRows: (...args) => readRows(upToLanding, ...args),
      buildCandidate: (...args) => buildCandidate(upToLanding, ...args),
      recordCandidate: (...args) => recordCandidate(upToBranch, ...args),
      runGate: (...args) => runner.run(...args),
      recordVerdict: (...args) => recordVerdict(upToBranch, ...args),
      landCandidate: (...args) => land({ ...upToLanding, modes }, ...args),
      verifyBranch() {
        poller.soon();
        return landingLock.hold((lock) => awaitWrite(upToLanding, lock));
      },
    },
  });
  const batchPull = (): BatchPull | null => batchPulls?.open ?? null;
  const upToBatch = { ...upToLanding, batchPull, recovery, batches };

  const stalls = new StallMonitor(upToBatch);
  function startBatch(assignment: Assignment, resumed?: Run): void {
    const batchId = journal.openBatch(assignment.rows);
    const slot = slots.take(coordinator, resumed?.slot);
    const input = { batchId, slot, startedAtMs: clock.nowMs(), assignment, resumed };
    lifecycle.track(batches.run(input, () => slots.release(slot)));
  }
  const coordinator: Coordinator = new Coordinator({
    ...upToBatch,
    stalls,
    startBatch,
    onDecided: (round) => lifecycle.afterDecisions(round),
  });

  const hints = new Hints({
    ...given,
    read(about) {
      if (about === 'checks') for (const { adapter } of gates.all) adapter.wake?.();
      if (about === 'pulls' || batchPull() || queue.rows.list('not_ready').some(needsOwnReading))
        poller.now('normal');
    },
  });
  function observe(): (row: Row) => Progress {
    const progressOf = observeRows(upToBatch, clock.nowMs());
    return (row) => ({ ...progressOf(row), gates: gatesOfRow(upToBatch, row) });
  }
  const sync: ForgeSync | null = hosted && createForgeSync({ ...hosted, batchPull, hints, observe });
  const notifier = sync?.notifier ?? null;
  const polled = {
    ...upToBatch,
    dueRows: new DueRows({ config, queue, listing: sync?.listing ?? null }),
    async preflight() {
      for (const { adapter, certificates } of gates.all) await adapter.preflight(certificates.requiredChecks);
    },
    forge: sync &&
      batchPulls && {
        intake: sync.intake,
        batchPulls,
        collapseStacks: (lock: LockHeld) => collapseStacks(hosted, lock),
      },
  };
  const poller = new Poller({ ...upToBatch, poll: (thorough) => poll(polled, thorough) });

  const lifecycle: Lifecycle = new Lifecycle({
    ...upToBatch,
    stalls,
    poller,
    notifier,
    stop,
    isAtRest: (nowMs) => isAtRest(upToBatch, nowMs),
    isStarting: () => needsFirstRefresh(upToBatch),
  });
  const start = (): void => lifecycle.track(recovery.ensureDone().finally(() => slots.join(coordinator)));
  return {
    control: controlOf({ ...upToBatch, stalls, poller, hints, lifecycle }),
    batches,
    lifecycle,
    peer: host && peer,
    recheckDependencies() {
      if (queue.rows.list('not_ready').some(({ wait }) => wait?.kind === 'depends')) poller.now('normal');
    },
    start,
    handOver(whyCancelled) {
      runner.handOver();
      lifecycle.halt(whyCancelled);
    },
    leaveSlots() {
      recovery.releaseSlots();
      slots.leave(coordinator);
    },
  };
}
