import type { ApprovalRules, BranchRules } from '../../domain/pulls.ts';
import { asSentence } from '../../domain/sentences.ts';
import type { MergeMethodName } from '../../domain/settings.ts';
import { riskOfFollowing } from '../follow-head.ts';

export interface MethodChoice {
  /** Null leaves the key out. */
  readonly method: MergeMethodName | null;
  /** For whoever ran `init`. */
  readonly note: string | null;
}

export function chooseMethod({ merge, squash }: BranchRules['forbidden']): MethodChoice {
  if (!merge) return { method: null, note: null };
  const why = asSentence(merge.reason);
  return squash
    ? { method: null, note: `The branch allows neither merge commits nor squashing. ${why} ${merge.remedy}` }
    : { method: 'squash', note: `\`merge_method\` is squash, which the branch allows. ${why}` };
}

/** Null turns `follow_head` on. `rules` is null if they were not read. */
export function whyNotFollow(rules: ApprovalRules | null): string | null {
  if (rules === null) return "The branch's rules were not read. With this on, `doctor` checks them.";
  const risk = riskOfFollowing(rules);
  return risk && `${risk.cause} ${risk.remedy}`;
}
