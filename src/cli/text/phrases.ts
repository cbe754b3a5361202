import { type PrId, prName } from '../../domain/ids.ts';
import { firstOf } from '../../domain/sentences.ts';
import { safeLine } from './safe-text.ts';

const LISTED = 8;

/** `340ms`, `4.2s`, `42s`, `3m 5s`, `2h 10m`, `3d 4h`. */
export function formatDuration(durationMs: number): string {
  const ms = Math.max(0, Math.round(durationMs));
  if (ms < 1000) return `${ms}ms`;
  if (ms < 10_000) return `${Math.floor(ms / 100) / 10}s`;
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  if (hours < 24) return `${hours}h ${minutes % 60}m`;
  return `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** `a, b, c and 4 more`, safe for a terminal. `total` is for a list that was already cut short. */
export function listed(items: readonly string[], total = items.length): string {
  return firstOf(LISTED, items.slice(0, LISTED).map(safeLine), total);
}

export function prList(prs: readonly PrId[]): string {
  return listed(prs.map(prName));
}

/** What a batch or a run tests, or what a PR conflicts with. */
export function prsOrBase(prs: readonly PrId[]): string {
  return prs.length === 0 ? 'the base' : prList(prs);
}

/** The time since an ISO 8601 instant, in whole seconds at the finest. */
export function formatAge(since: string, nowMs: number): string {
  const seconds = Math.round((nowMs - Date.parse(since)) / 1000);
  return seconds > 0 ? formatDuration(seconds * 1000) : '0s';
}
