import { realpath } from 'node:fs/promises';
import { isAbsolute, relative, sep } from 'node:path';
import { glob } from 'tinyglobby';
import { messageOf } from '../../domain/errors.ts';
import type { Secrets } from '../../ports/secrets.ts';
import { readCheckoutFile } from './checkout-file.ts';
import { excerptFromStart } from './excerpt.ts';
import { plainText } from './plain-text.ts';
import { createTestIds, type FailedTests } from './test-ids.ts';

const MiB = 1024 * 1024;
export const JUNIT_LIMITS = {
  fileBytes: 16 * MiB,
  totalBytes: 128 * MiB,
  files: 10_000,
  problems: 20,
} as const;

export interface JunitResult extends FailedTests {
  /** A sentence for each pattern or file that gave nothing. */
  readonly problems: string[];
  /** What the report says of the first failure, for a log that shows none. */
  readonly excerpt: string;
}

async function findReports(root: string, patterns: readonly string[], problems: string[]): Promise<string[]> {
  const names = new Set<string>();
  for (const pattern of patterns) {
    if (isAbsolute(pattern) || pattern.split('/').includes('..')) {
      problems.push(`${pattern} is not a path inside the checkout`);
      continue;
    }
    const found = await glob(pattern, { cwd: root, dot: true, followSymbolicLinks: false, absolute: true });
    const inside = found.map((path) => relative(root, path)).filter((name) => !name.startsWith(`..${sep}`));
    if (inside.length === 0) problems.push(`no regular file matches ${pattern}`);
    for (const name of inside.sort()) names.add(name);
  }
  return [...names];
}

/** The failed tests in a checkout's JUnit reports. With `secrets`, ids and problems come back redacted. */
export async function readJunit(
  checkoutDir: string,
  patterns: readonly string[],
  secrets?: Secrets,
): Promise<JunitResult> {
  const clean = (text: string): string => secrets?.redact(plainText(text)) ?? plainText(text);
  const ids = createTestIds();
  const problems: string[] = [];
  const root = await realpath(checkoutDir);
  let totalBytes = 0;
  let excerpt = '';
  function add(id: string, why: () => string): void {
    const explanation = ids.isEmpty() ? why() : '';
    if (explanation) excerpt = excerptFromStart(clean(`${id}\n${explanation}`).split(/[\r\n]/));
    ids.add(clean(id));
  }

  for (const [index, name] of (await findReports(root, patterns, problems)).entries()) {
    if (index >= JUNIT_LIMITS.files || totalBytes >= JUNIT_LIMITS.totalBytes) {
      const limits = `${JUNIT_LIMITS.files} files or ${JUNIT_LIMITS.totalBytes / MiB} MiB`;
      problems.unshift(`reports from ${name} on were not read: the limit is ${limits}`);
      break;
    }
    try {
      const bytes = await readCheckoutFile(root, name, JUNIT_LIMITS.fileBytes);
      totalBytes += bytes.length;
      // The XML parser is large, and many gates write no report.
      const { readJunitXml } = await import('./junit-xml.ts');
      const problem = readJunitXml(bytes, add);
      if (problem) problems.push(`${name} ${problem}`);
    } catch (error) {
      problems.push(`${name} was not read: ${messageOf(error)}`);
    }
  }
  const shown = problems.slice(0, JUNIT_LIMITS.problems);
  return {
    ...ids.list(),
    excerpt,
    problems: shown.map((problem) => clean(problem).replace(/[\r\n]+/g, ' ')),
  };
}
