import type { RowId } from './ids.ts';
import type { Failure } from './verdicts.ts';

const PASSING_LINE = /^\s*(✓|✔|√|ok\b|PASS\b|--- PASS)|\b(PASSED|ok)\s*(\[.*\])?$|^\S+ \.+\s*(\[.*\])?$/;
const PATH_LIKE = /[\p{L}\p{N}_@+./-]+/gu;

/** The rows that alone touched a file which the failure names. Test ids outrank the rest of the output. */
export function hintedRows(failure: Failure, touched: ReadonlyMap<RowId, readonly string[]>): RowId[] {
  const owners = new Map<string, RowId | null>();
  for (const [row, paths] of touched) {
    for (const path of paths) owners.set(path, owners.has(path) ? null : row);
  }
  const byTests = ownersNamedIn(failure.tests, owners);
  if (byTests.length > 0) return byTests;
  return ownersNamedIn(
    failure.excerpt.split('\n').filter((line) => line.length < 2000 && !PASSING_LINE.test(line)),
    owners,
  );
}

export function rowsThatChanged(
  paths: readonly string[],
  touched: ReadonlyMap<RowId, readonly string[]>,
): RowId[] {
  return [...touched].flatMap(([row, changed]) =>
    changed.some((path) => paths.includes(path)) ? [row] : [],
  );
}

/** Output names files by absolute path too, so every tail of a word may be the path in the repository. */
export function pathsNamedIn(lines: readonly string[], known: { has(path: string): boolean }): string[] {
  return lines
    .flatMap((line) => line.match(PATH_LIKE) ?? [])
    .flatMap((word) => {
      const parts = word.replace(/\.$/, '').split('/');
      return parts.map((_, from) => parts.slice(from).join('/')).find((tail) => known.has(tail)) ?? [];
    });
}

function ownersNamedIn(lines: readonly string[], owners: ReadonlyMap<string, RowId | null>): RowId[] {
  return [...new Set(pathsNamedIn(lines, owners).flatMap((path) => owners.get(path) ?? []))];
}
