import { matchesPattern } from '../../domain/patterns.ts';
import type { CommitPattern, CommitRules } from '../../domain/pulls.ts';
import { checksSignOff } from '../shared/commit-rules.ts';
import { type Client, knownRepository } from './client.ts';
import { readPolicies, readRequiredChecks } from './rules.ts';

export async function readCommitRules(client: Client, branch: string): Promise<CommitRules> {
  const policies = await readPolicies(client, await knownRepository(client), `refs/heads/${branch}`);
  return {
    signature: false,
    signOff: checksSignOff(await readRequiredChecks(client, policies)),
    knownCommitter: false,
    patterns: policies.flatMap(({ settings: { authorEmailPatterns: patterns } }): CommitPattern[] => {
      if (!patterns?.length) return [];
      const demand = client.guard.line(`must match "${patterns.join('; ')}"`);
      return [{ of: 'author email', demand, accepts: (email) => admits(patterns, email) }];
    }),
  };
}

/** A pattern that begins with `!` excludes, and the last one that matches decides. */
function admits(patterns: readonly string[], email: string): boolean | null {
  if (patterns.some((pattern) => pattern.includes('?'))) return null;
  const excludes = (pattern: string): boolean => pattern.startsWith('!');
  const last = patterns.findLast((pattern) =>
    matchesPattern(pattern.replace(/^!/, '').toLowerCase(), email.toLowerCase()),
  );
  return last === undefined ? patterns.every(excludes) : !excludes(last);
}
