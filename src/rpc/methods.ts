import * as z from 'zod';
import { LaneEvent } from '../domain/events.ts';
import { type Json, PrId, TreeHash } from '../domain/ids.ts';
import {
  Authorization,
  AuthorizeRequest,
  Intake,
  MergeDecision,
  MergeRequest,
  RowRequest,
} from '../domain/requests.ts';
import {
  AuditView,
  CertificateView,
  FlakeView,
  LaneStatus,
  LogPage,
  PlanView,
  RowReport,
  RowView,
} from '../domain/views.ts';

const lane = z.string().optional().describe('The lane. It may be left out when there is only one.');
const laneOfPr = z
  .string()
  .optional()
  .describe("The lane. It may be left out when there is only one, or with a PR's URL.");
const anyLane = z.string().optional().describe('Only this lane. Default: every lane.');
const pr = PrId.describe('An integer or a URL on a forge, a branch name on plain git.');
const reason = z.string().max(1000).optional().describe('Shown in `status` and in the event.');
const slots = { in_flight: z.int(), k: z.int() };
const all = z.boolean().optional().describe('Every lane but the `direct` ones, in place of `lane`.');
const PauseState = z.object({
  lane: z.string().describe('With `all`, the names with commas between.'),
  lanes: z.array(z.string()),
  paused: z.boolean(),
});

/** What came off the wire is JSON already, and walking a huge `meta` to prove it would stall the daemon. */
export const WireRow = RowRequest.extend({
  meta: (z.unknown() as z.ZodType<Json, Json>).optional().describe(RowRequest.shape.meta.description ?? ''),
});

