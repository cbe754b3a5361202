import PQueue from 'p-queue';
import type { PrId } from '../../domain/ids.ts';
import type { ListedPull } from '../../domain/pulls.ts';
import type { RowReader } from '../../ports/store.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import type { CommandIntake } from './commands.ts';
import type { Hints } from './hints.ts';
import type { LabelRanks } from './label-ranks.ts';
import type { LabelIntake } from './labels.ts';
import type { Listing } from './listing.ts';

interface Deps {
  readonly listing: Listing;
  readonly ranks: LabelRanks;
  readonly labelIntake: LabelIntake | null;
  readonly commandIntake: CommandIntake | null;
  readonly hints: Pick<Hints, 'takePrs'>;
  readonly rows: Pick<RowReader, 'count'>;
  readonly branch: Pick<BranchTracker, 'resolveName'>;
}

/** Lists the open PRs, and acts on what people have asked for there, by label or by comment. */
export class ForgeIntake {
  readonly #deps: Deps;
  /** A poll and a landing must not both act on one comment. */
  readonly #inTurn = new PQueue({ concurrency: 1 });

  constructor(deps: Deps) {
    this.#deps = deps;
  }

  /** Null if the list is of no use now, and so was not read. */
  async poll(): Promise<ListedPull[] | null> {
    const { listing, ranks, labelIntake, commandIntake, hints, rows } = this.#deps;
    if (!labelIntake && !commandIntake && rows.count() === 0) return null;
    return this.#inTurn.add(async () => {
      const branch = await this.#deps.branch.resolveName();
      const open = await listing.read();
      await ranks.sweep(open, branch);
      await labelIntake?.sweep(open, branch);
      await commandIntake?.sweep({ open, first: hints.takePrs() }, branch);
      return open;
    });
  }

  async readCommands(first: readonly PrId[]): Promise<void> {
    const { listing, commandIntake, branch } = this.#deps;
    if (!commandIntake) return;
    await this.#inTurn.add(async () =>
      commandIntake.sweep(
        { open: await listing.read(), first: first.map(Number) },
        await branch.resolveName(),
      ),
    );
  }
}
