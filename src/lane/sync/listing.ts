import type { PrId } from '../../domain/ids.ts';
import type { ListedPull } from '../../domain/pulls.ts';
import type { Now } from '../../ports/clock.ts';
import type { Pulls } from '../../ports/forge.ts';

/** A forge dates changes to the second, so a revision may stand for a further change that comes this soon. */
const SAME_REVISION_MS = 2000;

interface Entry {
  readonly pull: ListedPull;
  readonly fingerprint: string;
  /** When the list first showed it so. */
  readonly sinceMs: number;
}

/** The last list of open PRs, and when each PR last changed in it. */
export class Listing {
  readonly #pulls: Pick<Pulls, 'listOpen'>;
  readonly #clock: Now;
  #entries = new Map<PrId, Entry>();

  constructor(pulls: Pick<Pulls, 'listOpen'>, clock: Now) {
    this.#pulls = pulls;
    this.#clock = clock;
  }

  async read(): Promise<ListedPull[]> {
    const open = await this.#pulls.listOpen();
    const nowMs = this.#clock.nowMs();
    const entries = open.map((pull): [PrId, Entry] => {
      const fingerprint = JSON.stringify([pull.revision, pull.head, pull.target, pull.labels]);
      const before = this.#entries.get(pull.pr);
      return [
        pull.pr,
        { pull, fingerprint, sinceMs: before?.fingerprint === fingerprint ? before.sinceMs : nowMs },
      ];
    });
    this.#entries = new Map(entries);
    return open;
  }

  get(pr: PrId): ListedPull | undefined {
    return this.#entries.get(pr)?.pull;
  }

  /** A reading of the PR that began at this time or later has seen all that the list hints at. */
  settledAtMs(pr: PrId): number {
    return (this.#entries.get(pr)?.sinceMs ?? Infinity) + SAME_REVISION_MS;
  }
}