/** What the daemon answers. Validation, `rpc.discover`, the typed client and the reference all read this. */
export const METHODS = {
  'lane.batch': {
    description:
      'Queues rows, and answers once they are durable, without waiting for a gate. With no rows it wakes the lane, which then pulls from the control plane.',
    params: z.strictObject({
      lane: laneOfPr,
      rows: z.array(WireRow).optional().describe('The PRs to queue.'),
    }),
    result: Intake.extend(slots),
  },
  'lane.subscribe': {
    description:
      'Answers with the latest `seq`, then sends a `lane.event` notification for each event, in order, with no gap or repeat.',
    params: z.strictObject({
      lane: anyLane,
      after: z
        .int()
        .nonnegative()
        .optional()
        .describe(
          'Start with the event after this `seq`. Default: from now. One beyond the last is refused with `ahead_of_store`.',
        ),
    }),
    result: z.object({
      seq: z.int(),
      store_id: z.string(),
      earlier_ids: z
        .array(z.object({ store_id: z.string(), seq: z.int() }))
        .optional()
        .describe(
          'Once `lane.db` has been restored: each `store_id` that ended, oldest first, and the `seq` after which events are new to its followers.',
        ),
    }),
  },
  'lane.status': {
    description: 'The alerts, the batches in flight and the rows that have not ended.',
    params: z.strictObject({ lane: anyLane }),
    result: z.object({
      ...slots,
      draining: z.boolean().optional().describe('True after `lane.drain`.'),
      lanes: z.array(LaneStatus),
    }),
  },
  'lane.row': {
    description: "A PR's latest row, ended or not, with its events.",
    params: z.strictObject({ lane: laneOfPr, pr }),
    result: RowReport,
  },
  'lane.log': {
    description: "One page of a gate run's redacted log.",
    params: z.strictObject({
      run_id: z.string().describe('From a `gate` or `failed` event.'),
      offset: z.int().nonnegative().optional().describe('The `next_offset` of the page before. Default 0.'),
      from_failure: z
        .boolean()
        .optional()
        .describe('Start a few lines before the first failure, if the log shows one, and not at `offset`.'),
    }),
    result: LogPage,
  },
  'lane.plan': {
    description: 'The next candidate, its conflicts and its landing plan. Nothing is written to the forge.',
    params: z.strictObject({ lane }),
    result: PlanView,
  },
  'lane.dequeue': {
    description: 'Takes one row out of the lane.',
    params: z.strictObject({ lane: laneOfPr, pr }),
    result: RowView,
  },
  'lane.cancel': {
    description: 'Stops one batch. Its rows stay queued.',
    params: z.strictObject({ batch_id: z.string().describe('From `lane.status` or an event.') }),
    result: z.object({ batch_id: z.string() }),
  },
  'lane.pause': {
    description: 'Stops starting and landing batches, urgent rows apart. Rows are still accepted.',
    params: z.strictObject({ lane, all, reason }),
    result: PauseState,
  },
  'lane.resume': {
    description: 'Ends a pause.',
    params: z.strictObject({ lane, all, reason }),
    result: PauseState,
  },
  'lane.reload': {
    description:
      'Reads the configuration again, and answers once it is in force. A file with errors is refused with `invalid_config`.',
    params: z.strictObject({}),
    result: z.object({
      added: z.array(z.string()).describe('Lanes, by name.'),
      removed: z.array(z.string()),
      changed: z.array(z.string()),
      keys: z.array(z.string()).describe('The keys that were applied, such as `k` or `lanes.app.label`.'),
      needs_restart: z.array(z.string()).describe('The keys that differ, and take effect at the next start.'),
    }),
  },
  'lane.drain': {
    description:
      'Starts no more runs, lands what passes, and then stops the daemon. Rows are accepted meanwhile. It cannot be called off.',
    params: z.strictObject({
      timeout_ms: z
        .int()
        .nonnegative()
        .optional()
        .describe('Stop after this long, whatever is in flight. Default: never.'),
      wait: z.boolean().optional().describe('Answer when the daemon begins to stop, and not at once.'),
    }),
    result: z.object(slots),
  },
  'lane.request_merge': {
    description:
      'Asks a `serialized` lane to merge a PR in its turn. A `direct` or unconfigured lane answers `direct`, and a batching lane `refused`.',
    params: z.strictObject({ lane, ...MergeRequest.shape, pr }),
    result: MergeDecision,
  },
  'lane.certificate': {
    description: 'The record that a tree passed the gate, or null.',
    params: z.strictObject({ lane, tree: TreeHash.describe('A tree hash, in full.') }),
    result: CertificateView.nullable(),
  },
  'lane.flakes': {
    description: 'The tests that failed and then passed on the same tree.',
    params: z.strictObject({ lane }),
    result: z.array(FlakeView),
  },
  'lane.audit': {
    description:
      "Says of each commit in the branch's first-parent history, newest first, whether it is certified, a step of a landing plan, or from outside the lane.",
    params: z.strictObject({
      lane,
      limit: z.int().min(1).max(10_000).optional().describe('How many commits, up to 10,000. Default 50.'),
    }),
    result: AuditView,
  },
  'rpc.discover': {
    description: 'These methods, as an OpenRPC document.',
    params: z.strictObject({}),
    result: z.looseObject({ openrpc: z.string(), methods: z.array(z.looseObject({ name: z.string() })) }),
  },
} as const;

/** What the daemon asks of others. */
export const CALLBACKS = {
  'lane.batch': {
    description: 'Asks the control plane for rows: at start, on a wake with no rows, and when a batch ends.',
    params: z.object({ lane: z.string().describe('The lane that has room.') }),
    result: z.object({ rows: z.array(WireRow) }),
  },
  'lane.event': {
    description:
      'One event: a notification to a subscriber, and a request to the control plane, where any result acknowledges it.',
    params: LaneEvent,
    result: z.unknown(),
  },
  'lane.authorize': {
    description:
      'The last question before a PR from `lane.request_merge` is merged. It goes to the connection that asked or, if that has closed, to the control plane.',
    params: AuthorizeRequest,
    result: Authorization,
  },
} as const;

export type MethodName = keyof typeof METHODS;
export type Params<Name extends MethodName> = z.input<(typeof METHODS)[Name]['params']>;
export type ParsedParams<Name extends MethodName> = z.output<(typeof METHODS)[Name]['params']>;
export type Result<Name extends MethodName> = z.output<(typeof METHODS)[Name]['result']>;
export type CallbackName = keyof typeof CALLBACKS;
