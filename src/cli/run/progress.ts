import { counted } from '../../domain/sentences.ts';
import type { BatchView, LaneStatus } from '../../domain/views.ts';
import type { Colours } from '../text/colours.ts';
import { formatDuration, prList, prsOrBase } from '../text/phrases.ts';
import { safeLine } from '../text/safe-text.ts';

interface Moment {
  readonly status: LaneStatus;
  readonly undecided: number;
  readonly nowMs: number;
  readonly columns: number;
}

function fit(text: string, room: number): string {
  return text.length < room ? text : `${text.slice(0, Math.max(0, room - 2))}…`;
}

function phaseOf({ batch_id, state, run_id }: BatchView): string {
  return `${batch_id} ${state} ${run_id}`;
}

/** Gives each batch's phase, PRs and last line of output, then the run as a whole. */
export function createProgress(startedMs: number, colours: Colours): (moment: Moment) => string[] {
  // A batch may see many runs through, so a phase is timed from when it was first seen.
  let sinceMs = new Map<string, number>();
  return ({ status, undecided, nowMs, columns }) => {
    sinceMs = new Map(status.batches.map(phaseOf).map((phase) => [phase, sinceMs.get(phase) ?? nowMs]));
    const batches = status.batches.flatMap((batch) => {
      const phase =
        `${batch.state} ${formatDuration(nowMs - (sinceMs.get(phaseOf(batch)) ?? nowMs))} `.padEnd(14);
      const output = batch.last_line ? [colours.dim(fit(`  ${safeLine(batch.last_line)}`, columns))] : [];
      return [colours.cyan(phase) + fit(prsOrBase(batch.prs), columns - phase.length), ...output];
    });
    const [front] = status.rows;
    const why = batches.length === 0 && front ? `; ${prList([front.pr])}: ${safeLine(front.reason)}` : '';
    const total = `${formatDuration(nowMs - startedMs)} so far, ${counted(undecided, 'PR')} to decide${why}`;
    return ['', ...batches, colours.dim(fit(total, columns))];
  };
}
