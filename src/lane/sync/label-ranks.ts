import { hasLabel } from '../../domain/assessment.ts';
import { mayQueue } from '../../domain/commands.ts';
import type { PrId } from '../../domain/ids.ts';
import type { PullSummary } from '../../domain/pulls.ts';
import { type LabelRank, NO_LABEL_RANK, rankLabels, rankOf, reranked } from '../../domain/ranks.ts';
import { isFinal } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Labels } from '../../ports/forge.ts';
import type { Queue } from '../queue/queue.ts';
import type { Listing } from './listing.ts';

export interface RanksDeps {
  readonly config: Pick<LaneConfig, 'label' | 'urgentLabel' | 'priorityLabels' | 'trustedBots'>;
  readonly labels: Pick<Labels, 'lastSet'>;
  readonly listing: Pick<Listing, 'settledAtMs'>;
  readonly queue: Queue;
  readonly clock: Now;
}

interface Judged {
  readonly present: readonly string[];
  readonly rank: LabelRank;
  readonly atMs: number;
}

/** `urgent_label` and `priority_labels`. They queue nothing, and count only if whoever set them may merge. */
export class LabelRanks {
  readonly #deps: RanksDeps;
  #judged = new Map<PrId, Judged>();

  constructor(deps: RanksDeps) {
    this.#deps = deps;
  }

  of(pr: PrId): LabelRank {
    return this.#judged.get(pr)?.rank ?? NO_LABEL_RANK;
  }

  async sweep(open: readonly PullSummary[], branch: string): Promise<void> {
    const { config, queue } = this.#deps;
    const known = rankLabels(config);
    if (known.length === 0) return;
    const judged = new Map<PrId, Judged>();
    for (const pull of open) {
      const row = queue.rows.latest(pull.pr);
      const isQueued = row !== null && !isFinal(row);
      if (!isQueued && (config.label === null || !hasLabel(pull, config.label))) continue;
      const result = await this.#judge(
        pull,
        known.filter((label) => hasLabel(pull, label)),
        branch,
      );
      judged.set(pull.pr, result);
      if (isQueued) queue.amend(row.id, reranked(queue.rows.get(row.id), { byLabels: result.rank }));
    }
    this.#judged = judged;
  }

  async #judge({ pr, head }: PullSummary, present: readonly string[], into: string): Promise<Judged> {
    const { config, labels, listing, clock } = this.#deps;
    const before = this.#judged.get(pr);
    // A label that did not count may have been set again by someone else.
    const isCurrent = before?.rank.uncounted.length === 0 || (before?.atMs ?? -1) >= listing.settledAtMs(pr);
    if (before && isCurrent && before.present.join() === present.join()) return before;
    const atMs = clock.nowMs();
    const counted: string[] = [];
    for (const label of present) {
      const set = await labels.lastSet({ pr: Number(pr), head, into }, label);
      if (set && mayQueue(set, config.trustedBots)) counted.push(label);
    }
    const uncounted = present.filter((label) => !counted.includes(label));
    return { present, atMs, rank: { ...rankOf(counted, config), uncounted } };
  }
}
