import type { ForgeMethod, Obstacle } from '../../domain/pulls.ts';
import { type Forbidden, forbiddenBy } from '../shared/methods.ts';

export const API_METHOD = { merge: 'merge', squash: 'squash', linear: 'rebase' } as const;

const WORDS = {
  merge: { what: 'merge commits', inRuleset: 'Merge' },
  squash: { what: 'squash merging', inRuleset: 'Squash' },
  linear: { what: 'rebase merging', inRuleset: 'Rebase' },
};

const LINEAR_HISTORY = {
  reason: 'The branch requires a linear history, which forbids merge commits.',
  remedy: 'Turn off "Require linear history" for the branch.',
};

const REBASE_IS_UNSIGNED = {
  reason: 'The branch requires signed commits, and GitHub cannot sign those that it rebases.',
  remedy: 'Turn off "Require signed commits" for the branch.',
};

interface MethodRules {
  readonly inRepository: Record<ForgeMethod, boolean>;
  /** The list of each ruleset that has one. */
  readonly inRulesets: readonly (readonly string[])[];
  readonly linearHistory: boolean;
  readonly signedCommits: boolean;
}

export function offInRepository(method: ForgeMethod): Obstacle {
  const { what } = WORDS[method];
  return {
    reason: `The repository forbids ${what}.`,
    remedy: `Under Settings > General, turn on "Allow ${what}".`,
  };
}

function offInRuleset(method: ForgeMethod): Obstacle {
  const { what, inRuleset } = WORDS[method];
  return {
    reason: `A ruleset forbids ${what} on the branch.`,
    remedy: `Add "${inRuleset}" to "Allowed merge methods" in the ruleset.`,
  };
}

export function forbiddenUnder(rules: MethodRules): Forbidden {
  return forbiddenBy((method) => [
    !rules.inRepository[method] && offInRepository(method),
    method === 'merge' && rules.linearHistory && LINEAR_HISTORY,
    method === 'linear' && rules.signedCommits && REBASE_IS_UNSIGNED,
    rules.inRulesets.some((allowed) => !allowed.includes(API_METHOD[method])) && offInRuleset(method),
  ]);
}
