import { Refusal } from '../domain/errors.ts';
import type { Strategy } from '../domain/facts.ts';
import type { TreeHash } from '../domain/ids.ts';
import type { Row } from '../domain/rows.ts';
import type { LaneConfig } from '../domain/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Authorizer, LaneControl } from '../ports/engine.ts';
import type { Forge } from '../ports/forge.ts';
import type { Gate } from '../ports/gate.ts';
import type { Logger } from '../ports/logger.ts';
import type { CandidateRefs, Remote, Repository } from '../ports/repository.ts';
import type { LaneStore } from '../ports/store.ts';
import { Batches, type Inspector } from './batch/batches.ts';
import { GateErrors } from './batch/gate-errors.ts';
import { buildCandidate, readRows, recordCandidate } from './batch/prepare.ts';
import { abandonInterrupted, recover } from './batch/recovery.ts';
import { GateRunner } from './batch/run-gate.ts';
import { recordVerdict } from './batch/verdicts.ts';
import { HealthMonitor } from './branch/health-monitor.ts';
import { LandingLock } from './branch/lock.ts';
import { createRefresh } from './branch/refresh.ts';
import { BranchTracker } from './branch/tracker.ts';
import { updateRows } from './branch/update-rows.ts';
import { Certificates } from './evidence/certificates.ts';
import { EvidenceStore } from './evidence/store.ts';
import { LaneBackoff } from './journal/backoff.ts';
import { Journal } from './journal/journal.ts';
import { createAssemble } from './landing/assemble.ts';
import type { Attempt } from './landing/attempt.ts';
import { Authorizations } from './landing/authorize.ts';
import { BatchPulls } from './landing/batch-pull.ts';
import { land } from './landing/land.ts';
import { awaitWrite } from './landing/merge-calls.ts';
import { mergeCommits } from './landing/methods/merge-commit.ts';
import { landPerPull } from './landing/per-pull.ts';
import { Plans } from './landing/plans.ts';
import { landByPush } from './landing/push.ts';
import { requestMerge } from './landing/request-merge.ts';
import { LandingRetries } from './landing/retries.ts';
import { collapseStacks } from './landing/stacks.ts';
import { bringUpToDate } from './landing/update-branch.ts';
import { verifyWrites } from './landing/verify.ts';
import { Lifecycle } from './lifecycle.ts';
import { Withdrawals } from './queue/built-on.ts';
import { RowIntake } from './queue/intake.ts';
import { orRefusal } from './queue/pinning.ts';
import { Queue } from './queue/queue.ts';
import { Coordinator } from './schedule/coordinator.ts';
import { eligibleRows as findEligible } from './schedule/eligibility.ts';
import { isAtRest, whyHeld } from './schedule/holds.ts';
import type { Slots } from './schedule/slots.ts';
import { writesFor } from './sync/forge-writes.ts';
import { LabelIntake } from './sync/labels.ts';
import { ForgeNotifier } from './sync/notifier.ts';
import { Poll } from './sync/poll.ts';
import { Poller } from './sync/poller.ts';
import { audit } from './views/audit.ts';
import { preview } from './views/preview.ts';
import { reportOf, rowViewer } from './views/rows.ts';
import { certificateView, statusOf } from './views/status.ts';

export interface LaneAdapters {
  readonly remote: Remote;
  readonly repository: Repository;
  readonly forge: Forge;
  readonly gate: Gate;
  readonly refs: CandidateRefs;
  /** Reclaims disk. It is started only while the lane is idle, but a batch may begin before it ends. */
  readonly tidy: () => Promise<void>;
}

interface LaneOptions extends LaneAdapters {
  readonly config: LaneConfig;
  readonly address: string;
  readonly store: LaneStore;
  readonly strategy: Strategy;
  readonly slots: Slots;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly controlPlane: Authorizer | undefined;
  readonly inspect: Inspector | undefined;
}

export interface Lane {
  readonly control: LaneControl;
  readonly batches: Batches;
  readonly lifecycle: Lifecycle;
  /** Rows are taken even before this. Batches begin once the gate has cleaned up after the last process. */
  start(): void;
}

