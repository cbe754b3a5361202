import * as z from 'zod';
import { CommitSha, PrId } from './ids.ts';

const Sha = z
  .string()
  .regex(/^[0-9a-fA-F]{7,64}$/, 'expected 7 to 64 hex digits')
  .describe('A commit, in full or abbreviated.');

export const RowRequest = z.strictObject({
  pr: PrId,
  head_sha: Sha.optional().describe("The head to land. Default: the PR's head at this moment."),
  priority: z.int().optional().describe('Higher goes first. Default 0.'),
  alone: z.boolean().optional().describe('Never batch this row.'),
  urgent: z.boolean().optional().describe('A hotfix: tested alone and next, even in a pause.'),
  retry: z.boolean().optional().describe('Take a head again that has failed.'),
  meta: z.json().optional().describe("The caller's own JSON, echoed in the row's events."),
});
export type RowRequest = z.infer<typeof RowRequest>;

export const Intake = z.object({
  accepted: z.array(z.object({ pr: PrId, head_sha: CommitSha, row_id: z.int(), lane: z.string() })),
  ignored: z.array(z.object({ pr: PrId, code: z.string(), reason: z.string() })),
});
export type Intake = z.infer<typeof Intake>;

export const MergeRequest = z.strictObject({
  pr: PrId,
  head_sha: Sha,
  path: z.string().min(1).max(200).describe("The caller's own name for the route that asks."),
});
export type MergeRequest = z.infer<typeof MergeRequest>;

export const MergeDecision = z.object({
  decision: z.enum(['direct', 'front', 'deferred', 'merged', 'refused']),
  reason: z.string(),
});
export type MergeDecision = z.infer<typeof MergeDecision>;

export const AuthorizeRequest = z.object({
  lane: z.string(),
  pr: PrId,
  head_sha: CommitSha,
  requested_sha: CommitSha,
  path: z.string(),
});
export type AuthorizeRequest = z.infer<typeof AuthorizeRequest>;

export const Authorization = z.object({ authorized: z.boolean(), reason: z.string().optional() });
export type Authorization = z.infer<typeof Authorization>;
