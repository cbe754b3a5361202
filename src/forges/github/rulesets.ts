import * as z from 'zod';
import type { Obstacle } from '../../domain/pulls.ts';
import { mapBounded } from '../shared/lists.ts';
import { type Client, PAGE_SIZE } from './client.ts';

// An account is let past a whole ruleset or none of it, and a merge call cannot decline that.

const Rule = z.object({
  type: z.string(),
  ruleset_id: z.number().optional(),
  parameters: z.unknown().optional(),
});
export type Rule = z.infer<typeof Rule>;

const Details = z.object({ name: z.string(), current_user_can_bypass: z.string().optional() });

export interface Ruleset {
  readonly name: string;
  readonly types: readonly string[];
  /** When the lane's account may bypass it. Null if GitHub does not say. */
  readonly bypass: string | null;
}

/** Rules that ask nothing of a PR. */
const NOT_ABOUT_PULLS = ['update', 'creation', 'deletion', 'non_fast_forward', 'copilot_code_review'];

const WORKED_OUT = ['pull_request', 'required_status_checks', 'merge_queue'];
/** These bind whatever reaches the branch, by whichever PR. */
const ABOUT_COMMITS = /^required_(linear_history|signatures)$|_pattern$/;

/** Whether only GitHub's verdict shows that a PR meets it. That goes for any kind of rule that is new. */
export function isLeftToGitHub({ type }: Rule): boolean {
  return !NOT_ABOUT_PULLS.includes(type) && !WORKED_OUT.includes(type) && !ABOUT_COMMITS.test(type);
}

/** The active rules for a branch of this name, which need not exist. */
export async function readRulesetRules({ call, list, guard }: Client, branch: string): Promise<Rule[]> {
  const route = 'GET /repos/{owner}/{repo}/rules/branches/{branch}';
  const first = await call(route, { branch, per_page: PAGE_SIZE });
  // A private repository on the free plan cannot have any.
  if (first.status === 403 && /upgrade to github/i.test(guard.words(first.body))) return [];
  return list(route, Rule, { branch }, first);
}

/** The rulesets that these rules come from. */
export function readRulesets({ call, guard }: Client, rules: readonly Rule[]): Promise<Ruleset[]> {
  return mapBounded([...new Set(rules.map((rule) => rule.ruleset_id))], async (id) => {
    const answer = id === undefined ? null : await call('GET /repos/{owner}/{repo}/rulesets/{id}', { id });
    const details = answer && ![403, 404].includes(answer.status) ? answer.as(Details) : null;
    return {
      name: guard.line(details?.name ?? String(id ?? 'unnamed')),
      types: rules.filter((rule) => rule.ruleset_id === id).map((rule) => rule.type),
      bypass: details?.current_user_can_bypass ?? null,
    };
  });
}

/**
 * Under "Restrict updates" GitHub calls every PR blocked, so only the merge call applies the rules that the lane
 * cannot work out. The account must therefore get past that rule, and past no other.
 */
export function obstacleToUpdating(
  rulesets: readonly Ruleset[],
  exemptFromClassic: boolean,
): Obstacle | null {
  for (const { name, types, bypass } of rulesets) {
    const restricts = types.includes('update');
    const binding = types.filter((type) => !NOT_ABOUT_PULLS.includes(type));
    if (bypass === null && (restricts || binding.length > 0)) {
      return {
        reason: `The branch has "Restrict updates", and GitHub does not say whether the lane's account may bypass the ruleset "${name}".`,
        remedy:
          'Turn that rule off. To let only the lane merge, require the status `merge-lane` and set `post_status`.',
      };
    }
    if (restricts && bypass === 'never') {
      return {
        reason: `The ruleset "${name}" has "Restrict updates", and the lane's account may not bypass it.`,
        remedy:
          "Keep that rule in a ruleset of its own, and add the lane's account or App to its bypass list.",
      };
    }
    if (binding.length > 0 && bypass !== 'never') {
      return {
        reason: `The lane's account may bypass the ruleset "${name}" (${binding.join(', ')}), and "Restrict updates" hides whether a PR meets it.`,
        remedy: `Keep "Restrict updates" in a ruleset of its own, and let the lane's account bypass only that one.`,
      };
    }
  }
  if (!exemptFromClassic) return null;
  return {
    reason: `The branch protection rule does not bind the lane's account, and "Restrict updates" hides whether a PR meets it.`,
    remedy: 'Use an account that is no admin, or turn on "Do not allow bypassing the above settings".',
  };
}

const AGAINST_NEW_BRANCHES = new Map([
  ['creation', 'forbids creating'],
  ['required_signatures', 'requires signed commits on'],
]);

export async function obstacleToCreating(
  client: Client,
  branch: string,
  { signed }: { signed: boolean },
): Promise<Obstacle | null> {
  const rules = (await readRulesetRules(client, branch)).filter(
    ({ type }) => AGAINST_NEW_BRANCHES.has(type) && !(signed && type === 'required_signatures'),
  );
  const binding = (await readRulesets(client, rules)).find(
    ({ bypass }) => bypass === 'never' || bypass === 'pull_requests_only',
  );
  if (!binding) return null;
  return {
    reason: `The ruleset "${binding.name}" ${AGAINST_NEW_BRANCHES.get(binding.types[0] ?? '')} branches such as ${branch}, which the lane must push.`,
    remedy: `Exclude the branches under \`candidate_prefix\` from that ruleset${binding.types.includes('creation') ? '' : ', or set `commit.signing_key_file`'}.`,
  };
}
