import type { Obstacle } from '../../domain/pulls.ts';
import { type Forbidden, forbiddenBy } from '../shared/methods.ts';
import type { Project } from './project.ts';
import type { SquashRule } from './squash.ts';

const SET_METHOD = 'In Settings > Merge requests, set "Merge method" to';

const UNKNOWN_METHOD = {
  reason: "The project's merge method is unknown to the lane.",
  remedy: `${SET_METHOD} "Merge commit" or "Fast-forward merge".`,
};
const ONLY_FAST_FORWARD = {
  reason: 'The project makes no merge commits: its merge method is "Fast-forward merge".',
  remedy: `${SET_METHOD} "Merge commit".`,
};
const NO_FAST_FORWARD = {
  reason: "The project's merge method always makes a merge commit.",
  remedy: `${SET_METHOD} "Fast-forward merge".`,
};

/** `squash` is null where each merge request may choose. */
export function forbiddenIn({ merge_method: how }: Project, squash: SquashRule | null): Forbidden {
  return forbiddenBy((method) => [
    !['merge', 'rebase_merge', 'ff'].includes(how) && UNKNOWN_METHOD,
    method === 'merge' && how === 'ff' && ONLY_FAST_FORWARD,
    method === 'linear' && how !== 'ff' && NO_FAST_FORWARD,
    squash !== null && squash.always !== (method === 'squash') && obstacleOf(squash),
  ]);
}

export function obstacleOf({ always, setBy }: SquashRule): Obstacle {
  const [who, where] =
    setBy === 'project'
      ? ['The project', 'Merge requests']
      : ["The branch's rule", 'Repository > Branch rules'];
  return {
    reason: `${who} ${always ? 'requires' : 'forbids'} squashing.`,
    remedy: `In Settings > ${where}, set "Squash commits when merging" to "Allow".`,
  };
}

export function upToDateSetting({ merge_method: how }: Project): string {
  return `the merge method "${how === 'ff' ? 'Fast-forward merge' : 'Merge commit with semi-linear history'}"`;
}
