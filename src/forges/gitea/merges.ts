import { LaneFault } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { MergeOutcome } from '../../domain/pulls.ts';
import { mergeOnce } from '../shared/faults.ts';
import type { Answer } from '../shared/json-client.ts';
import type { Client } from './client.ts';
import { LANE_MAY_NOT_MERGE, MERGE_COMMITS_FORBIDDEN } from './rules.ts';

export function merge({ call, guard }: Client, pr: number, pin: CommitSha | null): Promise<MergeOutcome> {
  return mergeOnce(async () => {
    // Without `force_merge`, Gitea holds an admin to the rules as well.
    const body = { Do: 'merge', head_commit_id: pin ?? undefined, delete_branch_after_merge: false };
    const answer = await call('POST', `/pulls/${pr}/merge`, { kind: 'merge', body });
    return outcomeOf(answer, guard.words(answer.body));
  });
}

function outcomeOf(answer: Answer, said: string): MergeOutcome {
  const { status, body } = answer;
  if (status === 200 && body === '') return { kind: 'merged', commit: null };
  if (answer.ok)
    return { kind: 'unconfirmed', reason: `Gitea gave an unexpected answer (${status}): ${said}` };
  answer.expect(404, 405, 409, 422);

  // These would meet every PR alike, so they are no fault of this one.
  if (/not allowed to merge PR/i.test(said)) {
    throw new LaneFault('auth', LANE_MAY_NOT_MERGE.reason, LANE_MAY_NOT_MERGE.remedy);
  }
  if (/allowed merge style/i.test(said)) {
    throw new LaneFault('rules', MERGE_COMMITS_FORBIDDEN.reason, MERGE_COMMITS_FORBIDDEN.remedy);
  }

  if (/^head out of date/i.test(said)) return { kind: 'head-moved' };
  if (/behind the base branch/i.test(said)) return { kind: 'behind', reason: said };
  if (/try again later|^merge push out of date/i.test(said)) return { kind: 'busy', reason: said };
  if (status === 404) return { kind: 'refused', reason: 'Gitea has no open PR of that number.' };
  if (status === 409 && typeof body === 'object' && body !== null && 'StdOut' in body) {
    return { kind: 'refused', reason: 'Gitea met a conflict while merging it.' };
  }
  return { kind: 'refused', reason: said || `Gitea answered ${status}.` };
}
