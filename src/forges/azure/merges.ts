import * as z from 'zod';
import { LaneFault, messageOf } from '../../domain/errors.ts';
import type { CommitSha } from '../../domain/ids.ts';
import type { MergeOptions, MergeOutcome } from '../../domain/pulls.ts';
import { busyIfLost, mergeOnce } from '../shared/faults.ts';
import type { Answer } from '../shared/json-client.ts';
import { methodRefused } from '../shared/methods.ts';
import { type Client, knownRepository } from './client.ts';
import { fittedMessage } from './merge-message.ts';
import { forbiddenUnder, MERGE_STRATEGY } from './methods.ts';
import { PullRequest, readPullRequest, readSource, readStanding, type Standing } from './pull-request.ts';
import { readPolicies } from './rules.ts';

const COMPLETION_LIMIT_MS = 60_000;
const FIRST_POLL_MS = 250;
const LONGEST_POLL_MS = 4000;
const FAILED_MERGES = ['conflicts', 'failure', 'rejectedByPolicy'];
const LACKS_PERMISSION = 'TF401027';
const GONE: MergeOutcome = { kind: 'refused', reason: 'The repository has no such pull request.' };

// Each is stated, because Azure DevOps keeps the options that someone last saved on the PR.
const COMPLETION_OPTIONS = {
  deleteSourceBranch: false,
  bypassPolicy: false,
  transitionWorkItems: false,
};
const RefusedByPolicy = z.object({ typeKey: z.literal('GitPullRequestUpdateRejectedByPolicyException') });

interface Attempt extends MergeOptions {
  readonly pr: number;
  readonly pin: CommitSha;
}

// Policies are Azure DevOps's to enforce, so they are read only to explain a refusal.
export async function merge(
  client: Client,
  pr: number,
  wanted: CommitSha | null,
  options: MergeOptions,
): Promise<MergeOutcome> {
  const throwIfStale = client.guard.watchForWaits();
  const request = await readPullRequest(client, pr);
  if (!request) return GONE;
  if (request.status !== 'active') return ended(request, wanted);
  // It compares the pin with the head that it last judged, which trails a push.
  const { tip } = await readSource(client, request);
  if (!tip) return { kind: 'refused', reason: 'Its source branch is gone, or cannot be read.' };
  if (wanted !== null && tip !== wanted) return { kind: 'head-moved' };
  if (request.mergeStatus === 'queued' || request.lastMergeSourceCommit?.commitId !== tip) {
    return { kind: 'busy', reason: 'Azure DevOps is still working on it.' };
  }
  return complete(client, { ...options, pr, pin: tip }, throwIfStale);
}

function ended(request: PullRequest, pin: CommitSha | null): MergeOutcome {
  if (request.status !== 'completed') return { kind: 'refused', reason: 'The pull request is not active.' };
  if (pin !== null && request.lastMergeSourceCommit?.commitId !== pin) return { kind: 'head-moved' };
  return { kind: 'merged', commit: request.lastMergeCommit?.commitId ?? null };
}

function obstacleTo({ source, readiness, behind }: Standing, pin: CommitSha): MergeOutcome | null {
  if (source.tip !== null && source.tip !== pin) return { kind: 'head-moved' };
  if (readiness.kind === 'unmet' || readiness.kind === 'conflict') {
    return { kind: 'refused', reason: `It cannot be completed: ${readiness.reason}.` };
  }
  if (behind) return { kind: 'behind', reason: 'Its required build expired when the target branch moved.' };
  if (readiness.kind === 'ready') return null;
  return { kind: 'busy', reason: `It cannot be completed yet: ${readiness.reason}.` };
}

function complete(client: Client, attempt: Attempt, throwIfStale: () => void): Promise<MergeOutcome> {
  const { method, message } = attempt;
  const mergeCommitMessage = message === null || method === 'linear' ? undefined : fittedMessage(message);
  return mergeOnce(async () => {
    throwIfStale();
    const answer = await client.repo('PATCH', `/pullRequests/${attempt.pr}`, {
      kind: 'merge',
      body: {
        status: 'completed',
        lastMergeSourceCommit: { commitId: attempt.pin },
        completionOptions: {
          ...COMPLETION_OPTIONS,
          mergeStrategy: MERGE_STRATEGY[method],
          mergeCommitMessage,
        },
      },
    });
    // Once it has been accepted, no failed read, whatever its cause, shows that nothing was merged.
    if (answer.ok)
      return awaitCompletion(client, attempt, answer).catch((error) => unconfirmed(messageOf(error)));
    return explain(client, attempt, answer).catch(busyIfLost);
  });
}

/** The reply only says that the merge is queued. */
async function awaitCompletion(client: Client, attempt: Attempt, answer: Answer): Promise<MergeOutcome> {
  const { clock, guard } = client;
  const deadlineMs = clock.nowMs() + COMPLETION_LIMIT_MS;
  let request: PullRequest | null = answer.as(PullRequest);
  for (let delayMs = FIRST_POLL_MS; request; delayMs = Math.min(delayMs * 2, LONGEST_POLL_MS)) {
    if (request.status !== 'active') return ended(request, attempt.pin);
    if (FAILED_MERGES.includes(request.mergeStatus)) {
      const why = guard.line(request.mergeFailureMessage || request.mergeStatus);
      return { kind: 'refused', reason: `Azure DevOps could not complete it: ${why}` };
    }
    if (clock.nowMs() >= deadlineMs) break;
    await clock.sleep(delayMs);
    request = await readPullRequest(client, attempt.pr);
  }
  return unconfirmed(
    `Azure DevOps accepted the merge, but did not show it within ${COMPLETION_LIMIT_MS / 1000} s.`,
  );
}

async function explain(client: Client, attempt: Attempt, answer: Answer): Promise<MergeOutcome> {
  const { pr, pin } = attempt;
  const request = await readPullRequest(client, pr);
  if (!request) return GONE;
  if (request.status !== 'active') return ended(request, pin);
  const reason = `Azure DevOps answered ${answer.status}: ${client.guard.words(answer.body) || 'no reason given'}`;
  const repository = await knownRepository(client);
  const policies = await readPolicies(client, repository, request.targetRefName);

  // These would meet every PR alike, so they are no fault of this one.
  const obstacle = forbiddenUnder(policies)[attempt.method];
  if (obstacle) throw methodRefused(obstacle);
  if (reason.includes(LACKS_PERMISSION)) {
    throw new LaneFault('auth', reason, "Give the lane's account Contribute on the branch.");
  }

  const found = obstacleTo(await readStanding(client, repository, request, policies), pin);
  if (found) return 'reason' in found ? { kind: found.kind, reason } : found;
  // All looks well again, so it was in the middle of judging a push to the source or the target.
  const passing = answer.status === 409 || RefusedByPolicy.safeParse(answer.body).success;
  return { kind: passing ? 'busy' : 'refused', reason };
}

function unconfirmed(reason: string): MergeOutcome {
  return { kind: 'unconfirmed', reason };
}
