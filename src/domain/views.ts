import * as z from 'zod';
import { FaultCause } from './errors.ts';
import { LaneEvent } from './events.ts';
import { CommitSha, PrId, TreeHash } from './ids.ts';
import { Resolution } from './resolution.ts';

// What the lane shows to the outside, in the wire's own names.

export const RowState = z.enum([
  'waiting',
  'not_ready',
  'testing',
  'landing',
  'merged',
  'failed',
  'superseded',
  'closed',
  'dequeued',
]);
export type RowState = z.infer<typeof RowState>;

export const GateView = z.object({
  gate: z.string().nullable().describe('Null for a plain `gate` with `ungated`.'),
  state: z
    .enum(['ran', 'reused', 'head_checks', 'red', 'running', 'needed'])
    .describe(
      "`ran`: it passed in a run with these PRs. `reused`: an earlier run on the same inputs vouches for it. `head_checks`: a PR's own checks do. `red`: it fails on the branch, and these PRs leave its inputs as they are.",
    ),
  run_id: z.string().nullable(),
  inputs: TreeHash.nullable().describe('The hash of its inputs; null for a row that has not landed.'),
});
export type GateView = z.infer<typeof GateView>;

const gates = z.array(GateView).optional().describe('With `gates` or `ungated`: the evidence for each gate.');

export const RowView = z.object({
  row_id: z.int(),
  pr: PrId,
  head_sha: CommitSha,
  state: RowState,
  reason: z.string().describe('Why the row is in that state, and what happens next.'),
  title: z.string().nullable(),
  author: z.string().nullable(),
  url: z.string().nullable().describe("The PR's page."),
  head_branch: z.string().nullable().describe("The PR's own branch; null in a fork."),
  queued_at: z.iso.datetime(),
  position: z.int().nullable().describe('Its place among the rows that are ready, from 1.'),
  eta: z.iso.datetime().nullable().describe("When it should land, by the lane's own history."),
});
export type RowView = z.infer<typeof RowView>;

export const RowReport = RowView.extend({
  lane: z.string(),
  requested_sha: CommitSha,
  priority: z.int(),
  alone: z.boolean(),
  urgent: z.boolean(),
  meta: z.json(),
  final: z.boolean(),
  run_ids: z.array(z.string()).describe('The gate runs that held this row, oldest first.'),
  gates,
  events: z.array(LaneEvent),
  earlier: z
    .array(
      RowView.pick({ row_id: true, head_sha: true, state: true, reason: true, queued_at: true }).extend({
        run_id: z.string().nullable().describe('The run that failed it.'),
      }),
    )
    .describe("The PR's last ten rows before this one, newest first."),
});
export type RowReport = z.infer<typeof RowReport>;

export const BatchView = z.object({
  batch_id: z.string(),
  slot: z.int(),
  state: z.string().describe('Its state on the batch statechart.'),
  prs: z.array(PrId).describe('The rows in hand; none for a check of the base.'),
  gate: z.string().optional().describe('The named gate that it runs.'),
  why: z.string(),
  started_at: z.iso.datetime(),
  tree: TreeHash.nullable(),
  run_id: z.string().nullable(),
  run_started_at: z.iso.datetime().nullable(),
  last_line: z.string().nullable().describe("The running gate's latest output, redacted."),
});
export type BatchView = z.infer<typeof BatchView>;

export const Alert = z.object({
  type: z.enum(['blocked', 'develop_red', 'tree_mismatch', 'stalled']),
  cause: FaultCause.optional(),
  gate: z.string().optional().describe('The named gate that is red.'),
  reason: z.string(),
  remedy: z.string(),
  since: z.iso.datetime(),
});
export type Alert = z.infer<typeof Alert>;

export const LaneStatus = z.object({
  name: z.string(),
  branch: z.string().nullable(),
  strategy: z.string(),
  landing: z.string().describe('The landing mode in effect.'),
  paused: z.boolean(),
  pause_reason: z.string().nullable(),
  alerts: z.array(Alert),
  notices: z.array(z.string()).describe('Advice that is no alert.'),
  rows: z.array(RowView),
  in_batch: z.int().describe('How many rows are `testing` or `landing`.'),
  batches: z.array(BatchView),
});
export type LaneStatus = z.infer<typeof LaneStatus>;

export const CertificateView = z.object({
  lane: z.string(),
  tree: TreeHash,
  gate_digest: z.string(),
  commit: CommitSha,
  run_id: z.string(),
  prs: z.array(PrId),
  at: z.iso.datetime(),
  head_checks: z
    .boolean()
    .optional()
    .describe("The checks of a PR's head stood in, so `run_id` names no run."),
  gates,
});
export type CertificateView = z.infer<typeof CertificateView>;

export const FlakeView = z.object({
  test: z.string(),
  gate: z.string().optional(),
  count: z.int(),
  trees: z.array(TreeHash),
  last_seen: z.iso.datetime(),
  came_in_with: PrId.nullable().describe('The last PR to change its file, if it first flaked soon after.'),
});
export type FlakeView = z.infer<typeof FlakeView>;

export const LogPage = z.object({
  run_id: z.string(),
  offset: z.int(),
  text: z.string(),
  next_offset: z.int(),
  eof: z.boolean().describe('Nothing more has been written so far.'),
  running: z.boolean(),
  failure_line: z
    .int()
    .nullable()
    .optional()
    .describe('With `from_failure`: the line of the first failure, or null if the log shows none.'),
});
export type LogPage = z.infer<typeof LogPage>;

export const PlanView = z.object({
  lane: z.string(),
  branch: z.string(),
  base: CommitSha,
  landing: z.string(),
  why: z.string(),
  candidate: z
    .object({ commit: CommitSha, tree: TreeHash, prs: z.array(PrId), certified: z.boolean(), gates })
    .nullable(),
  steps: z.array(
    z.object({
      position: z.int(),
      pr: PrId,
      head_sha: CommitSha,
      tree_before: TreeHash,
      tree_after: TreeHash,
      resolved: z.array(Resolution).optional(),
    }),
  ),
  conflicts: z.array(z.object({ pr: PrId, paths: z.array(z.string()), conflicts_with: z.array(PrId) })),
  left_out: z.array(z.object({ pr: PrId, reason: z.string() })),
});
export type PlanView = z.infer<typeof PlanView>;

export const AuditView = z.object({
  lane: z.string(),
  branch: z.string(),
  tip_certified: z.boolean(),
  commits: z.array(
    z.object({
      commit: CommitSha,
      tree: TreeHash,
      subject: z.string(),
      status: z.enum(['certified', 'step', 'outside']),
      run_id: z.string().nullable(),
      prs: z.array(PrId),
      gates,
    }),
  ),
});
export type AuditView = z.infer<typeof AuditView>;
