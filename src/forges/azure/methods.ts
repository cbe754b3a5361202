import type { ForgeMethod } from '../../domain/pulls.ts';
import { type Forbidden, forbiddenBy } from '../shared/methods.ts';
import type { Policy } from './policies.ts';

export const MERGE_STRATEGY = { merge: 'noFastForward', squash: 'squash', linear: 'rebase' } as const;

const WORDS = {
  merge: { what: 'merge commits', setting: 'Basic merge (no fast-forward)' },
  squash: { what: 'squashing', setting: 'Squash merge' },
  linear: { what: 'a rebase', setting: 'Rebase and fast-forward' },
};

export function forbiddenUnder(policies: readonly Policy[]): Forbidden {
  const limits = policies.filter(({ kind }) => kind === 'merge-types');
  return forbiddenBy((method) => [
    limits.some((policy) => !allows(policy, method)) && {
      reason: `The branch policy "Limit merge types" does not allow ${WORDS[method].what}.`,
      remedy: `In the policy "Limit merge types", allow "${WORDS[method].setting}".`,
    },
  ]);
}

/** The older form of the policy has only `useSquashMerge`, and allows either squashes or merge commits. */
function allows({ settings }: Policy, method: ForgeMethod): boolean {
  return {
    merge: settings.allowNoFastForward ?? settings.useSquashMerge === false,
    squash: settings.allowSquash ?? settings.useSquashMerge === true,
    linear: settings.allowRebase ?? false,
  }[method];
}
