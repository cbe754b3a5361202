import { lstat } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { escapePath, glob } from 'tinyglobby';
import type { Secrets } from '../../../ports/secrets.ts';
import { JUNIT_LIMITS, type JunitResult, readJunit } from '../../output/junit.ts';

/** Each report's name, and a stamp that any write changes and no program can set. */
async function stampReports(checkout: string, patterns: readonly string[]): Promise<Map<string, string>> {
  const inside = patterns.filter((pattern) => !isAbsolute(pattern) && !pattern.split('/').includes('..'));
  const stamps = new Map<string, string>();
  if (inside.length === 0) return stamps;
  for (const name of await glob(inside, { cwd: checkout, dot: true, followSymbolicLinks: false })) {
    const info = await lstat(join(checkout, name), { bigint: true }).catch(() => null);
    if (info !== null) stamps.set(name, `${info.ino} ${info.ctimeNs}`);
  }
  return stamps;
}

/**
 * Call it before a run. The function that it returns reads the reports that the run wrote. Older
 * ones are left in place, since removing a tracked file would change the tree under test.
 */
export async function watchReports(
  checkout: string,
  patterns: readonly string[],
  secrets: Secrets,
): Promise<() => Promise<JunitResult>> {
  const before = await stampReports(checkout, patterns);
  return async () => {
    const after = before.size === 0 ? [] : [...(await stampReports(checkout, patterns))];
    const fresh = after.filter(([name, stamp]) => before.get(name) !== stamp).map(([name]) => name);
    if (fresh.length === after.length) return readJunit(checkout, patterns, secrets);
    const names = fresh.sort().slice(0, JUNIT_LIMITS.files);
    const result = await readJunit(checkout, names.map(escapePath), secrets);
    const stale = `${after.length - fresh.length} of the reports were there before the run, and do not count`;
    return { ...result, problems: [...result.problems, stale] };
  };
}
