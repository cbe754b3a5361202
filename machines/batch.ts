import assert from 'node:assert/strict';
import { assign, fromPromise, type PromiseActorLogic, setup } from 'xstate';
import type { Assignment } from '../src/domain/assignments.ts';
import type { Built, Conflict } from '../src/domain/candidates.ts';
import type { BatchId, RowId } from '../src/domain/ids.ts';
import type { Row } from '../src/domain/rows.ts';
import { builtFor, type Certificate, type Run, type RunOutcome } from '../src/domain/runs.ts';
import type { Verdict } from '../src/domain/verdicts.ts';

/** How often in a row a batch runs a gate that ends in an error. */
export const GATE_TRIES = 3;

export interface BatchInput {
  readonly batchId: BatchId;
  readonly slot: number;
  readonly startedAtMs: number;
  readonly assignment: Assignment;
  /** A run that began before a restart or a reload, until it has ended. */
  readonly resumed?: Run | undefined;
}

export interface BatchContext extends BatchInput {
  /** The rows that the batch began with. It keeps its slot only for work on these. */
  readonly members: readonly RowId[];
  readonly built: Built | null;
  /** The gate run or probe in progress. */
  readonly run: Pick<Run, 'id' | 'startedSeq' | 'startedAtMs'> | null;
  /** The verdict on `built`, until the coordinator has acted on it. */
  readonly result: Verdict['result'] | null;
  readonly errorsInARow: number;
  /** Set once the batch is told to stop. It finishes its present step, so that the step can clean up. */
  readonly stopped: 'cancelled' | 'shutdown' | null;
}

export type StopEvent =
  /** An operator, an urgent row or the strategy wants its slot. A `reason` is reported as a `requeue`. */
  | { readonly type: 'cancel'; readonly reason?: string }
  /** Its candidate can no longer land. */
  | { readonly type: 'stale'; readonly reason: string }
  | { readonly type: 'shutdown' };

export type BatchEvent =
  | StopEvent
  | { readonly type: 'rerun' | 'bisect'; readonly assignment: Assignment }
  | { readonly type: 'land' | 'settle' }
  | { readonly type: 'run.started'; readonly run: NonNullable<BatchContext['run']> };

export interface Merged {
  /** Null when no row is left to test. */
  readonly built: Built | null;
  readonly conflicts: readonly Conflict[];
  /** The rows whose changes the base has already. */
  readonly redundant: readonly Row[];
  /** It needs no run. */
  readonly hasPassed: boolean;
  /** For a test that needs none, what stands in for it. */
  readonly certificate?: Certificate | null;
}

/** The chart only names its work. The lane supplies it with `provide()`. */
function supplied<Output, Input = void>(): PromiseActorLogic<Output, Input> {
  return fromPromise<Output, Input>(() => Promise.reject(new Error('this actor was not provided')));
}

function builtOf({ context }: { context: BatchContext }): Built {
  assert(context.built, 'the guards that lead here need a candidate');
  return context.built;
}

function outputOf<Output>({ event }: { event: { output: Output } }): Output {
  return event.output;
}

const onFault = {
  target: 'settled',
  actions: {
    type: 'reportFault',
    params: ({ event }: { event: { error: unknown } }) => ({ error: event.error }),
  },
} as const;

// Actors only wait for git, the forge or the gate. Their results are stored by actions, in the same step as the
// transition, so the coordinator never sees a verdict whose batch is not yet in `judge`.
const chart = setup({
  types: {} as { context: BatchContext; input: BatchInput; events: BatchEvent },
  actors: {
    /** Gives the assignment without the rows that can no longer be tested, or null if that is all of them. */
    readRows: supplied<Assignment | null, Assignment>(),
    buildCandidate: supplied<Merged, Assignment>(),
    /** Gives null if there is no verdict to record: the batch was stopped, or its tree needs no run any more. */
    runGate: supplied<
      RunOutcome | null,
      Built & Pick<BatchContext, 'slot' | 'errorsInARow' | 'resumed'> & Pick<Assignment, 'probe'>
    >(),
    /** Gives whether anything may have been written. */
    landCandidate: supplied<boolean, Built>(),
    verifyBranch: supplied<void>(),
  },
  actions: {
    recordCandidate: (_args, _merged: Merged) => {},
    recordVerdict: (_args, _outcome: RunOutcome | null) => {},
    askCoordinator: () => {},
    abortWork: () => {},
    reportFault: (_args, _fault: { error: unknown }) => {},
    stop: assign({
      stopped: ({ context, event }) =>
        context.stopped ?? (event.type === 'shutdown' ? 'shutdown' : 'cancelled'),
    }),
  },
  guards: {
    resumesProbe: ({ context }) => context.resumed?.probe !== undefined,
    resumesRun: ({ context }) => context.resumed !== undefined,
    rowsRemain: (_, assignment: Assignment | null) => assignment !== null,
    needsRun: (_, { built, hasPassed }: Merged) => built !== null && !hasPassed,
    needsProbe: ({ context }, { built, hasPassed }: Merged) =>
      built !== null && !hasPassed && context.assignment.probe !== undefined,
    hasPassed: ({ context }) => !context.stopped && context.built !== null && context.result === 'green',
    mayRunAgain: ({ context: { stopped, result, errorsInARow } }) =>
      !stopped && (result === 'red' || (result === 'error' && errorsInARow < GATE_TRIES)),
    ownsRows: ({ context }, { rows }: Assignment) =>
      !context.stopped && rows.every((row) => context.members.includes(row)),
    mayHaveWritten: (_, planned: boolean) => planned,
  },
});

