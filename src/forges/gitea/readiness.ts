import * as z from 'zod';
import { matchesPattern } from '../../domain/patterns.ts';
import type { Check, Readiness } from '../../domain/pulls.ts';
import { checksReadiness, gravest, READY, unmet } from '../shared/required-checks.ts';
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
}

export function readinessOf(pull: PullFacts, protection: Protection): Readiness {
  return gravest([
    pull.draft ? unmet('it is a draft') : READY,
    reviewReadiness(pull.reviews, protection),
    checksReadiness(protection.checks, pull.checks, matchesGlob),
    // Gitea's API words a conflict and a check in progress alike.
    pull.mergeable ? READY : { kind: 'unknown', reason: 'Gitea is still checking it, or finds a conflict' },
  ]);
}

// Where a setting cannot be read, a rejection is taken to block and a stale approval not to count.
function reviewReadiness(reviews: readonly Review[], { approvals, detail }: Protection): Readiness {
  const standing = (state: string): Review[] =>
    reviews.filter((review) => review.state === state && review.official && !review.dismissed);
  if (standing('REQUEST_CHANGES').length > 0 && (detail?.block_on_rejected_reviews ?? true)) {
    return unmet('a reviewer has requested changes');
  }
  if (standing('REQUEST_REVIEW').length > 0 && detail?.block_on_official_review_requests) {
    return unmet('a requested review has not been given');
  }
  const given = standing('APPROVED');
  const counted = given.filter((review) => !review.stale || detail?.ignore_stale_approvals === false);
  if (counted.length >= approvals) return READY;
  const stale = counted.length < given.length ? '; an approval of earlier changes must be given again' : '';
  return unmet(`it has ${counted.length} of ${approvals} required approvals${stale}`);
}

/** Gitea's patterns also have `?`, `[a-z]`, `[!a]`, `{a,b}` and `\`. One that is malformed matches nothing. */
export function matchesGlob(pattern: string, name: string): boolean {
  if (!/[?[{\\]/.test(pattern)) return matchesPattern(pattern, name);
  const literal = (text: string): string => text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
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
