import type { ApprovalRules } from '../domain/pulls.ts';

/** Why `follow_head` could land a push that nobody has read. Null if the branch's rules prevent that. */
export function riskOfFollowing({
  required,
  survivesPush,
  setting,
}: ApprovalRules): { cause: string; remedy: string } | null {
  const both = `the branch requires an approval, and has "${setting}" on`;
  if (required === false) return { cause: 'The branch requires no approval.', remedy: `See that ${both}.` };
  if (survivesPush === true)
    return { cause: 'An approval still counts after a push.', remedy: `See that ${both}.` };
  if (required === null || survivesPush === null) {
    return {
      cause: 'The token cannot read whether each push needs a new approval.',
      remedy: `Make sure yourself that ${both}.`,
    };
  }
  return null;
}
