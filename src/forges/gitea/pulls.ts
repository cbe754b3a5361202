import * as z from 'zod';
import { CommitSha, type PrId } from '../../domain/ids.ts';
import type { Landing } from '../../domain/landing-mode.ts';
import type { PullAuthor } from '../../domain/people.ts';
import type { ListedPull, Pull, PullDetails, PullSummary, Readiness } from '../../domain/pulls.ts';
import type { Pulls } from '../../ports/forge.ts';
import { onceEach, readEach, remembered } from '../shared/lists.ts';
import { authorOf, dependsOnIn, descriptionOf, revisionOf } from '../shared/pull-text.ts';
import { unmet } from '../shared/required-checks.ts';
import { shorten } from '../shared/words.ts';
import { readChecks } from './checks.ts';
import { type Client, listOf, User } from './client.ts';
import { readDependencyReadiness } from './dependencies.ts';
import { assumedReviewRules, Review, readinessOf } from './readiness.ts';
import { type Protection, readProtection } from './rules.ts';

export const TITLE_LIMIT = 255;
const DETECTION_DELAYS_MS = [250, 500, 1000, 2000, 4000];

const Side = z.object({ ref: z.string(), sha: z.string(), repo_id: z.number() });

/** Gitea gives its noreply address for one that is kept private. */
const Poster = User.extend({ full_name: z.string().optional(), email: z.string().optional() });

const GiteaPull = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullish(),
  user: Poster.nullish(),
  html_url: z.string().nullish(),
  updated_at: z.string().nullish(),
  state: z.enum(['open', 'closed']),
  merged: z.boolean(),
  draft: z.boolean(),
  mergeable: z.boolean(),
  merge_base: z.string(),
  labels: listOf(z.object({ id: z.number(), name: z.string() })),
  head: Side,
  base: Side,
});
type GiteaPull = z.infer<typeof GiteaPull>;

export async function readPull({ call }: Client, pr: number): Promise<GiteaPull> {
  return (await call('GET', `/pulls/${pr}`)).as(GiteaPull);
}

/** Null for a PR whose head Gitea has lost, which must not spoil the list for the others. */
function summaryOf({ number, head, base, labels }: GiteaPull): PullSummary | null {
  const commit = CommitSha.safeParse(head.sha);
  if (!commit.success) return null;
  // A PR pushed to `refs/for/…`, or whose branch is gone, shows its own ref in place of a branch.
  const ownBranch = head.repo_id === base.repo_id && !head.ref.startsWith('refs/pull/');
  return {
    pr: number,
    head: commit.data,
    target: base.ref,
    branch: ownBranch ? head.ref : null,
    labels: labels.map((label) => label.name),
  };
}

export function readPulls(
  client: Client,
  prs: readonly PrId[],
  landing?: Landing['mode'],
): Promise<Map<PrId, Pull>> {
  const protectionOf = remembered((branch: string) => readProtection(client, branch));
  const checkRepo = remembered<void, unknown>(() => client.repo());
  return readEach(prs, async (pr): Promise<Pull | null> => {
    const answer = await client.call('GET', `/pulls/${pr}`);
    if (answer.status === 404) {
      // A token that has lost the repository gets the same answer, and that must not end any row.
      await checkRepo();
      return null;
    }
    const pull = answer.as(GiteaPull);
    const summary = summaryOf(pull);
    if (summary === null) return null;
    const protection = pull.state === 'open' ? await protectionOf(pull.base.ref) : null;
    return {
      ...summary,
      state: pull.merged ? 'merged' : pull.state,
      ...detailsOf(client, pull),
      body: descriptionOf(client.guard, pull.body),
      dependsOn: dependsOnIn(client.guard, pull.body),
      source: { ref: `refs/pull/${pr}/head` },
      readiness: await judge(client, pull, summary.head, protection, landing),
      behind: protection?.detail?.block_on_outdated_branch === true && pull.merge_base !== pull.base.sha,
      inForgeStack: false,
    };
  });
}

function detailsOf(client: Client, pull: GiteaPull): PullDetails {
  const { guard } = client;
  return { title: guard.line(pull.title), author: posterOf(client, pull), url: guard.link(pull.html_url) };
}

function listingOf(client: Client, pull: GiteaPull): ListedPull | null {
  const summary = summaryOf(pull);
  // A review moves `updated_at`, which has only whole seconds.
  const revision = revisionOf(pull.updated_at, pull.draft, pull.body, pull.head.sha);
  return summary && { ...summary, ...detailsOf(client, pull), revision };
}

/** The stand-ins for a deleted account and for Actions have negative ids. */
function posterOf({ guard }: Client, { user }: GiteaPull): PullAuthor | null {
  if (!user || user.id <= 0) return null;
  return authorOf(guard, { login: user.login, name: user.full_name, email: user.email });
}

async function judge(
  client: Client,
  pull: GiteaPull,
  head: CommitSha,
  protection: Protection | null,
  landing: Landing['mode'] | undefined,
): Promise<Readiness> {
  if (pull.state !== 'open') return unmet('it is not open');
  if (protection === null) return unmet('its target branch does not exist');
  const reviews = protection.protected ? await client.list(`/pulls/${pull.number}/reviews`, Review) : [];
  const checks = protection.checks.length > 0 ? await readChecks(client, head) : [];
  const dependencies = await readDependencyReadiness(client, pull.number);
  const assumed = assumedReviewRules(client.shownByRefusal, landing);
  return readinessOf({ ...pull, reviews, checks, dependencies }, protection, assumed);
}

export function createPulls(client: Client): Pulls {
  const { call, clock } = client;

  async function listOpen(): Promise<ListedPull[]> {
    // Oldest first, so that a PR opened meanwhile does not shift the pages.
    const pulls = await client.list('/pulls', GiteaPull, { query: { state: 'open', sort: 'oldest' } });
    return onceEach(pulls.flatMap((pull) => listingOf(client, pull) ?? []));
  }

  return {
    listOpen,

    async ensureOpen({ branch, target, title, body }) {
      const open = (await listOpen()).find((pull) => pull.branch === branch && pull.target === target);
      if (open) return Number(open.pr);
      const request = { body: { head: branch, base: target, title: shorten(title, TITLE_LIMIT), body } };
      let answer = await call('POST', '/pulls', request);
      // Gitea learns of a pushed branch in the background.
      for (const delayMs of DETECTION_DELAYS_MS) {
        if (answer.status !== 404) break;
        await clock.sleep(delayMs);
        answer = await call('POST', '/pulls', request);
      }
      return answer.as(z.object({ number: z.int() })).number;
    },

    async ensureClosed(pr) {
      if ((await readPull(client, pr)).state !== 'open') return;
      const answer = await call('PATCH', `/pulls/${pr}`, { body: { state: 'closed' } });
      if (!answer.ok && (await readPull(client, pr)).state === 'open') answer.expect();
    },

    async ensureMarkedMerged(pr, commit) {
      const merged = async (): Promise<boolean> => (await readPull(client, pr)).merged;
      if (await merged()) return true;
      const repo = await client.repo();
      if (repo.allow_manual_merge) {
        // This only records a merge: it moves no branch.
        const body = { Do: 'manually-merged', MergeCommitID: commit };
        if ((await call('POST', `/pulls/${pr}/merge`, { body })).ok) return true;
      }
      for (const delayMs of repo.autodetect_manual_merge ? DETECTION_DELAYS_MS : []) {
        await clock.sleep(delayMs);
        if (await merged()) return true;
      }
      return false;
    },
  };
}
