import { splitMessage } from '../../domain/commit-message.ts';
import { LaneFault } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { ForgeMethod, MergeOptions, MergeOutcome } from '../../domain/pulls.ts';
import { mergeOnce } from '../shared/faults.ts';
import type { Answer } from '../shared/json-client.ts';
import { methodRefused } from '../shared/methods.ts';
import type { Client } from './client.ts';
import { readDependencyReadiness } from './dependencies.ts';
import { type MergeStyle, readStyle, STYLE_IS_OFF } from './methods.ts';
import { readPull } from './pulls.ts';
import { CANNOT_SIGN, LANE_MAY_NOT_MERGE } from './rules.ts';

export async function merge(
  client: Client,
  pr: number,
  pin: CommitSha | null,
  { method, message }: MergeOptions,
): Promise<MergeOutcome> {
  const { call, guard, shownByRefusal } = client;
  const throwIfStale = guard.watchForWaits();
  const style = await readStyle(client, method);
  const text = message === null || method === 'linear' ? null : splitMessage(message);
  const outcome = await mergeOnce(async () => {
    throwIfStale();
    // Without `force_merge`, Gitea holds an admin to the rules as well.
    const body = {
      Do: style,
      MergeTitleField: text?.subject,
      MergeMessageField: text?.body,
      head_commit_id: pin ?? undefined,
      delete_branch_after_merge: false,
    };
    const answer = await call('POST', `/pulls/${pr}/merge`, { kind: 'merge', body });
    return outcomeOf(answer, guard.words(answer.body), method);
  });
  if (outcome.kind === 'refused') {
    if (/official review requests/i.test(outcome.reason))
      shownByRefusal.add('block_on_official_review_requests');
    if (/enough approvals/i.test(outcome.reason)) shownByRefusal.add('ignore_stale_approvals');
  }
  const serverError = outcome.kind === 'unconfirmed' && outcome.reason.startsWith('Gitea answered 500 ');
  return serverError ? ((await refusalBehind500(client, pr, style)) ?? outcome) : outcome;
}

/** Gitea turns away a PR that has an open dependency, or cannot be fast-forwarded to, with a bare 500. */
async function refusalBehind500(client: Client, pr: number, style: MergeStyle): Promise<MergeOutcome | null> {
  try {
    const readiness = await readDependencyReadiness(client, pr);
    if (readiness.kind === 'ready' && style !== 'fast-forward-only') return null;
    const { merged, merge_base, base, head } = await readPull(client, pr);
    if (merged) return null;
    if (readiness.kind !== 'ready') return { kind: 'refused', reason: readiness.reason };
    if (base.sha === merge_base || base.sha === head.sha) return null;
    return { kind: 'behind', reason: 'Its target has moved, so Gitea cannot fast-forward to it.' };
  } catch (error) {
    // A failed read does not show that nothing was merged.
    if (error instanceof LaneFault) return null;
    throw error;
  }
}

function outcomeOf(answer: Answer, said: string, method: ForgeMethod): MergeOutcome {
  const { status, body } = answer;
  if (status === 200 && body === '') return { kind: 'merged', commit: null };
  if (answer.ok)
    return { kind: 'unconfirmed', reason: `Gitea gave an unexpected answer (${status}): ${said}` };
  answer.expect(404, 405, 409, 422);

  // These would meet every PR alike, so they are no fault of this one.
  if (/not allowed to merge PR/i.test(said)) {
    throw new LaneFault('auth', LANE_MAY_NOT_MERGE.reason, LANE_MAY_NOT_MERGE.remedy);
  }
  if (/allowed merge style/i.test(said)) throw methodRefused(STYLE_IS_OFF[method]);
  if (/wont sign: (nokey|never|pubkey|twofa|basesigned)/i.test(said)) {
    throw new LaneFault('rules', `${CANNOT_SIGN.reason} It said "${said}".`, CANNOT_SIGN.remedy);
  }

  if (/^head out of date/i.test(said)) return { kind: 'head-moved' };
  if (/behind the base branch/i.test(said)) return { kind: 'behind', reason: said };
  if (/try again later|^merge push out of date/i.test(said)) return { kind: 'busy', reason: said };
  if (/changed protected files/i.test(said)) return { kind: 'refused', reason: said, forItsChanges: true };
  if (status === 404) return { kind: 'refused', reason: 'Gitea has no open PR of that number.' };
  if (status === 409 && typeof body === 'object' && body !== null && 'StdOut' in body) {
    return { kind: 'refused', reason: 'Gitea met a conflict while merging it.' };
  }
  return { kind: 'refused', reason: said || `Gitea answered ${status}.` };
}
