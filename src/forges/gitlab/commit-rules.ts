import * as z from 'zod';
import type { CommitPattern, CommitRules } from '../../domain/pulls.ts';
import { findsRe2 } from '../shared/commit-rules.ts';
import { ifPermitted } from './account.ts';
import type { Client } from './client.ts';

const PushRule = z
  .object({
    reject_unsigned_commits: z.boolean().nullish(),
    reject_non_dco_commits: z.boolean().nullish(),
    commit_committer_check: z.boolean().nullish(),
    member_check: z.boolean().nullish(),
    commit_message_regex: z.string().nullish(),
    commit_message_negative_regex: z.string().nullish(),
    author_email_regex: z.string().nullish(),
  })
  .nullable();

/** Push rules hold for every branch. They need a paid tier, and a Maintainer to read them. */
export async function readCommitRules(client: Client): Promise<CommitRules> {
  const path = `/v4/projects/${encodeURIComponent(client.project)}/push_rule`;
  const answer = await ifPermitted(client, client.server('GET', path));
  const rule = answer === null || [403, 404].includes(answer.status) ? null : answer.as(PushRule);

  function pattern(
    of: CommitPattern['of'],
    source: string | null | undefined,
    wanted: boolean,
  ): CommitPattern[] {
    if (!source) return [];
    const accepts = (text: string): boolean | null => {
      // GitLab lets `^` and `$` match at each line of a message.
      const found = findsRe2(source, text, of === 'message' ? 'm' : '');
      return found === null ? null : found === wanted;
    };
    return [{ of, demand: client.guard.line(`must ${wanted ? '' : 'not '}match "${source}"`), accepts }];
  }

  return {
    signature: Boolean(rule?.reject_unsigned_commits),
    signOff: Boolean(rule?.reject_non_dco_commits),
    knownCommitter: Boolean(rule?.commit_committer_check || rule?.member_check),
    patterns: [
      ...pattern('message', rule?.commit_message_regex, true),
      ...pattern('message', rule?.commit_message_negative_regex, false),
      // Despite its name, it is applied to both addresses.
      ...pattern('author email', rule?.author_email_regex, true),
      ...pattern('committer email', rule?.author_email_regex, true),
    ],
  };
}
