import type { LogLines } from '../../../domain/log-views.ts';

export const STEP_LINES = 500;
const MOST_LINES = 6 * STEP_LINES;

/** The stretch of a log that the page holds. */
export interface LogWindow extends Omit<LogLines, 'text'> {
  readonly lines: readonly string[];
}

export function windowOf({ text, ...rest }: LogLines): LogWindow {
  return { ...rest, lines: text.split('\n').slice(0, -1) };
}

export function lastOf({ first, lines }: LogWindow): number {
  return first + lines.length - 1;
}

/** Where to read on: the last line, which may have been unfinished. Null for the end, if following has fallen far behind. */
export function nextLine(window: LogWindow, following: boolean): number | null {
  const last = Math.max(1, lastOf(window));
  return following && window.total - last > STEP_LINES ? null : last;
}

export function hasRoom({ lines }: LogWindow): boolean {
  return lines.length + STEP_LINES <= MOST_LINES;
}

/** Adds lines at either end, and lets go of those at the other. Lines that do not adjoin replace what is held. */
export function joined(held: LogWindow, got: LogWindow): LogWindow {
  if (got.first > lastOf(held) + 1 || lastOf(got) < held.first - 1) return got;
  const first = Math.min(held.first, got.first);
  const lines = [
    ...held.lines.slice(0, got.first - first),
    ...got.lines,
    ...held.lines.slice(lastOf(got) + 1 - held.first),
  ];
  const dropped = got.first < held.first ? 0 : Math.max(0, lines.length - MOST_LINES);
  return { ...got, first: first + dropped, lines: lines.slice(dropped, dropped + MOST_LINES) };
}
