import * as z from 'zod';
import type { CommitPattern, CommitRules } from '../../domain/pulls.ts';
import { checksSignOff, findsRe2 } from '../shared/commit-rules.ts';
import type { Client } from './client.ts';
import { readRules } from './rules.ts';
import { type Rule, readRulesetRules } from './rulesets.ts';

const SUBJECTS = new Map<string, CommitPattern['of']>([
  ['commit_message_pattern', 'message'],
  ['commit_author_email_pattern', 'author email'],
  ['committer_email_pattern', 'committer email'],
]);

const OPERATORS = new Map<string, { verb: string; holds(pattern: string, text: string): boolean | null }>([
  ['starts_with', { verb: 'start with', holds: (pattern, text) => text.startsWith(pattern) }],
  ['ends_with', { verb: 'end with', holds: (pattern, text) => text.trimEnd().endsWith(pattern) }],
  ['contains', { verb: 'contain', holds: (pattern, text) => text.includes(pattern) }],
  ['regex', { verb: 'match', holds: findsRe2 }],
]);

const Metadata = z.object({ operator: z.string(), pattern: z.string(), negate: z.boolean().nullish() });

export async function readCommitRules(client: Client, branch: string): Promise<CommitRules> {
  const { signedCommits = false, requiredChecks } = await readRules(client, branch);
  const patterns = (await readRulesetRules(client, branch)).flatMap((rule) => patternOf(client, rule) ?? []);
  const demandsTrailer = patterns.some(
    ({ of, demand }) => of === 'message' && /^must (?!not).*signed-off-by/i.test(demand),
  );
  return {
    signature: signedCommits,
    signOff: demandsTrailer || checksSignOff(requiredChecks),
    // A signature is verified against the keys of the committer's account.
    knownCommitter: signedCommits,
    patterns,
  };
}

function patternOf({ guard }: Client, { type, parameters }: Rule): CommitPattern | null {
  const of = SUBJECTS.get(type);
  if (!of) return null;
  const { operator, pattern, negate } = guard.parse(type, Metadata, parameters);
  const known = OPERATORS.get(operator);
  return {
    of,
    demand: guard.line(`must ${negate ? 'not ' : ''}${known?.verb ?? operator} "${pattern}"`),
    accepts(text) {
      const holds = known?.holds(pattern, text) ?? null;
      return holds === null ? null : holds !== Boolean(negate);
    },
  };
}
