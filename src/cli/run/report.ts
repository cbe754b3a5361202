import type { LaneEvent } from '../../domain/events.ts';
import type { PrId, RowId } from '../../domain/ids.ts';
import type { Intake } from '../../domain/requests.ts';
import { reachedBranch } from '../../domain/rows.ts';
import type { Alert, RowView } from '../../domain/views.ts';
import { EXIT } from '../exit-codes.ts';

type RowEvent = Extract<LaneEvent, { row_id: RowId }>;

/** What became of one PR that was named. */
export type Fate =
  | { readonly kind: 'ended'; readonly pr: PrId; readonly event: RowEvent }
  | { readonly kind: 'undecided'; readonly pr: PrId; readonly state: string; readonly reason: string }
  | { readonly kind: 'ignored'; readonly pr: PrId; readonly code: string; readonly reason: string };

export interface RunReport {
  readonly fates: readonly Fate[];
  /** Of this run only. */
  readonly events: readonly LaneEvent[];
  readonly alerts: readonly Alert[];
  readonly notices: readonly string[];
  readonly interrupted: boolean;
}

/** `open` was read before the engine stopped; a landing may have finished since, so events come first. */
export function fatesOf(intake: Intake, open: readonly RowView[], events: readonly LaneEvent[]): Fate[] {
  const endings = new Map(
    events.flatMap((event) => ('row_id' in event && event.final ? [[event.row_id, event] as const] : [])),
  );
  const views = new Map(open.map((row) => [row.row_id, row]));
  return [
    ...intake.accepted.map(({ row_id: rowId, pr }): Fate => {
      const event = endings.get(rowId);
      const { state = 'waiting', reason = '' } = views.get(rowId) ?? {};
      return event ? { kind: 'ended', pr, event } : { kind: 'undecided', pr, state, reason };
    }),
    ...intake.ignored.map((row): Fate => ({ kind: 'ignored', ...row })),
  ];
}

export function isOnBranch(fate: Fate): boolean {
  if (fate.kind === 'ignored') return fate.code === 'already_merged';
  return fate.kind !== 'undecided' && reachedBranch(fate.event);
}

export function exitCodeOfRun({ fates, alerts, interrupted }: RunReport): number {
  const allLanded = fates.length > 0 && fates.every(isOnBranch);
  const unfinished =
    alerts.some(({ type, gate }) => type !== 'tree_mismatch' && !(gate !== undefined && allLanded)) ||
    fates.some((fate) => fate.kind === 'ignored' && fate.code === 'unreachable') ||
    (interrupted && !allLanded);
  if (unfinished) return EXIT.unfinished;
  return allLanded ? EXIT.done : EXIT.refused;
}
