import { dirname, normalize, resolve } from 'node:path';
import { UsageError } from '../domain/errors.ts';
import type { DaemonSettings } from '../domain/settings.ts';
import { type Finding, readDocument } from './document.ts';
import type { Env, Surroundings } from './paths.ts';
import type { Problem } from './problems.ts';
import { validateConfig } from './validate.ts';

/** Something that is wrong, whose `cause` starts with the line or the flag. */
export type Complaint = Omit<Finding, 'line'>;

/** One lane of a file, with some values from elsewhere. */
export interface Overridden {
  readonly lane: string;
  /** The whole file's data, with those values in place. */
  readonly data: unknown;
  /** Null if the problem lies in the file. */
  claim(problem: Problem): Complaint | null;
}

export interface ConfigFile {
  /** As it was typed, and not yet checked. */
  readonly data: unknown;
  readonly where: Surroundings;
  /** Throws one `UsageError` that lists all that is wrong, each with its place, cause and remedy. */
  settings(overridden?: Overridden): DaemonSettings;
  refusal(problem: Problem): UsageError;
}

function refusalOf(
  file: string,
  findings: readonly Finding[],
  others: readonly Complaint[] = [],
): UsageError {
  const inFile = findings
    .toSorted((a, b) => a.line - b.line)
    .map(({ line, cause, remedy }) => ({ cause: `${normalize(file)}:${line}: ${cause}`, remedy }));
  const all = [...others, ...inFile];
  const [only] = all;
  if (only !== undefined && all.length === 1) return new UsageError(only.cause, only.remedy);
  const lines = all.map(({ cause, remedy }) => `${cause}\n  ${remedy}`);
  return new UsageError(
    [`The configuration has ${all.length} errors.`, ...lines].join('\n'),
    'Correct them, then check the result with `merge-lane doctor`.',
  );
}

/** Throws a `UsageError` if the file is not YAML. */
export function openConfig(file: string, env: Env): ConfigFile {
  const document = readDocument(file);
  if (document.data === undefined) throw refusalOf(file, document.findings);
  const where = { dir: dirname(resolve(file)), env };
  const locate = ({ path, cause, remedy }: Problem): Finding => ({
    line: document.lineOf(path),
    cause: path.length === 0 ? cause : `${path.join('.')}: ${cause}`,
    remedy,
  });
  return {
    data: document.data,
    where,
    settings(overridden) {
      const result = validateConfig(overridden?.data ?? document.data, where, overridden?.lane);
      if (result.kind === 'valid' && document.findings.length === 0) return result.settings;
      const problems = result.kind === 'valid' ? [] : result.problems;
      const claimed = problems.map((problem) => overridden?.claim(problem) ?? null);
      const inFile = problems.filter((_problem, at) => claimed[at] === null).map(locate);
      throw refusalOf(
        file,
        [...document.findings, ...inFile],
        claimed.filter((each) => each !== null),
      );
    },
    refusal: (problem) => refusalOf(file, [locate(problem)]),
  };
}

export function loadConfig(file: string, env: Env): DaemonSettings {
  return openConfig(file, env).settings();
}
