import * as z from 'zod';
import { FaultCause } from '../../../domain/errors.ts';
import { CommitSha } from '../../../domain/ids.ts';
import type { Manifest } from '../../../domain/manifests.ts';
import type { CommandGateSettings } from '../../../domain/settings.ts';
import type { GateRequest } from '../../../ports/gate.ts';

// What a worker and the daemon say to each other. Each call is a POST with a bearer token:
//
//   claim                        The job's token, for a key that the worker chose. The token is then spent, so a gate
//                                that reads its own job from Nomad learns nothing of use. All other calls take the key.
//   tags/N, pack/N, lfs/N/OID    The Nth repository of the manifest.
//   log?offset=&line=            Output, or nothing as a heartbeat. The answer is the next offset.
//   result                       Ends the run, and the key with it.
//
// 401 means that the run is over, and 503 that the daemon has yet to resume it.

/** A worker may be older or newer than the daemon, and the two work together only if this is the same. */
export const PROTOCOL = 1;

export const JOB_VARIABLES = {
  url: 'MERGE_LANE_WORKERS_URL',
  token: 'MERGE_LANE_RUN_TOKEN',
  /** In place of a token, a `NodeCheck` as JSON. */
  check: 'MERGE_LANE_NODE_CHECK',
} as const;

export const HEARTBEAT_MS = 5000;

/** What `doctor` has a node try. */
export const NodeCheck = z.object({
  protocol: z.int(),
  sandboxed: z.boolean(),
  network: z.boolean(),
  workDir: z.string().nullable(),
});
export type NodeCheck = z.infer<typeof NodeCheck>;

export const Claim = z.object({
  protocol: z.int(),
  key: z.string().min(32).max(200),
  node: z.string().max(200),
});
export type Claim = z.infer<typeof Claim>;

/** The answer to a claim. */
export interface Work {
  readonly request: Omit<GateRequest, 'onOutput'>;
  readonly settings: CommandGateSettings;
  /** The daemon's values for `pass_env`. */
  readonly variables: Readonly<Record<string, string>>;
  readonly manifest: Manifest;
  /** The names of the lane's folder on the node. */
  readonly storeId: string;
  readonly lane: string;
  /** The inputs that last landed, oldest first. Only what their runs kept may be used. */
  readonly landed: readonly GateRequest['inputs'][];
  /** For a node that is the daemon's own machine. */
  readonly hidden: readonly string[];
  readonly minFreeDiskBytes: number;
  readonly logOffset: number;
}

export const PackRequest = z.object({ wants: z.array(CommitSha).min(1), haves: z.array(CommitSha) });

const Failure = z.object({
  tests: z.array(z.string()).min(1),
  testsTotal: z.int().nonnegative(),
  packages: z.array(z.string()).exactOptional(),
  excerpt: z.string(),
  failureExcerpt: z.string().exactOptional(),
  timedOut: z.boolean(),
});

export const Report = z.discriminatedUnion('result', [
  z.object({ result: z.literal('green'), commit: CommitSha }),
  z.object({ result: z.literal('red'), failure: Failure }),
  z.object({ result: z.literal('error'), reason: z.string() }),
  /** A `CandidateFault`. */
  z.object({
    result: z.literal('fault'),
    message: z.string(),
    remedy: z.string(),
    paths: z.array(z.string()),
    kind: FaultCause,
  }),
]);
export type Report = z.infer<typeof Report>;

export function otherProtocol(daemon: number, worker: number): string {
  return `The node's merge-lane speaks protocol ${worker}, and the daemon ${daemon}. Install the same version on both.`;
}
