import type { LaneConfig } from '../../domain/settings.ts';
import type { Rules } from '../../ports/forge.ts';
import type { LaneStore } from '../../ports/store.ts';
import type { BranchTracker } from '../branch/tracker.ts';
import { CommandLog } from './command-log.ts';
import { CommandIntake, type CommandsDeps } from './commands.ts';
import { ForgeIntake } from './forge-intake.ts';
import { settingOf, type WritesDeps, writesFor } from './forge-writes.ts';
import type { Hints } from './hints.ts';
import { LabelRanks, type RanksDeps } from './label-ranks.ts';
import { LabelIntake, type LabelsDeps } from './labels.ts';
import { Listing } from './listing.ts';
import { ForgeNotifier, type NotifierDeps } from './notifier.ts';
import { type ProgressDeps, ProgressNotices } from './progress.ts';

type Deps = Omit<
  CommandsDeps & LabelsDeps & RanksDeps & ProgressDeps & WritesDeps & NotifierDeps,
  'label' | 'listing' | 'log' | 'progress' | 'settingOf' | 'writesFor' | 'checkForge'
> & {
  readonly config: Pick<LaneConfig, 'commentCommands'>;
  readonly store: Pick<LaneStore, 'events'>;
  readonly branch: Pick<BranchTracker, 'resolveName'>;
  readonly rules: Pick<Rules, 'read'>;
  readonly hints: Hints;
};

export interface ForgeSync {
  readonly listing: Listing;
  readonly ranks: LabelRanks;
  readonly intake: ForgeIntake;
  readonly notifier: ForgeNotifier;
}

/** Wires up both directions of a lane's talk with its forge: what people ask for there, and what they are told. */
export function createForgeSync(deps: Deps): ForgeSync {
  const { config, store, notes, host, branch, rules, clock } = deps;
  const { label } = config;
  const listing = new Listing(host.pulls, clock);
  const ranks = new LabelRanks({ ...deps, listing });
  const labelIntake = label === null ? null : new LabelIntake({ ...deps, label, listing });
  const commandIntake = config.commentCommands
    ? new CommandIntake({ ...deps, log: new CommandLog(notes, store.events.storeId) })
    : null;
  const progress = new ProgressNotices({ ...deps, settingOf: (row) => settingOf(deps, row) });
  const notifier = new ForgeNotifier({
    ...deps,
    progress,
    writesFor: (event) => writesFor({ ...deps, progress }, event),
    checkForge: async () => rules.read(await branch.resolveName()),
  });
  return {
    listing,
    ranks,
    notifier,
    intake: new ForgeIntake({ ...deps, listing, ranks, labelIntake, commandIntake }),
  };
}
