import type { EventOf } from '../../domain/events.ts';
import { shownExcerpt } from '../../domain/failure-report.ts';
import { missingInputsAdvice } from '../../domain/missing-inputs.ts';
import { cutShort } from '../../domain/sentences.ts';
import { safeLine, safeText } from './safe-text.ts';

const USUAL_LINES = 25;
const LONGEST_LINE = 300;

/** At most `count` lines of the log that say why a row failed, safe for a terminal. */
export function excerptLines(
  event: Pick<EventOf<'failed'>, 'excerpt' | 'failure_excerpt'>,
  count = USUAL_LINES,
): string[] {
  const { text, keep } = shownExcerpt(event);
  const lines = safeText(text)
    .split('\n')
    .filter((line) => line.trim() !== '');
  const shown = keep === 'start' ? lines.slice(0, count) : lines.slice(-count);
  return shown.map((line) => `| ${cutShort(line, LONGEST_LINE)}`);
}

/** No line, or one that names the paths which the gate was not given. */
export function missingInputsLines({ gate, missing_inputs: paths }: EventOf<'failed'>): string[] {
  return paths ? [safeLine(missingInputsAdvice(gate, paths))] : [];
}
