import type { CommitRules } from '../../domain/pulls.ts';
import { checksSignOff } from '../shared/commit-rules.ts';
import { noSuchBranch } from '../shared/faults.ts';
import type { Client } from './client.ts';
import { readProtection } from './rules.ts';

export async function readCommitRules(client: Client, branch: string): Promise<CommitRules> {
  const protection = await readProtection(client, branch);
  if (protection === null) throw noSuchBranch('Gitea', branch);
  const signature = protection.detail?.require_signed_commits ?? false;
  // A signature is verified against the keys of the committer's account.
  return { signature, signOff: checksSignOff(protection.checks), knownCommitter: signature, patterns: [] };
}
