import * as z from 'zod';
import { splitMessage } from '../../domain/commit-message.ts';
import { LaneFault } from '../../domain/errors.ts';
import { CommitSha } from '../../domain/ids.ts';
import type { MergeOptions, MergeOutcome, Pull } from '../../domain/pulls.ts';
import type { Forge } from '../../ports/forge.ts';
import { mergeOnce } from '../shared/faults.ts';
import type { Answer } from '../shared/json-client.ts';
import { methodRefused } from '../shared/methods.ts';
import type { Client } from './client.ts';
import { API_METHOD, offInRepository } from './methods.ts';
import { OWN_QUEUE, readRequirements } from './rules.ts';

const METHOD_IS_OFF = /(merge commits|(squash|rebase) merges) are not allowed/i;
const Merged = z.object({ merged: z.literal(true), sha: CommitSha });

// The synchronous call is the one that Enterprise Server has too, and it can never enqueue a PR or take a
// stack with it.
export async function merge(
  client: Client,
  readPulls: Forge['readPulls'],
  pr: number,
  pin: CommitSha | null,
  { method, message }: MergeOptions,
): Promise<MergeOutcome> {
  const { call, guard } = client;
  const text = message === null || method === 'linear' ? null : splitMessage(message);
  const outcome = await mergeOnce(async () => {
    const request = {
      pull_number: pr,
      merge_method: API_METHOD[method],
      sha: pin ?? undefined,
      commit_title: text?.subject,
      // Sent even when empty, or GitHub would fill it in.
      commit_message: text?.body,
    };
    const answer = await call('PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge', request, 'merge');
    return outcomeOf(answer, guard.words(answer.body));
  });
  if (outcome.kind !== 'refused') return outcome;
  // Each PR's own target is read with it, so no branch need be named.
  const pull = (await readPulls([pr], '', 'per_pr')).get(pr);
  // Several settings forbid a method, and GitHub's words do not tell them apart.
  const rules = pull?.state === 'open' ? await readRequirements(client, pull.target) : null;
  const obstacle =
    rules?.forbidden[method] ?? (METHOD_IS_OFF.test(outcome.reason) && offInRepository(method));
  if (obstacle) throw methodRefused(obstacle);
  return explained(outcome.reason, pull, pin);
}

function outcomeOf(answer: Answer, said: string): MergeOutcome {
  const merged = answer.ok ? Merged.safeParse(answer.body).data : undefined;
  if (merged) return { kind: 'merged', commit: merged.sha };
  if (answer.ok || /merge already in progress/i.test(said)) {
    return { kind: 'unconfirmed', reason: `GitHub did not confirm the merge (${answer.status}): ${said}` };
  }
  // Only a PR that changes a workflow needs that right, so the others can go on.
  if (answer.status === 403 && /workflow/i.test(said))
    return { kind: 'refused', reason: said, forItsChanges: true };
  answer.expect(405, 409, 422);

  // These would meet every PR alike, so they are no fault of this one.
  if (/merge queue/i.test(said)) throw new LaneFault('rules', OWN_QUEUE.reason, OWN_QUEUE.remedy);
  if (/not authorized to push to this branch|cannot update this protected ref/i.test(said)) {
    throw new LaneFault(
      'auth',
      `The lane's account may not merge into this branch: ${said}`,
      'Add it under "Restrict who can push to matching branches", or let it bypass a ruleset whose only rule is "Restrict updates".',
    );
  }

  if (/head branch was modified/i.test(said)) return { kind: 'head-moved' };
  if (/base branch was modified/i.test(said)) return { kind: 'busy', reason: said };
  return { kind: 'refused', reason: said || `GitHub answered ${answer.status}.` };
}

/** GitHub words being behind as a missing check, and its own unfinished work as a conflict. */
function explained(reason: string, pull: Pull | undefined, pin: CommitSha | null): MergeOutcome {
  if (pull?.state !== 'open') return { kind: 'refused', reason };
  if (pin !== null && pull.head !== pin) return { kind: 'head-moved' };
  if (pull.behind) return { kind: 'behind', reason };
  if (pull.readiness.kind === 'conflict')
    return { kind: 'refused', reason: pull.readiness.reason, forItsChanges: true };
  const { kind } = pull.readiness;
  const passing = kind === 'unknown' || (kind === 'ready' && /not mergeable|out of date/i.test(reason));
  return { kind: passing ? 'busy' : 'refused', reason };
}
