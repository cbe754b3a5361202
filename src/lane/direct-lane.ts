import { Refusal } from '../domain/errors.ts';
import type { LaneConfig } from '../domain/settings.ts';
import type { LaneControl } from '../ports/engine.ts';

/** `strategy: direct`. It has no adapters, so it cannot call a forge or merge anything. */
export function directLane({ name, branch, landing }: LaneConfig): LaneControl {
  const reason = `the lane ${name} has \`strategy: direct\`, and stands aside`;
  const remedy = 'Merge on the forge, or give the lane another strategy.';
  const refuse = (): never => {
    throw new Refusal('direct_lane', reason, remedy);
  };
  return {
    name,
    enqueue: async (rows) => ({
      accepted: [],
      ignored: rows.map(({ pr }) => ({ pr, code: 'direct_lane', reason: `${reason}. ${remedy}` })),
    }),
    requestMerge: async () => ({ decision: 'direct', reason }),
    status: () => ({
      name,
      branch,
      strategy: 'direct',
      landing,
      paused: false,
      pause_reason: null,
      alerts: [],
      notices: [`${reason}: PRs are merged on the forge, so none is queued here`],
      rows: [],
      in_batch: 0,
      batches: [],
    }),
    ignoreMalformed: () => {},
    wake: () => {},
    hint: () => {},
    depth: () => 0,
    run: () => null,
    branchName: async () => branch,
    certificate: () => null,
    flakes: () => [],
    settled: async () => {},
    dequeue: refuse,
    pause: refuse,
    resume: refuse,
    row: refuse,
    plan: async () => refuse(),
    audit: async () => refuse(),
  };
}
