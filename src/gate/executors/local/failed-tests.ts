import { realpath } from 'node:fs/promises';
import type { Failure } from '../../../domain/verdicts.ts';
import type { Secrets } from '../../../ports/secrets.ts';
import type { Shorten } from '../../output/checkout-paths.ts';
import type { Clues } from '../../output/clues.ts';
import { plainText } from '../../output/plain-text.ts';
import type { Survey } from '../../output/survey.ts';
import { type FailedTests, orGate } from '../../output/test-ids.ts';

const MOST_PACKAGES = 20;
const LONGEST_NAME = 214;
const NOTHING_FOUND: Survey = { packages: [], files: [], complete: false };

/** The tests and packages of a red run, as they are known in the repository. */
export async function describeFailedTests(
  found: FailedTests,
  clues: Clues,
  { checkout, shorten, secrets }: { checkout: string; shorten: Shorten; secrets: Secrets },
): Promise<Pick<Failure, 'tests' | 'testsTotal' | 'packages'>> {
  const [{ filesToFind, locate }, { surveyCheckout }] = await Promise.all([
    import('../../output/locate.ts'),
    import('../../output/survey.ts'),
  ]);
  const names = filesToFind(found, clues);
  // An unsandboxed gate may have removed its checkout, or put a link in its place.
  const root = await realpath(checkout).catch(() => null);
  const inPlace = root !== null && shorten(root) === '.';
  const survey = names !== null && inPlace ? await surveyCheckout(root, names) : NOTHING_FOUND;
  const { tests, total, packages } = locate(orGate(found), clues, { survey, shorten });

  // The PR chose the names of folders and packages.
  const clean = (text: string): string => secrets.redact(plainText(text)).replace(/[\r\n]+/g, ' ');
  const short = (text: string): string => Buffer.from(clean(text).slice(0, LONGEST_NAME)).toString();
  const labels = packages
    .slice(0, MOST_PACKAGES)
    .map(({ name, folder }) =>
      name && name !== folder ? `${short(name)} (${short(folder)})` : short(folder),
    );
  return { tests: tests.map(clean), testsTotal: total, ...(labels.length > 0 && { packages: labels }) };
}