/** Wires a lane's folders together, in the order in which they may import each other. */
export function createLane(options: LaneOptions): Lane {
  const { config, store, forge, gate, repository, clock, logger, slots } = options;
  const { host } = forge;
  const { notes } = store;
  const stop = new AbortController();
  const changed = (): void => slots.reschedule();

  // A folder reaches those after it only through these callbacks.
  const pollSoon = (): void => poller.soon();
  const rowsInDoubt = (): Set<Row['id']> => plans.rowsInDoubt();
  const eligibleRows = (): readonly Row[] => findEligible(scheduling);
  const onPassedTreeLanded = (tree: TreeHash): void =>
    lifecycle.trackChore(gate.landed(tree), 'kept paths were not carried over');
  const env = { ...options, host, notes, onForge: host !== null, stopping: stop.signal, changed, pollSoon };

  const journal = new Journal(store, logger, changed);
  const backoff = new LaneBackoff({ ...env, journal, pollIntervalMs: config.pollIntervalMs });

  const queue: Queue = new Queue({
    table: store.rows,
    journal,
    config,
    onEnd(row, ending) {
      evidence.noteEnding(ending);
      retries.forget(row);
      authorizations.forget(row);
      // A waiting row may be built on this one, or a batch PR may hold it.
      const withdrawn = ending.type === 'failed' || ending.type === 'dequeued';
      if ((withdrawn && rows.count() > 0) || batchPulls?.open) poller.now('normal');
    },
  });
  const { rows } = queue;
  const withdrawals = new Withdrawals({ queue, journal, repository });

  const certificates = new Certificates({ table: store.certificates, notes, gate });
  const redsCountFromSeq = (): number => health.redsCountFromSeq;
  const evidence = new EvidenceStore({ store, rows, journal, certificates, redsCountFromSeq });

  const rules = host?.rules ?? null;
  const { admitsForks } = gate;
  const landingLock = new LandingLock(clock);
  const branch = new BranchTracker({ ...env, rules, certificates });
  const health = new HealthMonitor({ journal, branch, certificates, evidence, clock });
  const owners = {
    journal,
    backoff,
    queue,
    withdrawals,
    certificates,
    evidence,
    landingLock,
    branch,
    health,
  };
  const refresh = createRefresh({
    ...env,
    branch,
    rows,
    backoff,
    verifyWrites: (lock, tip, merged) => verifyWrites({ ...landing, onPassedTreeLanded }, lock, tip, merged),
    updateRows: (reading) => updateRows({ ...env, ...owners, admitsForks, rowsInDoubt }, reading),
  });

  const method = mergeCommits(repository, host?.merges ?? null);
  const assemble = createAssemble(method, repository, config.onConflict);
  const plans = new Plans(store, clock);
  const retries = new LandingRetries();
  const authorizations = new Authorizations({ ...env, queue });
  const landing = {
    ...env,
    ...owners,
    refresh,
    method,
    assemble,
    plans,
    retries,
    authorizations,
    eligibleRows,
  };
  const batchPulls = host && new BatchPulls({ ...landing, ...host });
  const modes = {
    push: (attempt: Attempt) => landByPush(landing, attempt),
    ...(host && { per_pr: (attempt: Attempt) => landPerPull({ ...landing, ...host }, attempt) }),
    ...(batchPulls && { batch_pr: (attempt: Attempt) => batchPulls.land(attempt) }),
  };

  const runner = new GateRunner({ ...env, evidence, certificates, journal });
  const gateErrors = new GateErrors();
  const batches = new Batches({
    ...env,
    journal,
    queue,
    backoff,
    steps: {
      readRows: (...args) => readRows(landing, ...args),
      buildCandidate: (...args) =>
        buildCandidate({ ...landing, bringUpToDate: (...rest) => bringUpToDate(landing, ...rest) }, ...args),
      recordCandidate: (...args) => recordCandidate(owners, ...args),
      runGate: (...args) => runner.run(...args),
      recordVerdict: (...args) =>
        recordVerdict({ ...owners, gateErrors, clock, onPassedTreeLanded }, ...args),
      landCandidate: (...args) => land({ ...landing, modes }, ...args),
      verifyBranch() {
        pollSoon();
        return landingLock.hold((lock) => awaitWrite(landing, lock));
      },
    },
  });

  const scheduling = { ...landing, batches, gateErrors, batchPull: () => batchPulls?.open ?? null };
  const coordinator: Coordinator = new Coordinator({
    ...scheduling,
    whyHeld: (eligible) => whyHeld(scheduling, eligible),
    abandonInterrupted: (isCurrent) => abandonInterrupted(landing, isCurrent),
    startBatch(assignment) {
      const batchId = journal.openBatch(assignment.rows);
      const slot = slots.take(coordinator);
      lifecycle.track(
        batches.run({ batchId, slot, startedAtMs: clock.nowMs(), assignment }, () => slots.release(slot)),
      );
    },
    onDecided: (round) => lifecycle.afterDecisions(round),
  });

  const pinning = { ...options, branch, address: host ? options.address : null };
  const onAccepted = host ? pollSoon : (): void => {};
  const intake = new RowIntake({
    ...env,
    laneName: config.name,
    pinning,
    queue,
    journal,
    rowsInDoubt,
    onAccepted,
  });
  const { label } = config;
  const poll = new Poll({
    ...scheduling,
    preflight: () => gate.preflight(certificates.requiredChecks),
    forge: batchPulls && {
      pulls: host.pulls,
      labels: label === null ? null : new LabelIntake({ ...landing, ...host, label, rows, intake }),
      batchPulls,
      collapseStacks: (lock) => collapseStacks({ ...landing, ...host }, lock),
    },
  });
  const poller = new Poller({ ...scheduling, poll });
  const notifier =
    host &&
    new ForgeNotifier({
      ...env,
      backoff,
      writesFor: (event) => writesFor({ config, store, forge, host, branch }, event),
      checkForge: async () => host.rules.read(await branch.resolveName()),
    });
  const lifecycle = new Lifecycle({
    ...scheduling,
    poller,
    notifier,
    stop,
    isAtRest: (nowMs) => isAtRest(scheduling, nowMs),
  });

  const { name } = config;
  const control: LaneControl = {
    name,
    enqueue: (requests, kind) => intake.enqueue(requests, { kind }),
    ignoreMalformed: (pr, reason) => intake.reportIgnored({ pr }, { pr, code: 'invalid_params', reason }),
    requestMerge: (request, caller) => requestMerge({ ...landing, intake }, request, caller),
    dequeue(pr) {
      const row = intake.dequeue(pr);
      return rowViewer(scheduling)(row);
    },
    wake() {
      backoff.hurry();
      health.hurry();
      if (host || backoff.blocked || rows.count() > 0) poller.now('thorough');
      changed();
    },
    pause: (reason) => queue.pause(reason || 'by an operator'),
    resume: (reason) => queue.resume(reason || 'by an operator'),
    status: (rowLimit) => statusOf({ ...scheduling, runner }, rowLimit),
    depth: () => rows.count(),
    row: (pr) => ({ ...reportOf(scheduling, store, intake.latestRow(pr)), lane: name }),
    certificate: (tree) => certificateView(name, certificates.get(tree)),
    flakes: () => store.flakes.list(),
    plan: (requests) => answer(() => preview({ ...scheduling, pinning, rules, admitsForks }, requests)),
    audit: (limit) =>
      answer(async () => ({ lane: name, ...(await audit(options, await branch.resolveName(), limit)) })),
    settled: () => lifecycle.settled(),
  };

  const start = (): void =>
    lifecycle.track(recover(landing, journal, rows).finally(() => slots.join(coordinator)));
  return { control, batches, lifecycle, start };
}

async function answer<T>(work: () => Promise<T>): Promise<T> {
  const result = await orRefusal(work);
  if (result instanceof Refusal) throw result;
  return result;
}
