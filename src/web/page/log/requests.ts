import type { LogFailure, LogLines, LogMatches } from '../../../domain/log-views.ts';

export type Answer<Value> = { readonly value: Value } | { readonly problem: string };

async function ask<Value>(
  path: string,
  query: Record<string, string>,
  signal?: AbortSignal,
): Promise<Answer<Value>> {
  try {
    const response = await fetch(`${path}?${new URLSearchParams(query)}`, { signal: signal ?? null });
    return response.ok ? { value: (await response.json()) as Value } : { problem: await response.text() };
  } catch {
    return { problem: 'The daemon does not answer.' };
  }
}

/** With a null `line`, the last ones. */
export function askLines(run: string, line: number | null, count: number): Promise<Answer<LogLines>> {
  return ask('log', { run, count: String(count), ...(line !== null && { line: String(line) }) });
}

export function askFailures(run: string, signal: AbortSignal): Promise<Answer<readonly LogFailure[]>> {
  return ask('log/failures', { run }, signal);
}

export function askMatches(run: string, q: string, signal: AbortSignal): Promise<Answer<LogMatches>> {
  return ask('log/search', { run, q }, signal);
}
