import * as z from 'zod';
import { LaneFault } from '../../domain/errors.ts';
import { CommitSha } from '../../domain/ids.ts';
import type { Landing } from '../../domain/landing-mode.ts';
import type { PullAuthor } from '../../domain/people.ts';
import type { ListedPull, Pull, Readiness } from '../../domain/pulls.ts';
import type { Forge, Pulls } from '../../ports/forge.ts';
import { mapBounded, onceEach, pullNumbers, remembered } from '../shared/lists.ts';
import { authorOf, dependsOnIn, descriptionOf, revisionOf } from '../shared/pull-text.ts';
import { unmet } from '../shared/required-checks.ts';
import { shorten } from '../shared/words.ts';
import { READ_CHECKS_REMEDY, readGitHubChecks } from './checks.ts';
import type { Client } from './client.ts';
import { createPullQuery, type QueriedPull } from './pull-query.ts';
import { readinessOf } from './readiness.ts';
import { mustReadChecks, type Requirements, readRequirements } from './rules.ts';

export const TITLE_LIMIT = 256;
export const BODY_LIMIT = 65_536;
const DETECTION_DELAYS_MS = [250, 500, 1000, 2000];
const STATES = { OPEN: 'open', CLOSED: 'closed', MERGED: 'merged' } as const;

const Repo = z.object({ id: z.number(), name: z.string(), owner: z.object({ login: z.string() }) });

const RestPull = z.object({
  number: z.int(),
  state: z.string(),
  title: z.string(),
  body: z.string().nullable(),
  draft: z.boolean().optional(),
  html_url: z.string(),
  user: z.object({ id: z.number(), login: z.string() }).nullable(),
  updated_at: z.string(),
  merged_at: z.string().nullable(),
  labels: z.array(z.object({ name: z.string() })),
  head: z.object({ sha: CommitSha, ref: z.string(), repo: Repo.nullable() }),
  base: z.object({ ref: z.string(), repo: Repo }),
});
export type RestPull = z.infer<typeof RestPull>;

export async function readPull({ call }: Client, pr: number): Promise<RestPull> {
  return (await call('GET /repos/{owner}/{repo}/pulls/{pull_number}', { pull_number: pr })).as(RestPull);
}

function ownBranch({ head, base }: RestPull): string | null {
  return head.repo?.id === base.repo.id ? head.ref : null;
}

function listingOf({ guard }: Client, pull: RestPull): ListedPull {
  const { user } = pull;
  return {
    pr: pull.number,
    head: pull.head.sha,
    target: pull.base.ref,
    branch: ownBranch(pull),
    labels: pull.labels.map((label) => label.name),
    title: guard.line(pull.title),
    author: user && authorOf(guard, { login: user.login, name: null, email: null }),
    url: guard.link(pull.html_url),
    // A review moves `updated_at`. GraphQL would show the reviews themselves, but has no free "not modified".
    revision: revisionOf(pull.updated_at, pull.draft, pull.body, pull.head.sha),
  };
}

function openerOf({ guard, noreplyDomain }: Client, { author }: QueriedPull): PullAuthor | null {
  if (author === null) return null;
  // GraphQL leaves off the suffix that an App's account has everywhere else.
  const login = author.__typename === 'Bot' ? `${author.login}[bot]` : author.login;
  const email = author.databaseId ? `${author.databaseId}+${login}@${noreplyDomain}` : null;
  return authorOf(guard, { login, name: author.name, email });
}

export function createReadPulls(client: Client): Forge['readPulls'] {
  const queryPulls = createPullQuery(client);

  async function judge(
    pull: QueriedPull,
    rules: Requirements | null,
    landing?: Landing['mode'],
  ): Promise<Readiness> {
    if (pull.state !== 'OPEN') return unmet('it is not open');
    if (rules === null) return unmet('its target branch does not exist');
    if (pull.labels.pageInfo.hasNextPage) return unmet('it has over 100 labels, so a hold could be missed');
    if (pull.hidesChecks && mustReadChecks(rules)) {
      const message = `The token cannot read the checks that ${pull.baseRefName} requires, and GitHub calls every PR to it blocked.`;
      throw new LaneFault('auth', message, READ_CHECKS_REMEDY);
    }
    const checks =
      pull.checks ??
      (rules.checks.length > 0 || rules.workflows ? await readGitHubChecks(client, pull.headRefOid) : []);
    return readinessOf({ ...pull, checks }, rules, landing);
  }

  return async (prs, _branch, landing) => {
    const requirementsOf = remembered((branch: string) => readRequirements(client, branch));
    const pulls = await mapBounded(await queryPulls(pullNumbers(prs)), async (pull): Promise<Pull> => {
      const rules = pull.state === 'OPEN' ? await requirementsOf(pull.baseRefName) : null;
      return {
        pr: pull.number,
        head: pull.headRefOid,
        target: pull.baseRefName,
        branch: pull.isCrossRepository || pull.headRepository === null ? null : pull.headRefName,
        labels: pull.labels.nodes.map((label) => label.name),
        state: STATES[pull.state],
        title: client.guard.line(pull.title),
        body: descriptionOf(client.guard, pull.body),
        dependsOn: dependsOnIn(client.guard, pull.body),
        author: openerOf(client, pull),
        url: client.guard.link(pull.url),
        source: { ref: `refs/pull/${pull.number}/head` },
        readiness: await judge(pull, rules, landing),
        behind: pull.mergeStateStatus === 'BEHIND' && rules?.upToDate !== false,
        inForgeStack: Boolean(pull.stack),
      };
    });
    return new Map(pulls.map((pull) => [pull.pr, pull]));
  };
}

export function createPulls(client: Client): Pulls {
  const { call, list, clock, owner } = client;
  // Oldest first, so that a PR opened meanwhile does not shift the pages.
  const listOpen = (filter = {}): Promise<RestPull[]> =>
    list('GET /repos/{owner}/{repo}/pulls', RestPull, { state: 'open', direction: 'asc', ...filter });

  return {
    async listOpen() {
      return onceEach((await listOpen()).map((pull) => listingOf(client, pull)));
    },

    async ensureOpen({ branch, target, title, body }) {
      const alike = await listOpen({ head: `${owner}:${branch}`, base: target });
      const open = alike.find((pull) => ownBranch(pull) === branch && pull.base.ref === target);
      if (open) return open.number;
      const text = { title: shorten(title, TITLE_LIMIT), body: shorten(body, BODY_LIMIT) };
      const answer = await call('POST /repos/{owner}/{repo}/pulls', { head: branch, base: target, ...text });
      return answer.as(z.object({ number: z.int() })).number;
    },

    async ensureClosed(pr) {
      if ((await readPull(client, pr)).state !== 'open') return;
      const change = { pull_number: pr, state: 'closed' };
      const answer = await call('PATCH /repos/{owner}/{repo}/pulls/{pull_number}', change);
      if (!answer.ok && (await readPull(client, pr)).state === 'open') answer.expect();
    },

    // GitHub has no call for this. It notices by itself, a moment later, that the head is in the target.
    async ensureMarkedMerged(pr) {
      let pull = await readPull(client, pr);
      for (const delayMs of DETECTION_DELAYS_MS) {
        if (pull.state !== 'open') break;
        await clock.sleep(delayMs);
        pull = await readPull(client, pr);
      }
      return pull.merged_at !== null;
    },
  };
}