const reading = (otherwise: 'settled' | 'judge', description: string) =>
  chart.createStateConfig({
    description,
    invoke: {
      src: 'readRows',
      input: ({ context }) => context.assignment,
      onDone: [
        {
          guard: { type: 'rowsRemain', params: outputOf },
          target: 'merge',
          actions: assign({ assignment: ({ context, event }) => event.output ?? context.assignment }),
        },
        { target: otherwise },
      ],
      onError: onFault,
    },
  });

const gating = (description: string) =>
  chart.createStateConfig({
    description,
    on: { 'run.started': { actions: assign({ run: ({ event }) => event.run }) } },
    exit: assign({ run: null }),
    invoke: {
      src: 'runGate',
      input: ({ context }) => ({
        ...builtOf({ context }),
        slot: context.slot,
        errorsInARow: context.errorsInARow,
        probe: context.assignment.probe,
        resumed: context.resumed,
      }),
      onDone: {
        target: 'judge',
        actions: [
          assign(({ context, event }) => {
            // A probe leaves no candidate and no verdict behind, so nothing can be landed or run again on its word.
            // Nor does a resumed run, whose commits may have been made under other settings.
            if (context.assignment.probe || context.resumed) return { built: null, resumed: undefined };
            const result = event.output?.verdict.result ?? 'cancelled';
            return { result, errorsInARow: result === 'error' ? context.errorsInARow + 1 : 0 };
          }),
          { type: 'recordVerdict', params: outputOf },
        ],
      },
      onError: onFault,
    },
  });

const stop = { actions: ['stop', 'abortWork'] } as const;

export const batchMachine = chart.createMachine({
  id: 'batch',
  context: ({ input }) => {
    const { assignment, resumed } = input;
    const built = resumed ? builtFor(resumed) : null;
    return {
      ...input,
      members: assignment.rows,
      built,
      run: null,
      result: null,
      errorsInARow: 0,
      stopped: null,
    };
  },
  on: { cancel: stop, stale: stop, shutdown: stop },
  initial: 'fetch',
  states: {
    fetch: {
      ...reading('settled', 'Read the base and each row.'),
      always: [
        { guard: 'resumesProbe', target: 'probe' },
        { guard: 'resumesRun', target: 'gate' },
      ],
    },
    merge: {
      description: 'Build the candidate, leaving out what conflicts.',
      invoke: {
        src: 'buildCandidate',
        input: ({ context }) => context.assignment,
        onDone: [
          {
            guard: { type: 'needsProbe', params: outputOf },
            target: 'probe',
            actions: [
              assign({ built: ({ event }) => event.output.built }),
              { type: 'recordCandidate', params: outputOf },
            ],
          },
          {
            guard: { type: 'needsRun', params: outputOf },
            target: 'gate',
            actions: [
              assign({ built: ({ event }) => event.output.built }),
              { type: 'recordCandidate', params: outputOf },
            ],
          },
          {
            target: 'judge',
            actions: [
              assign(({ event: { output } }) => ({ built: output.built, result: output.built && 'green' })),
              { type: 'recordCandidate', params: outputOf },
            ],
          },
        ],
        onError: onFault,
      },
    },
    gate: gating('Run the gate on the candidate.'),
    rerun: gating('Run the whole gate again on the same tree.'),
    probe: gating('Run only the failing tests on the candidate.'),
    judge: {
      description: 'Wait for the coordinator to say what comes next.',
      entry: 'askCoordinator',
      exit: assign({ result: null }),
      on: {
        rerun: {
          guard: 'mayRunAgain',
          target: 'rerun',
          actions: assign({ assignment: ({ event }) => event.assignment }),
        },
        land: { guard: 'hasPassed', target: 'land' },
        bisect: {
          guard: { type: 'ownsRows', params: ({ event }) => event.assignment },
          target: 'bisect',
          actions: assign({ assignment: ({ event }) => event.assignment, built: null, errorsInARow: 0 }),
        },
        settle: 'settled',
      },
    },
    land: {
      description: 'Check everything again, then move the branch along the plan.',
      exit: assign({ built: null }),
      invoke: {
        src: 'landCandidate',
        input: builtOf,
        onDone: [
          { guard: { type: 'mayHaveWritten', params: outputOf }, target: 'verify' },
          { target: 'judge' },
        ],
        onError: onFault,
      },
    },
    verify: {
      description: 'Compare the tree on the branch with the plan.',
      invoke: { src: 'verifyBranch', onDone: 'judge', onError: onFault },
    },
    bisect: reading('judge', 'Take the next part of the search, and read its rows again.'),
    settled: { description: 'Report the outcome and free the slot.', type: 'final' },
  },
});
