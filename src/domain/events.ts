import * as z from 'zod';
import { FaultCause } from './errors.ts';
import { CommitSha, PrId, TreeHash } from './ids.ts';
import { Resolution } from './resolution.ts';

const envelope = {
  seq: z.int().positive(),
  store_id: z.string(),
  at: z.iso.datetime(),
  lane: z.string(),
  batch_id: z.string().optional(),
};

const aboutRow = {
  row_id: z.int(),
  pr: PrId,
  head_sha: CommitSha,
  requested_sha: CommitSha,
  meta: z.json(),
  final: z.boolean(),
  // Events that an earlier release stored lack these.
  pr_title: z.string().nullish(),
  pr_author: z.string().nullish(),
  pr_url: z.string().nullish(),
  pr_branch: z.string().nullish(),
};

const failingTests = { tests: z.array(z.string()), tests_total: z.int() };
const ofGate = { gate: z.string().optional().describe("The gate's name, where `gates` is used.") };
const missingInputs = {
  missing_inputs: z
    .array(z.string())
    .optional()
    .describe('Paths that the log names, and that the gate was not given.'),
};
const advice = { reason: z.string(), remedy: z.string() };
const obstacle = { cause: FaultCause, ...advice };

export const FailureKind = z.enum(['tests', 'conflict', 'timeout', 'refused']);
export type FailureKind = z.infer<typeof FailureKind>;

export const RunResult = z.enum(['green', 'red', 'error', 'cancelled']);
export type RunResult = z.infer<typeof RunResult>;

function event<Type extends string, Fields extends z.ZodRawShape>(
  type: Type,
  meaning: string,
  fields: Fields,
) {
  return z.object({ ...envelope, type: z.literal(type), ...fields }).describe(meaning);
}

export const LaneEvent = z.discriminatedUnion('type', [
  event('queued', 'A row was accepted and is durable.', aboutRow),
  event('dequeued', 'A row was taken out.', aboutRow),
  event('superseded', 'The PR has a newer head than the pinned one.', {
    ...aboutRow,
    current_sha: CommitSha,
  }),
  event('closed', 'The PR was merged elsewhere, closed, deleted or retargeted.', {
    ...aboutRow,
    reason: z.string(),
    on_branch: z.boolean(),
  }),
  event('not_ready', 'The row cannot land yet. It waits, and blocks nobody.', {
    ...aboutRow,
    reason: z.string(),
    code: z.enum(['bad_dependency']).optional(),
  }),
  event('command', 'Someone wrote a `/lane` command on a PR.', {
    pr: PrId,
    comment_id: z.string(),
    by: z.string(),
    text: z.string(),
    accepted: z.boolean(),
    reason: z.string().optional(),
  }),
  event('ignored', 'A row from the control plane or a label was not taken.', {
    pr: PrId,
    code: z.string(),
    reason: z.string(),
    meta: z.json(),
  }),
  event('candidate', 'The rows were merged onto the base.', {
    base: CommitSha,
    commit: CommitSha,
    tree: TreeHash,
    prs: z.array(PrId),
  }),
  event('gate', 'One gate run ended.', {
    run_id: z.string(),
    ...ofGate,
    tree: TreeHash,
    result: RunResult,
    duration_ms: z.number(),
    ...failingTests,
    prs: z.array(PrId),
    reason: z.string().optional(),
    timeout_ms: z.number().optional(),
  }),
  event('probe', 'A run of only `tests` ended. It certifies nothing.', {
    run_id: z.string(),
    ...ofGate,
    tree: TreeHash,
    prs: z.array(PrId),
    result: RunResult,
    tests: z.array(z.string()),
    failed_tests: z.array(z.string()),
    duration_ms: z.number(),
    reason: z.string().optional(),
  }),
  event('flake', 'A test failed on `tree`, and then passed on that tree, or once all its PRs had landed.', {
    test: z.string(),
    ...ofGate,
    tree: TreeHash,
    came_in_with: PrId.optional(),
  }),
  event('failed', 'The row will not land at this head.', {
    ...aboutRow,
    kind: FailureKind,
    ...ofGate,
    ...missingInputs,
    reason: z.string(),
    ...failingTests,
    paths: z.array(z.string()),
    excerpt: z.string(),
    failure_excerpt: z.string().optional(),
    fails_with: PrId.optional(),
    timeout_ms: z.number().optional(),
    other_tests: z.array(z.string()).optional(),
    run_id: z.string().optional(),
    tree: TreeHash.optional(),
    base: CommitSha.optional(),
    tested_with: z.array(PrId).optional(),
    conflicts_with: z.array(PrId).optional(),
    url: z.string().optional(),
    remedy: z.string().optional(),
    packages: z.array(z.string()).optional(),
  }),
  event(
    'resolved',
    "The lane resolved the row's conflicts, in what it landed, pushed to the PR, or failed it on.",
    {
      ...aboutRow,
      paths: z.array(z.string()),
      how: z.array(Resolution),
    },
  ),
  event('requeue', 'A candidate went stale. Its rows wait again, and nobody is blamed.', {
    prs: z.array(PrId),
    reason: z.string(),
  }),
  event('merged', 'The pinned head is on the branch, merged or squashed.', {
    ...aboutRow,
    commit: CommitSha,
    run_id: z.string().optional(),
  }),
  event('certified', 'The branch holds a tree that passed.', { tree: TreeHash, commit: CommitSha }),
  event('tree_mismatch', 'The branch does not hold the tree that the plan expected.', {
    expected: TreeHash,
    actual: TreeHash,
  }),
  event('develop_red', 'The branch itself fails the gate.', {
    tree: TreeHash,
    ...ofGate,
    ...missingInputs,
    ...failingTests,
  }),
  event('develop_green', 'The branch passes again.', { tree: TreeHash, ...ofGate, ...failingTests }),
  event('blocked', 'A fault stops the whole lane. No row fails for it.', obstacle),
  event('unblocked', 'That fault has cleared.', obstacle),
  event('stalled', 'Rows are ready, and the lane keeps failing to land them.', advice),
  event('unstalled', 'A row has landed, the wait is over, or no row is left.', advice),
  event('paused', 'The lane starts and lands nothing but urgent rows.', { reason: z.string() }),
  event('resumed', 'The pause is over.', { reason: z.string() }),
  event('reloaded', 'A reload applied these keys. Each lane that they concern gets one.', {
    changed: z.array(z.string()),
  }),
  event('outcome', 'The last event of a batch.', { summary: z.string() }),
]);
export type LaneEvent = z.infer<typeof LaneEvent>;

export type EventOf<Type extends LaneEvent['type']> = Extract<LaneEvent, { type: Type }>;

type Without<Union, Key extends string> = Union extends unknown ? Omit<Union, Key> : never;

/** An event before the store has numbered and dated it. */
export type EventDraft = Without<LaneEvent, 'seq' | 'store_id' | 'at' | 'lane'>;

/** The part of a row's event that does not come from the row itself. */
export type RowEventDraft = Without<Extract<EventDraft, { row_id: number }>, keyof typeof aboutRow>;

/** Logged as errors, and listed in `status` until they clear. */
export const ALERT_TYPES: ReadonlySet<LaneEvent['type']> = new Set([
  'blocked',
  'develop_red',
  'stalled',
  'tree_mismatch',
]);
