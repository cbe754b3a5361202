import * as z from 'zod';
import type { Landing } from '../../domain/landing-mode.ts';
import { literal, matchesPattern } from '../../domain/patterns.ts';
import type { Check, Readiness } from '../../domain/pulls.ts';
import { checksReadiness, gravest, READY, unmet, unmetInList } from '../shared/required-checks.ts';
import type { Client } from './client.ts';
import type { Protection } from './rules.ts';

export const Review = z.object({
  state: z.string(),
  official: z.boolean(),
  dismissed: z.boolean(),
  stale: z.boolean(),
});
export type Review = z.infer<typeof Review>;

export interface PullFacts {
  readonly draft: boolean;
  readonly mergeable: boolean;
  readonly reviews: readonly Review[];
  readonly checks: readonly Check[];
  readonly dependencies: Readiness;
}

interface ReviewRules {
  readonly block_on_rejected_reviews: boolean;
  readonly block_on_official_review_requests: boolean;
  readonly ignore_stale_approvals: boolean;
}

/**
 * For an account that cannot read these settings. Under `per_pr` Gitea applies them itself, so two of them are
 * left to it until it refuses a merge. In the other modes nothing else would apply them.
 */
export function assumedReviewRules(
  shown: Client['shownByRefusal'],
  landing: Landing['mode'] | undefined,
): ReviewRules {
  const leftToGitea = landing === undefined || landing === 'per_pr';
  return {
    block_on_rejected_reviews: true,
    block_on_official_review_requests: !leftToGitea || shown.has('block_on_official_review_requests'),
    ignore_stale_approvals: landing !== 'per_pr' || shown.has('ignore_stale_approvals'),
  };
}

export function readinessOf(pull: PullFacts, protection: Protection, assumed: ReviewRules): Readiness {
  return gravest([
    pull.draft ? unmetInList('it is a draft') : READY,
    pull.dependencies,
    reviewReadiness(pull.reviews, protection.approvals, protection.detail ?? assumed),
    checksReadiness(protection.checks, pull.checks, matchesGlob),
    // Gitea's API words a conflict and a check in progress alike.
    pull.mergeable ? READY : { kind: 'unknown', reason: 'Gitea is still checking it, or finds a conflict' },
  ]);
}

function reviewReadiness(reviews: readonly Review[], approvals: number, rules: ReviewRules): Readiness {
  const standing = (state: string): Review[] =>
    reviews.filter((review) => review.state === state && review.official && !review.dismissed);
  if (standing('REQUEST_CHANGES').length > 0 && rules.block_on_rejected_reviews) {
    return unmetInList('a reviewer has requested changes');
  }
  if (standing('REQUEST_REVIEW').length > 0 && rules.block_on_official_review_requests) {
    return unmet('a requested review must be given, or the request withdrawn');
  }
  const counted = standing('APPROVED').filter((review) => !review.stale || !rules.ignore_stale_approvals);
  if (counted.length >= approvals) return READY;
  const lapsed = reviews.some(
    (review) => review.state === 'APPROVED' && review.official && review.stale && !counted.includes(review),
  );
  const again = lapsed ? '; an approval of earlier changes must be given again' : '';
  return unmetInList(`it has ${counted.length} of ${approvals} required approvals${again}`);
}

/** Gitea's patterns also have `?`, `[a-z]`, `[!a]`, `{a,b}` and `\`. One that is malformed matches nothing. */
export function matchesGlob(pattern: string, name: string): boolean {
  if (!/[?[{\\]/.test(pattern)) return matchesPattern(pattern, name);
  let depth = 0;
  const source = pattern.replace(/\\.|\[[^\]]+\]|\*+|./gsu, (part) => {
    if (part.startsWith('\\')) return literal(part.slice(1));
    if (part.startsWith('*')) return '.*';
    if (part === '?') return '.';
    if (part === '[') return '(?!)';
    if (part.startsWith('[')) return `[${literal(part.slice(1, -1)).replace(/^!/, '^')}]`;
    if (part !== '{' && depth === 0) return literal(part);
    if (part === '{') depth++;
    if (part === '}') depth--;
    return { '{': '(?:', ',': '|', '}': ')' }[part] ?? literal(part);
  });
  try {
    return new RegExp(`^${source}$`, 'su').test(name);
  } catch {
    return false;
  }
}
