import { Allowance } from './allowance.ts';
import type { ForgeWrite } from './forge-writes.ts';
import type { ProgressNotices, Wanted } from './progress.ts';

// Rows move all the time, and forges limit writes. GitHub takes about 500 an hour.

const REVIEW_GAP_MS = 500;
/** A state that passes sooner is never shown. */
const SETTLE_MS = 1000;
const PROVISIONAL_MS = 5000;
/** For a new position or estimate alone. */
const DETAIL_DELAY_MS = 15_000;
const BURST = 120;
const STEADY_GAP_MS = 12_000;

interface Entry {
  readonly wanted: Wanted;
  readonly sinceMs: number;
}

/** Decides when an outdated comment or status is rewritten. A change of state goes before one of detail. */
export class ProgressPacer {
  readonly #notices: Pick<ProgressNotices, 'outdated'>;
  readonly #allowance = new Allowance(BURST, STEADY_GAP_MS);
  #entries = new Map<string, Entry>();
  #reviewedAtMs = -Infinity;

  constructor(notices: Pick<ProgressNotices, 'outdated'>) {
    this.#notices = notices;
  }

  /** Call it when the lane may have changed. It returns when to call again, or to take what is `due`. */
  review(nowMs: number, isRetried: (key: string) => boolean): number {
    if (nowMs < this.#reviewedAtMs + REVIEW_GAP_MS) return this.#reviewedAtMs + REVIEW_GAP_MS;
    const outdated = this.#notices.outdated().filter(({ write }) => !isRetried(write.key));
    const entries = outdated.map((wanted) => {
      const { key } = wanted.write;
      const before = this.#entries.get(key);
      const isSameWait = before && isDetail(before.wanted) === isDetail(wanted);
      return [key, { wanted, sinceMs: isSameWait ? before.sinceMs : nowMs }] as const;
    });
    this.#entries = new Map(entries);
    if (this.#entries.size > 0) this.#reviewedAtMs = nowMs;
    return [...this.#entries.values()].reduce(
      (first, entry) => Math.min(first, this.#dueAtMs(entry)),
      Infinity,
    );
  }

  /** Each write counts as sent once it is taken. */
  *due(nowMs: number): Generator<ForgeWrite> {
    const entries = [...this.#entries.values()].sort(
      (a, b) => Number(isDetail(a.wanted)) - Number(isDetail(b.wanted)),
    );
    for (const entry of entries) {
      if (this.#dueAtMs(entry) > nowMs) continue;
      this.#entries.delete(entry.wanted.write.key);
      if (entry.wanted.shown) this.#allowance.use(nowMs);
      yield entry.wanted.write;
    }
  }

  #dueAtMs({ wanted, sinceMs }: Entry): number {
    if (wanted.shown === null) return sinceMs + (wanted.isProvisional ? PROVISIONAL_MS : 0);
    if (isDetail(wanted)) return Math.max(sinceMs + DETAIL_DELAY_MS, this.#allowance.nextAtMs(BURST / 2));
    return Math.max(sinceMs + SETTLE_MS, this.#allowance.nextAtMs());
  }
}

function isDetail({ gist, shown }: Wanted): boolean {
  return gist === shown?.gist;
}
