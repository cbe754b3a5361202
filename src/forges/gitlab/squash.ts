import * as z from 'zod';
import type { Client } from './client.ts';
import type { MergeRequest } from './merge-request.ts';
import type { Project } from './project.ts';

// A branch rule can override the project's squash option. Only maintainers may read it, but each merge request
// shows what it leads to.

const OPTIONAL = ['never', 'default_on', 'default_off'];

const QUERY =
  'query($path: ID!) { project(fullPath: $path) { branchRules { nodes { name squashOption { option } } } } }';
const Rule = z.object({ name: z.string(), squashOption: z.object({ option: z.string() }).nullable() });
const Rules = z.object({
  data: z.object({ project: z.object({ branchRules: z.object({ nodes: z.array(Rule) }) }) }),
});

export type SquashFlags = Pick<MergeRequest, 'squash' | 'squash_on_merge'>;

export function wouldSquash(flags: SquashFlags, { squash_option: option }: Project): boolean {
  return flags.squash_on_merge ?? (!OPTIONAL.includes(option) || (flags.squash && option !== 'never'));
}

/** Leaves a merge request no choice: it is always squashed, or never. */
export interface SquashRule {
  readonly always: boolean;
  readonly setBy: 'project' | 'branch rule';
}

export function projectSquashRule({ squash_option: option }: Project): SquashRule | null {
  if (option === 'never') return { always: false, setBy: 'project' };
  return OPTIONAL.includes(option) ? null : { always: true, setBy: 'project' };
}

/** The rule that overrides a merge request's own flag, if one does. */
export function ruleShownBy(flags: SquashFlags, project: Project): SquashRule | null {
  const always = wouldSquash(flags, project);
  if (always === flags.squash) return null;
  return { always, setBy: projectSquashRule(project)?.always === always ? 'project' : 'branch rule' };
}

/** `sample`: a merge request to that branch. */
export async function readSquashRule(
  client: Client,
  project: Project,
  branch: { readonly name: string; readonly protected: boolean },
  sample: SquashFlags | null,
): Promise<SquashRule | null> {
  const shown = sample && ruleShownBy(sample, project);
  if (shown) return shown;
  const mayBeRequired = branch.protected && sample?.squash !== false;
  const option = mayBeRequired ? await readRuleOption(client, branch.name) : undefined;
  if (option === 'Require' || option === 'Do not allow')
    return { always: option === 'Require', setBy: 'branch rule' };
  if (option !== undefined) return null;
  // A sample that goes against the project's option shows that a branch rule has lifted it.
  const rule = projectSquashRule(project);
  return sample && rule?.always !== sample.squash ? null : rule;
}

/** Undefined if the rule sets none, the account may not read it, or the server is too old to have it. */
async function readRuleOption(client: Client, branch: string): Promise<string | undefined> {
  const body = { query: QUERY, variables: { path: client.project } };
  const answer = await client.server('POST', '/graphql', { kind: 'read', body });
  const rules = Rules.safeParse(answer.body).data?.data.project.branchRules.nodes;
  return rules?.find(({ name }) => name === branch)?.squashOption?.option;
}
