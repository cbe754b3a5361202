import type { CommandGateSettings } from '../../../domain/settings.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { LogWriter, RunLogs } from '../../../ports/gate.ts';
import type { Logger } from '../../../ports/logger.ts';
import type { Checkouts } from '../../../ports/repository.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import type { HostVariables } from './environment.ts';
import type { RunRecord } from './run-record.ts';

export interface GateContext {
  readonly settings: CommandGateSettings;
  /** The gate's own folder in the state directory. */
  readonly dir: string;
  readonly minFreeDiskBytes: number;
  readonly checkouts: Checkouts;
  /** A node numbers its checkouts itself. Default: the run's slot. */
  readonly checkoutSlot?: number;
  readonly logs: Pick<RunLogs, 'open'>;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly env: HostVariables;
}

/** A run in progress. */
export interface Run {
  /** Removed when the run is over. */
  readonly dir: string;
  readonly record: RunRecord;
  readonly log: LogWriter;
}

/** A line that the lane itself adds to a run's log. */
export function notice(text: string): string {
  return `[merge-lane] ${text}\n`;
}
