import { hasLabel } from '../../domain/assessment.ts';
import type { RowId } from '../../domain/ids.ts';
import type { PullSummary } from '../../domain/pulls.ts';
import type { Row } from '../../domain/rows.ts';
import type { LaneConfig } from '../../domain/settings.ts';

/**
 * The rows that differ from the forge's list of open PRs, and so are worth reading in full. The list may be
 * stale, so no row is changed because of it.
 */
export function changedRows(
  rows: readonly Row[],
  listed: readonly PullSummary[],
  { label, holdLabel }: Pick<LaneConfig, 'label' | 'holdLabel'>,
): RowId[] {
  const open = new Map(listed.map((pull) => [pull.pr, pull]));
  const changed = rows.filter((row) => {
    const pull = open.get(row.pr);
    if (pull?.head !== row.head || pull.target !== row.target) return true;
    const isNewlyHeld = row.state === 'waiting' && hasLabel(pull, holdLabel);
    return isNewlyHeld || (row.byLabel && label !== null && !hasLabel(pull, label));
  });
  return changed.map((row) => row.id);
}
