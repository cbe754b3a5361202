import type { ForgeMethod, Obstacle } from '../../domain/pulls.ts';
import { type Forbidden, forbiddenBy } from '../shared/methods.ts';
import type { Client, Repo } from './client.ts';

export type MergeStyle = 'merge' | 'squash' | 'fast-forward-only' | 'rebase';

const WHERE = 'Under Settings > Repository > Pull Requests';

export const STYLE_IS_OFF: Record<ForgeMethod, Obstacle> = {
  merge: {
    reason: 'The repository forbids merge commits.',
    remedy: `${WHERE}, allow "Create merge commit".`,
  },
  squash: { reason: 'The repository forbids squashing.', remedy: `${WHERE}, allow "Create squash commit".` },
  linear: {
    reason: 'The repository allows neither a fast-forward nor a rebase.',
    remedy: `${WHERE}, allow "Fast-forward only".`,
  },
};

export function forbiddenIn(repo: Repo): Forbidden {
  const allowed = {
    merge: repo.allow_merge_commits,
    squash: repo.allow_squash_merge,
    linear: repo.allow_fast_forward_only_merge || repo.allow_rebase,
  };
  return forbiddenBy((method) => [!allowed[method] && STYLE_IS_OFF[method]]);
}

/** A fast-forward comes first, since it lands the very commits that were tested or none. */
export async function readStyle(client: Client, method: ForgeMethod): Promise<MergeStyle> {
  if (method !== 'linear') return method;
  return (await client.repo()).allow_fast_forward_only_merge ? 'fast-forward-only' : 'rebase';
}
