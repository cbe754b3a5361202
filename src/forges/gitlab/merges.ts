import * as z from 'zod';
import { LaneFault } from '../../domain/errors.ts';
import { CommitSha } from '../../domain/ids.ts';
import type { MergeOptions, MergeOutcome } from '../../domain/pulls.ts';
import { busyIfLost, mergeOnce } from '../shared/faults.ts';
import type { Answer } from '../shared/json-client.ts';
import { methodRefused } from '../shared/methods.ts';
import type { Client } from './client.ts';
import { isBehind, type MergeRequest, readMergeRequest, readReadiness } from './merge-request.ts';
import { forbiddenIn, obstacleOf, upToDateSetting } from './methods.ts';
import { obstacleIn, type Project, readProject } from './project.ts';
import { LANE_MAY_NOT_MERGE } from './rules.ts';
import { ruleShownBy, type SquashFlags, wouldSquash } from './squash.ts';

const Merged = z.object({
  state: z.literal('merged'),
  merge_commit_sha: CommitSha.nullish(),
  squash_commit_sha: CommitSha.nullish(),
});
const Edited = z.object({ squash: z.boolean(), squash_on_merge: z.boolean().optional() });
const GONE: MergeOutcome = { kind: 'refused', reason: 'GitLab has no such merge request.' };
// "Not now" and "not at all" share these, with no reason given. Older servers use 406.
const NOT_MERGEABLE = [405, 406, 422];

export async function merge(
  client: Client,
  pr: number,
  pin: CommitSha | null,
  { method, message }: MergeOptions,
): Promise<MergeOutcome> {
  const throwIfStale = client.guard.watchForWaits();
  const project = await readProject(client);
  const obstacle = obstacleIn(project);
  if (obstacle) throw new LaneFault('rules', obstacle.reason, obstacle.remedy);
  const forbidden = forbiddenIn(project, null)[method];
  if (forbidden) throw methodRefused(forbidden);
  const request = await readMergeRequest(client, pr);
  if (!request) return GONE;
  const sha = pin ?? request.sha;
  const squash = method === 'squash';
  const stop =
    withoutACall(request, sha, project) ?? (await ensureSquashFlag(client, request, project, squash));
  if (stop) return stop;

  const token = await client.tokens.current();
  return mergeOnce(async () => {
    throwIfStale();
    const call = client.api.MergeRequests.merge(client.project, pr, {
      sha,
      shouldRemoveSourceBranch: false,
      ...(squash && { squash }),
      ...(squash && message !== null && { squashCommitMessage: message }),
      // Unless the project fast-forwards, a squashed commit gets a merge commit on top.
      ...(method !== 'linear' && message !== null && { mergeCommitMessage: message }),
    });
    const answer = await client.ask(`the merge of !${pr}`, call);
    if (answer.ok) return accepted(answer);
    if (answer.status === 409) return { kind: 'head-moved' };
    return explain(client, { pr, sha, project, token, answer }).catch(busyIfLost);
  });
}

function withoutACall(request: MergeRequest, sha: CommitSha, project: Project): MergeOutcome | null {
  if (request.sha !== sha) return { kind: 'head-moved' };
  if (request.state === 'merged') return mergedAs(request);
  if (request.state === 'closed') return { kind: 'refused', reason: 'The merge request is closed.' };
  if (!isBehind(request, project)) return null;
  return {
    kind: 'behind',
    reason: `The project has ${upToDateSetting(project)}, and the source branch is behind.`,
  };
}

/**
 * The merge call ignores `squash: false`, and a rule against squashing makes it ignore `squash: true`. So the
 * flag is set first, and GitLab's answer shows what the merge would do.
 */
async function ensureSquashFlag(
  client: Client,
  request: MergeRequest,
  project: Project,
  squash: boolean,
): Promise<MergeOutcome | null> {
  let flags: SquashFlags = request;
  if (flags.squash !== squash && wouldSquash(flags, project) !== squash) {
    const call = client.api.MergeRequests.edit(client.project, request.iid, { squash });
    const answer = await client.ask(`an edit of !${request.iid}`, call);
    if (answer.ok) flags = answer.as(Edited);
    if (flags.squash !== squash) {
      const why = answer.ok ? '' : ` (${client.guard.words(answer.body)})`;
      return { kind: 'refused', reason: `GitLab did not ${squash ? 'set' : 'clear'} its squash flag${why}.` };
    }
  }
  const rule = ruleShownBy(flags, project);
  if (rule && rule.always !== squash) throw methodRefused(obstacleOf(rule));
  return null;
}

/** A fast-forward makes no merge commit. */
function mergedAs(request: Omit<z.infer<typeof Merged>, 'state'>): MergeOutcome {
  return { kind: 'merged', commit: request.merge_commit_sha ?? request.squash_commit_sha ?? null };
}

function accepted(answer: Answer): MergeOutcome {
  const merged = Merged.safeParse(answer.body);
  if (merged.success) return mergedAs(merged.data);
  return { kind: 'unconfirmed', reason: 'The reply to the merge does not show it as merged.' };
}

interface Refusal {
  readonly pr: number;
  readonly sha: CommitSha;
  readonly project: Project;
  readonly token: string | null;
  readonly answer: Answer;
}

async function explain(client: Client, { pr, sha, project, token, answer }: Refusal): Promise<MergeOutcome> {
  const said = `GitLab answered "${client.guard.words(answer.body) || answer.status}"`;
  // This also tells the two meanings of 401 apart: it throws if the token is bad.
  const request = await readMergeRequest(client, pr);
  if (!request) return readProject(client).then(() => GONE);
  const settled = withoutACall(request, sha, project);
  if (settled) return settled;
  if (answer.status === 401) {
    if ((await client.tokens.current()) !== token) return { kind: 'busy', reason: 'The token was replaced.' };
    const reason = `${said}: the lane's account may not merge into this branch.`;
    throw new LaneFault('auth', reason, LANE_MAY_NOT_MERGE.remedy);
  }
  // A token whose scope is too narrow is no fault of this merge request.
  if (z.object({ error: z.literal('insufficient_scope') }).safeParse(answer.body).success) answer.expect();
  if (!NOT_MERGEABLE.includes(answer.status)) return { kind: 'refused', reason: `${said}.` };

  const readiness = await readReadiness(client, request, project);
  const why = readiness.kind === 'ready' ? client.guard.line(request.merge_error ?? '') : readiness.reason;
  const lasting = readiness.kind === 'unmet' || readiness.kind === 'conflict';
  return { kind: lasting ? 'refused' : 'busy', reason: why ? `${said}: ${why}` : `${said}.` };
}
