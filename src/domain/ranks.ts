import { hasLabel } from './assessment.ts';
import type { Row } from './rows.ts';
import type { LaneConfig } from './settings.ts';

/** What decides a row's place in the queue. */
export interface Rank {
  readonly urgent: boolean;
  readonly priority: number;
}

export interface LabelRank extends Rank {
  /** The labels that would rank the PR, had someone who may merge set them. */
  readonly uncounted: readonly string[];
}

export const NO_LABEL_RANK: LabelRank = { urgent: false, priority: 0, uncounted: [] };

type RankConfig = Pick<LaneConfig, 'urgentLabel' | 'priorityLabels'>;
type Ranked = Pick<Row, 'urgent' | 'priority' | 'ranks'>;

export function rankLabels({ urgentLabel, priorityLabels }: RankConfig): string[] {
  return [...(urgentLabel === null ? [] : [urgentLabel]), ...Object.keys(priorityLabels)];
}

/** Of several priorities, the highest counts. */
export function rankOf(labels: readonly string[], { urgentLabel, priorityLabels }: RankConfig): Rank {
  const priorities = Object.entries(priorityLabels).filter(([label]) => hasLabel({ labels }, label));
  return {
    urgent: urgentLabel !== null && hasLabel({ labels }, urgentLabel),
    priority: priorities.length > 0 ? Math.max(...priorities.map(([, priority]) => priority)) : 0,
  };
}

export function requestedRank({ urgent, priority, ranks }: Ranked): Rank {
  return ranks?.requested ?? { urgent, priority };
}

/** A priority that was asked for outright wins over a label's. Both are kept, so that removing a label undoes it. */
export function reranked(row: Ranked, change: { requested?: Partial<Rank>; byLabels?: LabelRank }): Ranked {
  const requested = { ...requestedRank(row), ...change.requested };
  const byLabels = change.byLabels ?? row.ranks?.byLabels ?? NO_LABEL_RANK;
  const isPlain = !byLabels.urgent && byLabels.priority === 0 && byLabels.uncounted.length === 0;
  return {
    urgent: requested.urgent || byLabels.urgent,
    priority: requested.priority || byLabels.priority,
    ranks: isPlain ? undefined : { requested, byLabels },
  };
}
