import { hasLabel } from '../../domain/assessment.ts';
import { mayQueue } from '../../domain/commands.ts';
import type { CommitSha, PrId } from '../../domain/ids.ts';
import type { Labelling, PullSummary } from '../../domain/pulls.ts';
import type { RowRequest } from '../../domain/requests.ts';
import { awaitsRetry, isFinal, type Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import type { Now } from '../../ports/clock.ts';
import type { Labels } from '../../ports/forge.ts';
import type { Notes } from '../../ports/notes.ts';
import type { Journal } from '../journal/journal.ts';
import type { RowIntake } from '../queue/intake.ts';
import type { Listing } from './listing.ts';
import { isBoundFor, type RoutingDeps } from './routing.ts';

/** On some forges no list shows that a label was removed and set again, so a standing one is read this often. */
const RECHECK_MS = 10 * 60_000;

/** The key of the note that says which setting of a PR's label the lane last acted on. */
export function labelNote(pr: PrId): string {
  return `label/${pr}`;
}

interface Objection {
  readonly code: string;
  readonly reason: string;
}

/** What one setting of the label on a PR asks for. `objection` says why it does not count. */
interface Setting {
  readonly request: RowRequest;
  readonly id: string;
  readonly objection: Objection | null;
}

export interface LabelsDeps extends RoutingDeps {
  readonly config: Pick<LaneConfig, 'label' | 'followHead' | 'trustedBots'>;
  readonly label: string;
  readonly labels: Labels;
  readonly listing: Pick<Listing, 'settledAtMs'>;
  readonly notes: Notes;
  readonly intake: Pick<RowIntake, 'enqueue'>;
  readonly journal: Journal;
  readonly clock: Now;
}

/** Queues the PRs that get the label, and under `follow_head` each new head of those that keep it. */
export class LabelIntake {
  readonly #deps: LabelsDeps;
  /** The heads at the last poll. A label that is new since then was set after such a head was pushed. */
  #headsBefore = new Map<PrId, CommitSha>();
  /** For each failed PR whose label stands, when that label was last read. */
  #checkedAtMs = new Map<PrId, number>();

  constructor(deps: LabelsDeps) {
    this.#deps = deps;
  }

  async sweep(open: readonly PullSummary[], branch: string): Promise<void> {
    const { label, rows, clock } = this.#deps;
    const heads = new Map<PrId, CommitSha>();
    const checkedAtMs = new Map<PrId, number>();
    const settings: Setting[] = [];
    for (const pull of open.toSorted((a, b) => Number(a.pr) - Number(b.pr))) {
      const { pr, head } = pull;
      const latest = rows.latest(pr);
      if (!hasLabel(pull, label)) heads.set(pr, head);
      else if (latest?.byLabel && !isFinal(latest) && !awaitsRetry(latest)) continue;
      else if (this.#isUnchanged(pull, latest)) checkedAtMs.set(pr, this.#checkedAtMs.get(pr) ?? 0);
      else if (await isBoundFor(this.#deps, branch, pull, open)) {
        checkedAtMs.set(pr, clock.nowMs());
        const setting = await this.#newSetting(pull, latest, branch);
        if (setting) settings.push(setting);
        heads.set(pr, head);
      }
    }
    if (settings.length > 0) await this.#actOn(settings);
    this.#headsBefore = heads;
    this.#checkedAtMs = checkedAtMs;
  }

  #isUnchanged({ pr, head }: PullSummary, latest: Row | null): boolean {
    const { config, listing, clock } = this.#deps;
    const atMs = this.#checkedAtMs.get(pr) ?? -Infinity;
    const isFresh = atMs >= listing.settledAtMs(pr) && clock.nowMs() < atMs + RECHECK_MS;
    return config.followHead && isFresh && latest?.state === 'failed' && latest.head === head;
  }

  async #newSetting({ pr, head }: PullSummary, latest: Row | null, branch: string): Promise<Setting | null> {
    const { config, label, labels, notes, rows } = this.#deps;
    // A stacked PR ends up on the lane's branch too, so the right to merge into its parent is not enough.
    const set = await labels.lastSet({ pr: Number(pr), head, into: branch }, label);
    const id = set?.id ?? 'unrecorded';
    const isPinned = config.followHead || (set?.headCameFirst ?? this.#headsBefore.get(pr) === head);
    const objection = objectionTo(set, { ...config, label, isPinned });
    if (notes.get(labelNote(pr)) !== id)
      return { request: { pr, head_sha: head, retry: true }, id, objection };

    const awaitsHead = latest?.state === 'superseded' || latest?.state === 'failed';
    if (!config.followHead || objection || !awaitsHead || rows.latestAt(pr, head)?.state === 'failed')
      return null;
    // The list may still show the old head, so the PR itself is asked.
    return { request: { pr }, id, objection };
  }

  /** The PRs are queued in one call. Otherwise the first would start a gate run of its own. */
  async #actOn(settings: readonly Setting[]): Promise<void> {
    const { intake, journal, notes } = this.#deps;
    const requests = settings.filter(({ objection }) => !objection).map(({ request }) => request);
    await intake.enqueue(requests, { kind: 'label' }, () => {
      for (const { request, id, objection } of settings) {
        notes.set(labelNote(request.pr), id);
        if (objection) journal.emit({ type: 'ignored', pr: request.pr, ...objection, meta: null });
      }
    });
  }
}

/** A label counts only for a head that was there before it, and only if whoever set it may merge. */
function objectionTo(
  set: Labelling | null,
  { label, trustedBots, isPinned }: { label: string; trustedBots: readonly string[]; isPinned: boolean },
): Objection | null {
  if (!set) {
    return {
      code: 'label_unproven',
      reason: `the forge does not say who set the label "${label}"; set it again`,
    };
  }
  if (!mayQueue(set, trustedBots)) {
    return {
      code: 'label_not_allowed',
      reason: `the label "${label}" was set by ${set.by}, who may not merge here`,
    };
  }
  if (isPinned) return null;
  const reason = `the head may have been pushed after the label "${label}" was set; set it again`;
  return { code: 'label_unproven', reason };
}
