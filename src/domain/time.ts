/** The time of day at a reading of the monotonic clock, which defaults to now. For dates, never for durations. */
export function wallMs(clock: { nowMs(): number; stepMs(): number }, atMs = clock.nowMs()): number {
  return atMs + clock.stepMs();
}

export function isoAt(...args: Parameters<typeof wallMs>): string {
  return new Date(wallMs(...args)).toISOString();
}

/** As a configuration would write it, such as `1h30m`. */
export function durationText(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  const parts = { h: Math.floor(ms / 3_600_000), m: Math.floor(ms / 60_000) % 60, s: (ms % 60_000) / 1000 };
  return Object.entries(parts)
    .map(([unit, count]) => (count > 0 ? `${count}${unit}` : ''))
    .join('');
}
